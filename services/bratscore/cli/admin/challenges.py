"""Challenges, their files and the versions of their phases."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bratscore.cli.admin.target import Phase, Server, connect, organizing
from bratscore.cli.answers import print_challenges, print_done, print_line, print_records
from bratscore.cli.output import errors, print_findings
from bratscore.cli.progress import progress_bar
from bratscore.cli.remote import AsJson, print_json, say
from bratscore.cli.settings import Data
from scoring_core.findings import group_findings

app = typer.Typer()
_PANEL = "Challenges"

Reason = Annotated[str, typer.Option(help="It is recorded with the new version.")]
Cases = Annotated[list[str], typer.Argument(metavar="CASE...")]


def _describe(challenge: str, phase: dict[str, Any]) -> str:
    change = f"rescoring {phase['rescoring']}" if phase["rescoring"] else "new"
    state = f"version {phase['version']} ({change if phase['new_version'] else 'unchanged'})"
    return f"{challenge}/{phase['slug']}: {phase['cases']} cases, {state}"


def _ask(changes: str) -> bool:
    if not sys.stdin.isatty():
        say("If the changes below are meant, apply the file again with --yes.")
        return False
    say(changes)
    return typer.confirm("Make these changes?", err=True)


@app.command(rich_help_panel=_PANEL)
def apply(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The challenge file.")],
    reason: Annotated[str, typer.Option(help="Recorded if the change rescores a phase.")] = "",
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Confirm changes such as reopening a test.")
    ] = False,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Create or update a challenge: check its references and store them."""
    from rich.progress import track

    from bratscore.client.apply import apply_file
    from bratscore.client.errors import parse_findings

    with connect(data, server, as_json, may_create=True) as connection:
        applied, findings = apply_file(
            connection,
            file,
            reason,
            lambda items, what: track(
                items,
                what,
                console=errors.console(),
                transient=True,
                disable=not errors.is_terminal,
            ),
            confirm=lambda changes: yes or _ask(changes),
            progress=lambda now: say(f"{now.step}: {now.done:,} of {now.total:,}"),
        )
    for change in applied["changes"]:
        say(f"Changed: {change['what']}")
    print_findings(parse_findings(applied["findings"]))
    print_findings(group_findings(findings))
    if as_json:
        print_json(applied)
    else:
        for phase in applied["phases"]:
            print_line(_describe(applied["challenge"], phase))


@app.command(rich_help_panel=_PANEL)
def challenges(data: Data = None, server: Server = None, as_json: AsJson = False) -> None:
    """List every phase."""
    with organizing(data, server, as_json) as client:
        print_challenges(client, as_json)


@app.command(rich_help_panel=_PANEL)
def files(
    phase: Phase,
    inputs: Annotated[bool, typer.Option("--inputs", help="The inputs instead.")] = False,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Download them here.")] = None,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """List or download a phase's references. A download is recorded."""
    with organizing(data, server, as_json) as client:
        path = f"{client.place(phase).path}/{'inputs' if inputs else 'references'}"
        if out is None:
            found = client.connection.json("GET", path)
            return print_records(found, "name size_bytes sha256", as_json)
        with progress_bar("Files") as progress:
            saved = [str(each) for each in client.download_folder(path, out, progress)]
    return print_done(f"{len(saved):,} files are in {out}.", {"saved": saved}, as_json)


@app.command(rich_help_panel=_PANEL)
def versions(
    phase: Phase, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """List the versions of a phase."""
    with organizing(data, server, as_json) as client:
        found = client.connection.json("GET", f"{client.place(phase).path}/versions")
    if not as_json:
        found = [each | {"excluded": list(each["excluded"])} for each in found]
    print_records(
        found, "number created_at scheme_name missing case_count excluded reason", as_json
    )


def _revise(
    phase: str, data: Path | None, server: str | None, as_json: bool, **revision: object
) -> None:
    with organizing(data, server, as_json) as client:
        place = client.place(phase)
        applied = client.connection.json("POST", f"{place.path}/versions", json=revision)
    print_done(_describe(place.challenge.slug, applied), applied, as_json)


@app.command(rich_help_panel=_PANEL)
def rescore(
    phase: Phase, reason: Reason, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """Score every submission again, under a new version."""
    _revise(phase, data, server, as_json, reason=reason)


@app.command(rich_help_panel=_PANEL)
def exclude(
    phase: Phase,
    cases: Cases,
    reason: Reason,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Leave cases out from now on, and rescore."""
    _revise(phase, data, server, as_json, reason=reason, exclude=cases)


@app.command(rich_help_panel=_PANEL)
def include(
    phase: Phase,
    cases: Cases,
    reason: Reason,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Take excluded cases back, and rescore."""
    _revise(phase, data, server, as_json, reason=reason, include=cases)
