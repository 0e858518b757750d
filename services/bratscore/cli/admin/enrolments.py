"""Which teams take part in a challenge, and how often they may submit."""

from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli.admin.target import Challenge, Phase, Server, connect, organizing
from bratscore.cli.answers import print_done, print_records
from bratscore.cli.remote import AsJson
from bratscore.cli.settings import Data

app = typer.Typer()
_PANEL = "Enrolment"

Reason = Annotated[str, typer.Option(help="It is recorded, and the team can read it.")]


@app.command(rich_help_panel=_PANEL)
def enrolments(
    challenge: Challenge, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """List the teams that have enrolled, or that you have decided on."""
    from bratscore.client.connection import route

    with connect(data, server, as_json) as connection:
        found = connection.json("GET", route("challenges", challenge.lower(), "enrolments"))
    print_records(found, "team status changed_at reason", as_json)


def _decide(
    challenge: str, data: Path | None, server: str | None, as_json: bool, **decision: str
) -> None:
    from bratscore.client.connection import route

    with connect(data, server, as_json) as connection:
        path = route("challenges", challenge.lower(), "enrolments")
        enrolment = connection.json("PUT", path, json=decision)
    print_done(f"{enrolment['team']} in {challenge}: {enrolment['status']}.", enrolment, as_json)


@app.command(rich_help_panel=_PANEL)
def approve(
    challenge: Challenge,
    team: str,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Let a team take part. This also undoes a rejection or a disqualification."""
    _decide(challenge, data, server, as_json, team=team, status="approved")


@app.command(rich_help_panel=_PANEL)
def reject(
    challenge: Challenge,
    team: str,
    reason: Reason = "",
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Refuse a team's enrolment."""
    _decide(challenge, data, server, as_json, team=team, status="rejected", reason=reason)


@app.command(rich_help_panel=_PANEL)
def disqualify(
    challenge: Challenge,
    team: str,
    reason: Reason,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Take a team off the live boards and out of later rankings. Its submissions are kept."""
    _decide(challenge, data, server, as_json, team=team, status="disqualified", reason=reason)


@app.command(rich_help_panel=_PANEL)
def grant(
    phase: Phase,
    team: str,
    reason: Annotated[str, typer.Option(help="It is recorded.")] = "",
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Give a team one submission beyond its daily and total quotas."""
    with organizing(data, server, as_json) as client:
        place, wanted = client.place(phase), {"team": team, "reason": reason}
        quota = client.connection.json("POST", f"{place.path}/grants", json=wanted)
    print_done(f"{team} has {quota['extra']} extra in {place}.", quota, as_json)
