from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli.admin.target import Server, connect
from bratscore.cli.output import errors, print_findings, results
from bratscore.cli.settings import Data
from scoring_core.findings import group_findings

app = typer.Typer()


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The challenge file.")],
    reason: Annotated[str, typer.Option(help="Recorded if the change rescores a phase.")] = "",
    data: Data = None,
    server: Server = None,
) -> None:
    """Create or update a challenge: check its references and store them."""
    from rich.progress import track

    from bratscore.client.apply import apply_file

    with connect(data, server) as connection:
        applied, findings = apply_file(
            connection,
            file,
            reason,
            lambda items, what: track(
                items, what, console=errors, transient=True, disable=not errors.is_terminal
            ),
        )
    print_findings(group_findings(findings))
    for phase in applied["phases"]:
        change = f"rescoring {phase['rescoring']}" if phase["rescoring"] else "new"
        state = f"version {phase['version']} ({change if phase['new_version'] else 'unchanged'})"
        results.print(f"{applied['challenge']}/{phase['slug']}: {phase['cases']} cases, {state}")
