import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bratscore.cli.admin.rankings import follow_job
from bratscore.cli.admin.target import Server, connect
from bratscore.cli.images import print_log
from bratscore.cli.output import (
    CommandFailed,
    errors,
    print_findings,
    print_table,
    printable,
)
from bratscore.cli.settings import Data

if TYPE_CHECKING:
    from bratscore.client.connection import Connection

app = typer.Typer()

_POLL_SECONDS = 1
_AT_REST = {"waiting", "scored", "failed"}


@app.command()
def run_finals(
    phase: Annotated[str, typer.Argument(metavar="CHALLENGE/PHASE")],
    again: Annotated[
        list[str] | None, typer.Option(metavar="TEAM", help="Run this team's entry anew.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why, with --again. It is recorded.")] = "",
    data: Data = None,
    server: Server = None,
) -> None:
    """Run every final entry on the hidden cases, and preview the ranking.

    The runs go on if this is interrupted. Call it again to follow them.
    """
    challenge, _, slug = phase.partition("/")
    if not (challenge and slug):
        raise typer.BadParameter("name the phase as CHALLENGE/PHASE, such as mets/test")
    if again and not reason.strip():
        raise typer.BadParameter("give a --reason with --again")
    from bratscore.client.connection import route

    with connect(data, server) as connection:
        path = route("challenges", challenge, "phases", slug)
        connection.json("POST", f"{path}/final-runs", json={"again": again or [], "reason": reason})
        entries = _follow(connection, f"{path}/final-runs")
        if any(entry["state"] == "failed" for entry in entries):
            raise CommandFailed(
                "Some runs failed on our side. Mend the cause, and call this again."
            )
        ranking = connection.json("POST", f"{path}/rankings")
        ranking = follow_job(connection, "ranking", route("rankings", ranking["id"]), ranking)
    missing = {entry["team"]: entry["cases_missing"] for entry in entries}
    print_table(
        ["rank", "team", "score", "tier", "cases as worst"],
        (
            [
                f"{each['rank']:g}",
                each["team"],
                _rounded(each["score"]),
                each["tier"],
                missing.get(each["team"]),
            ]
            for each in ranking["entries"]
        ),
        f"Preview {ranking['id']}",
    )
    errors.print("Only organizers see this preview, until it is published.")


def _rounded(score: object) -> object:
    return f"{score:.3f}" if isinstance(score, float) else score


def _follow(connection: "Connection", path: str) -> list[dict[str, Any]]:
    """Says each change, until every entry is scored or has failed."""
    said: dict[str | None, str] = {}

    def say(about: str | None, line: str) -> None:
        if line and said.get(about) != line:
            errors.print(printable(line))
        said[about] = line

    while True:
        finals = connection.json("GET", path)
        entries: list[dict[str, Any]] = finals["entries"]
        states = {entry["state"] for entry in entries}
        for entry in entries:
            runs = f"{entry['runs_done']} of {entry['runs_total']} runs done"
            say(
                entry["team"],
                f"{entry['team']}: {entry['state']}, {runs}. {entry['error'] or ''}".strip(),
            )
        stuck = states & {"queued", "rehearsing"} and not finals["runners_alive"]
        say(None, "No runner is alive. Start one with `bratscore runner`." if stuck else "")
        if finals["ready"] or not entries or ("failed" in states and states <= _AT_REST):
            return entries
        if "waiting" in states and "failed" not in states:  # its rehearsal has just ended
            connection.json("POST", path)
        time.sleep(_POLL_SECONDS)


@app.command()
def runs(
    submission: str,
    logs: Annotated[bool, typer.Option("--logs", help="Print each run's log too.")] = False,
    data: Data = None,
    server: Server = None,
) -> None:
    """List an image's runs, those on the hidden cases included, with their findings."""
    from bratscore.client.connection import route
    from bratscore.client.errors import parse_findings

    with connect(data, server) as connection:
        found = connection.json("GET", route("submissions", submission, "runs"))
        columns = ["id", "stage", "variant", "seconds", "exit_status", "killed_for", "superseded"]
        print_table(columns, ([run[column] for column in columns] for run in found))
        for run in found:
            if run["findings"] or logs:
                errors.print(f"{run['stage']}, {run['variant']}: {run['outcome']}")
            print_findings(parse_findings(run["findings"]))
            if logs:
                print_log(connection.request("GET", f"/runs/{run['id']}/log").text)
