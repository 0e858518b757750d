"""What a participant asks of a challenge: its phases, enrolment, inputs, quota and board."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli.answers import print_board, print_challenges, print_line, print_rows
from bratscore.cli.options import check_output, write_whole
from bratscore.cli.progress import progress_bar
from bratscore.cli.remote import (
    PANEL,
    AsJson,
    ChallengeOption,
    PhaseOption,
    logged_in,
    phase_name,
    print_json,
)
from bratscore.contract.sizes import format_size

if TYPE_CHECKING:
    from bratscore.client.types import Quota

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def challenges(as_json: AsJson = False) -> None:
    """List the challenges' phases, with their deadlines in your time zone."""
    with logged_in(as_json) as client:
        print_challenges(client, as_json)


@app.command(rich_help_panel=PANEL)
def enrol(
    challenge: Annotated[str, typer.Argument(help="Needed only where there are several.")] = "",
    as_json: AsJson = False,
) -> None:
    """Enrol your team in a challenge, or ask for an organizer's approval."""
    with logged_in(as_json) as client:
        slugs = [challenge] if challenge else [each.slug for each in client.challenges()]
        if len(slugs) != 1:
            raise typer.BadParameter(f"name the challenge. Choose from: {', '.join(slugs)}.")
        enrolment = client.enrol(slugs[0])
        if as_json:
            print_json(enrolment)
        else:
            print_line(f"{enrolment.team} in {slugs[0]}: {enrolment.status}. {enrolment.reason}")
        if enrolment.status not in ("approved", "pending"):
            raise typer.Exit(1)


@app.command(rich_help_panel=PANEL)
def inputs(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where the files go.")],
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    as_json: AsJson = False,
) -> None:
    """Download a phase's input files. Call it again to finish a download that broke off."""
    from bratscore.client import ClientError

    name = phase_name(challenge, phase)
    with logged_in(as_json, patient=True) as client, progress_bar("Files") as progress:
        if not (paths := client.download_inputs(folder, name, progress=progress)):
            raise ClientError("This phase hands out no input files.")
    if as_json:
        print_json([str(path) for path in paths])
    else:
        print_line(f"{len(paths):,} files are in {folder}.")


@app.command(rich_help_panel=PANEL)
def quota(
    challenge: ChallengeOption = "", phase: PhaseOption = "", as_json: AsJson = False
) -> None:
    """Show how many submissions your team has left."""
    with logged_in(as_json) as client:
        (print_json if as_json else _print_quota)(client.quota(phase_name(challenge, phase)))


def _print_quota(left: "Quota") -> None:
    limits = [
        "no limit" if each is None else each for each in (left.left_today, left.left_in_total)
    ]
    header = ["left today", "left in total", "granted extra", "unfinished", "storage"]
    storage = f"{format_size(left.stored_bytes)} of {format_size(left.storage_bytes)}"
    print_rows(header, [[*limits, left.extra, left.unfinished, storage]])
    if left.refusal:
        print_line(left.refusal)


@app.command(rich_help_panel=PANEL)
def leaderboard(
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    out: Annotated[Path | None, typer.Option(help="Save it as CSV too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a phase's leaderboard."""
    name = phase_name(challenge, phase)
    if out:
        check_output(out, [])
    with logged_in(as_json) as client:
        board = client.leaderboard(name)
        if out:
            write_whole(out, client.leaderboard_csv(f"{board.challenge}/{board.phase}"))
        (print_json if as_json else print_board)(board)
