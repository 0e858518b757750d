"""Sends the short paper that a phase requires."""

from typing import Annotated

import typer

from bratscore.cli.answers import print_line
from bratscore.cli.remote import (
    PANEL,
    AsJson,
    ChallengeOption,
    PhaseOption,
    logged_in,
    phase_name,
    print_json,
)

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def paper(
    source: Annotated[str, typer.Argument(metavar="PDF_OR_LINK")],
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    as_json: AsJson = False,
) -> None:
    """Send your team's short paper, in place of any earlier one."""
    with logged_in(as_json) as client:
        sent = client.send_paper(source, phase_name(challenge, phase))
        if as_json:
            print_json(sent)
        else:
            print_line(f"{source} is the paper of {sent.team}.")
