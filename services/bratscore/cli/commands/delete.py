"""`bratscore delete`, with which a team makes room in its storage."""

from typing import Annotated

import typer

from bratscore.cli.answers import print_done
from bratscore.cli.remote import PANEL, AsJson, logged_in
from bratscore.contract.sizes import format_size

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def delete(
    submission: Annotated[str, typer.Argument(metavar="ID", help="From `bratscore status`.")],
    as_json: AsJson = False,
) -> None:
    """Delete the upload of a submission that is not your entry. Its scores stay."""
    with logged_in(as_json) as client:
        found = client.delete_upload(submission)
        line = f"The upload of {found.id} ({format_size(found.size_bytes)}) is deleted."
        print_done(line, found, as_json)
