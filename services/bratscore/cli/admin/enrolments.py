"""Which teams take part in a challenge, and how often they may submit."""

from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli.admin.target import Challenge, Phase, Server, connect, organizing
from bratscore.cli.answers import print_done, print_line, print_records
from bratscore.cli.remote import AsJson, print_json
from bratscore.cli.settings import Data
from bratscore.contract.sizes import MAX_AT_ONCE

app = typer.Typer()
_PANEL = "Enrolment"

Reason = Annotated[str, typer.Option(help="It is recorded, and the team can read it.")]
Teams = Annotated[list[str] | None, typer.Argument(metavar="[TEAM]...")]
Pending = Annotated[bool, typer.Option("--pending", help="Every team that waits for a decision.")]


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
    challenge: str,
    teams: list[str] | None,
    pending: bool,
    data: Path | None,
    server: str | None,
    as_json: bool,
    **verdict: str,
) -> None:
    from bratscore.client.connection import route

    if bool(teams) == pending:
        raise typer.BadParameter("give either the teams' names or --pending")
    with connect(data, server, as_json) as connection:
        path, names, decided = route("challenges", challenge.lower()), teams or [], []
        if pending:
            found = connection.json("GET", f"{path}/enrolments")
            names = [each["team"] for each in found if each["status"] == "pending"]
        for first in range(0, len(names), MAX_AT_ONCE):
            some = {"teams": names[first : first + MAX_AT_ONCE], **verdict}
            decided += connection.json("POST", f"{path}/decisions", json=some)
    if as_json:
        return print_json(decided[0] if teams and len(teams) == 1 else decided)
    for each in decided:
        print_line(f"{each['team']} in {challenge}: {each['status']}.")
    return None if decided else print_line("No team is waiting.")


@app.command(rich_help_panel=_PANEL)
def approve(
    challenge: Challenge,
    teams: Teams = None,
    pending: Pending = False,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Let teams take part. This also undoes a rejection or a disqualification."""
    _decide(challenge, teams, pending, data, server, as_json, status="approved")


@app.command(rich_help_panel=_PANEL)
def reject(
    challenge: Challenge,
    teams: Teams = None,
    pending: Pending = False,
    reason: Reason = "",
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Refuse teams' enrolments."""
    _decide(challenge, teams, pending, data, server, as_json, status="rejected", reason=reason)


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
    _decide(challenge, [team], False, data, server, as_json, status="disqualified", reason=reason)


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
