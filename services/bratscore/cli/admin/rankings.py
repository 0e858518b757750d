"""From the live board to a published ranking, and the audit log."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bratscore.cli.admin.target import Phase, Server, connect, organizing
from bratscore.cli.answers import print_board, print_done, print_line, print_records, print_rows
from bratscore.cli.options import check_output
from bratscore.cli.output import format_cell
from bratscore.cli.remote import AsJson, print_json, say
from bratscore.cli.settings import Data

if TYPE_CHECKING:
    from bratscore.client.connection import Connection

app = typer.Typer()
_PANEL = "Rankings"
_PAGE_ROWS = 1000
_POLL_SECONDS = 1

Id = Annotated[str, typer.Argument(metavar="ID", help="From `admin preview` or `admin rankings`.")]


def _print_ranking(ranking: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(ranking)
    state = "published" if ranking["published_at"] else "preview"
    place = f"{ranking['challenge']}/{ranking['phase']}"
    print_line(f"{ranking['id']} ({place}, version {ranking['version']}): {state}", bold=True)
    header = ["rank", "team", "score", "tier", "rank interval", "submission"]
    print_rows(header, map(_row, ranking["entries"]))
    if ranking["without_paper"]:
        print_line(f"Left out for want of a paper: {', '.join(ranking['without_paper'])}.")
    for group in ranking["identical"]:
        print_line(f"Identical predictions: {', '.join(group)}.")
    return None


def follow_job(connection: "Connection", noun: str, path: str, state: Any) -> dict[str, Any]:
    """What the path gives once its job has ended. Each step is named on standard error."""
    from bratscore.client.errors import ClientError

    doing = None
    while state["status"] == "running":
        if doing != state["progress"]["doing"]:
            doing = state["progress"]["doing"]
            say(f"{noun.capitalize()} {state.get('id') or state['ranking']}: {doing}.")
        time.sleep(_POLL_SECONDS)
        state = connection.json("GET", path)
    if state["status"] == "failed":
        raise ClientError(f"The {noun} failed. {state['error']}")
    return dict(state)


def _row(entry: dict[str, Any]) -> list[Any]:
    score = format_cell(None if entry["score"] is None else float(entry["score"]))
    low, high = entry["rank_low"], entry["rank_high"]
    interval = None if low is None or high is None else f"{low:g} to {high:g}"
    return [entry["rank"], entry["team"], score, entry["tier"], interval, entry["submission_id"]]


@app.command(rich_help_panel=_PANEL)
def leaderboard(
    phase: Phase, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """Show a phase's live board, sealed or not."""
    with organizing(data, server, as_json) as client:
        board = client.leaderboard(client.place(phase))
        (print_json if as_json else print_board)(board)


@app.command(rich_help_panel=_PANEL)
def preview(
    phase: Phase,
    option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A choice of `bratscore rank`, such as ties=average or seed=7. Repeatable.",
        ),
    ] = None,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Rank the teams by the phase's rule. Only organizers see the preview."""
    from scoring_core.findings import Refused
    from scoring_core.inputs.documents import validate
    from scoring_core.ranking.options import RankingOptions

    try:
        given = dict(each.partition("=")[::2] for each in option or ())
        options = validate(RankingOptions, given, "--option").given
    except Refused as refusal:
        first = refusal.findings[0]
        message = f"found {first.found}; expected {first.expected}"
        raise typer.BadParameter(message, param_hint="--option") from refusal
    with organizing(data, server, as_json) as client:
        path = f"{client.place(phase).path}/rankings"
        follows = {"Prefer": "respond-async"}
        ranking = client.connection.json("POST", path, json=options, headers=follows)
        ranking = follow_job(client.connection, "ranking", f"/rankings/{ranking['id']}", ranking)
    _print_ranking(ranking, as_json)
    if not ranking["follows_rule"]:
        return say("These options change the phase's order, so this is only a trial.")
    return say(
        "Read it with `admin report ID --out FOLDER`; make it public with `admin publish ID`."
    )


