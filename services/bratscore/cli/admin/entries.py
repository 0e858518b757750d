"""What stands beside the teams' entries: baselines and papers."""

from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli.admin.target import Phase, Server, organizing
from bratscore.cli.answers import print_done, print_records
from bratscore.cli.remote import AsJson
from bratscore.cli.settings import Data

app = typer.Typer()
_PANEL = "Rankings"


@app.command(rich_help_panel=_PANEL)
def baseline(
    phase: Phase,
    predictions: Annotated[Path, typer.Argument(exists=True, help="A folder, archive or CSV.")],
    name: Annotated[str, typer.Option(help="What the board calls it.")],
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Add predictions that the board shows and nothing ranks. `admin cancel` takes them off."""
    with organizing(data, server, as_json) as client:
        added = client.submit(predictions, phase, name=name, check=False, as_baseline=True)
        done = f"Baseline {added.id} appears on the board once it is scored."
        print_done(done, added, as_json)


@app.command(rich_help_panel=_PANEL)
def papers(
    phase: Phase,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Save the PDFs here, as TEAM_ID.pdf.")
    ] = None,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """List the teams' papers. One without a link is a PDF."""
    with organizing(data, server, as_json) as client:
        path = f"{client.place(phase).path}/papers"
        found = client.connection.json("GET", path)
        if out:
            out.mkdir(parents=True, exist_ok=True)
            for team_id in (each["team_id"] for each in found if not each["url"]):
                client.connection.download(f"{path}/{team_id}/paper.pdf", out / f"{team_id}.pdf")
    print_records(found, "team team_id sent_at url", as_json)