@app.command(rich_help_panel=_PANEL)
def rankings(
    phase: Phase, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """List a phase's previews and published rankings, newest first."""
    with organizing(data, server, as_json) as client:
        found = client.connection.json("GET", f"{client.place(phase).path}/rankings")
    if not as_json:
        found = [each | each["options"] | {"teams": len(each["entries"])} for each in found]
    print_records(found, "id status created_at published_at version teams method seed", as_json)


@app.command(rich_help_panel=_PANEL)
def publish(
    ranking: Id,
    keep_identical: Annotated[
        str | None,
        typer.Option(metavar="REASON", help="Why entries with identical predictions all stay."),
    ] = None,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Publish a preview. For a test phase this unseals the results, and cannot be undone."""
    from bratscore.client.connection import route

    with connect(data, server, as_json) as connection:
        path, decision = route("rankings", ranking, "publish"), {"keep_identical": keep_identical}
        _print_ranking(connection.json("POST", path, json=decision), as_json)


@app.command(rich_help_panel=_PANEL)
def report(
    ranking: Id,
    out: Annotated[Path, typer.Option(file_okay=False, help="A new or empty folder.")],
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Save a ranking's report, tables and figures."""
    from bratscore.client.connection import route

    if out.exists() and any(out.iterdir()):  # or two rankings' figures would mix
        raise typer.BadParameter(f"{out} is not empty", param_hint="--out")
    with connect(data, server, as_json) as connection:
        names = connection.json("GET", route("rankings", ranking))["files"]
        out.mkdir(parents=True, exist_ok=True)
        for name in names:
            connection.download(route("rankings", ranking, "files", name), out / name)
    saved = [str(out / name) for name in names]
    print_done(f"Saved {len(saved)} files. Open {out / 'report.html'}.", {"saved": saved}, as_json)


@app.command(rich_help_panel=_PANEL)
def export(
    ranking: Id,
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Save all that `bratscore rank` needs to reproduce a ranking."""
    from bratscore.client.connection import route

    check_output(out, [])
    with connect(data, server, as_json) as connection:
        connection.download(route("rankings", ranking, "export.zip"), out)
    print_done(f"Saved {out}. Unpack it, and run reproduce.sh.", {"saved": [str(out)]}, as_json)


@app.command(rich_help_panel=_PANEL)
def analyse(
    ranking: Id,
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Have a worker analyse a ranking's entries, and save the report, figures and tables."""
    from bratscore.client.connection import route

    check_output(out, [])
    with connect(data, server, as_json) as connection:
        path = route("rankings", ranking, "analysis")
        analysis = follow_job(connection, "analysis", path, connection.json("POST", path))
        connection.download(f"{path}.zip", out)
    if analysis["deleted"]:
        say(f"Left out because their uploads were deleted: {', '.join(analysis['deleted'])}.")
    done = f"Saved {out}, on {analysis['teams']} teams. Unpack it, and open report.html."
    print_done(done, analysis | {"saved": [str(out)]}, as_json)


@app.command(rich_help_panel=_PANEL)
def audit(
    challenge: Annotated[str | None, typer.Argument(help="Only this challenge's.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many events.")] = 100,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show the audit log, newest first."""
    from bratscore.client.connection import route

    events: list[dict[str, Any]] = []
    with connect(data, server, as_json) as connection:
        query: dict[str, Any] = {"challenge": challenge.lower()} if challenge else {}
        if challenge:  # a mistyped slug must not pass for a clean log
            connection.request("GET", route("challenges", challenge.lower()))
        while len(events) < limit:
            query["limit"] = min(limit - len(events), _PAGE_ROWS)
            if not (page := connection.json("GET", "/audit", params=query)):
                break
            events += page
            query["before"] = page[-1]["id"]
    print_records(events, "id at actor action challenge details", as_json)
