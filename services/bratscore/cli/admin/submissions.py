"""Everyone's submissions, the queue and its failures."""

from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli.admin.target import Server, connect, organizing
from bratscore.cli.answers import (
    print_done,
    print_line,
    print_records,
    print_submission,
    print_submissions,
)
from bratscore.cli.options import check_output, write_whole
from bratscore.cli.outputs import check_outputs
from bratscore.cli.remote import AsJson, print_json
from bratscore.cli.settings import Data
from bratscore.contract.status import Status

app = typer.Typer()
_PANEL = "Submissions"

Id = Annotated[str, typer.Argument(metavar="ID", help="From `admin submissions`.")]


@app.command(rich_help_panel=_PANEL)
def submissions(
    phase: Annotated[str, typer.Argument(metavar="[CHALLENGE[/PHASE]]")] = "",
    team: Annotated[str | None, typer.Option(help="Only this team's.")] = None,
    status: Annotated[Status | None, typer.Option(case_sensitive=False)] = None,
    out: Annotated[Path | None, typer.Option(help="Save one phase's whole list as CSV.")] = None,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """List submissions, newest first."""
    if out and (team or status):
        raise typer.BadParameter("--out saves the whole list, so leave out --team and --status")
    if out:
        check_output(out, [])
    with organizing(data, server, as_json) as client:
        if out:
            write_whole(out, client.submissions_csv(phase))
        found = client.submissions(phase, status=status.value if status else None)
        if team:
            found = [each for each in found if each.team.casefold() == team.strip().casefold()]
        print_submissions(found, as_json, with_teams=True)


@app.command(rich_help_panel=_PANEL)
def submission(
    submission: Id,
    out: Annotated[Path | None, typer.Option(help="Save the table of cases as CSV.")] = None,
    version: Annotated[int | None, typer.Option(min=1, help="With --out: an earlier one.")] = None,
    variant: Annotated[str, typer.Option(help="With --out: such as blank-t1c.")] = "full",
    upload: Annotated[Path | None, typer.Option(help="Save the file that the team sent.")] = None,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show a submission, sealed or not."""
    if not out and (version or variant != "full"):
        raise typer.BadParameter("--version and --variant choose the table that --out saves")
    check_outputs({"--out": out, "--upload": upload}, [])
    with organizing(data, server, as_json) as client:
        found = client.submission(submission)
        if upload:
            client.connection.download(f"/submissions/{found.id}/file", upload)
        if out:
            write_whole(out, client.cases_csv(found.id, variant=variant, version=version))
        print_submission(client, found, as_json)


@app.command(rich_help_panel=_PANEL)
def cancel(
    submission: Id, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """End a submission that is queued or running, or give up one that cannot be scored."""
    with organizing(data, server, as_json) as client:
        print_submission(client, client.cancel(submission), as_json)


@app.command(rich_help_panel=_PANEL)
def retry(
    submission: Id, data: Data = None, server: Server = None, as_json: AsJson = False
) -> None:
    """Score a failed submission again, with its first time of arrival."""
    from bratscore.client.connection import route

    with connect(data, server, as_json) as connection:
        view = connection.json("POST", route("submissions", submission, "retry"))
    print_done(f"{view['id']} of {view['team']} will be scored again.", view, as_json)


@app.command(rich_help_panel=_PANEL)
def failures(data: Data = None, server: Server = None, as_json: AsJson = False) -> None:
    """List the submissions whose last scoring failed, with the cause."""
    with connect(data, server, as_json) as connection:
        found = [each for page in connection.pages("/failures") for each in page]
    print_records(found, "submission challenge phase team version failed_at error", as_json)


@app.command(rich_help_panel=_PANEL)
def queue(data: Data = None, server: Server = None, as_json: AsJson = False) -> None:
    """Show the workers, and the jobs in the order of service."""
    with connect(data, server, as_json) as connection:
        state, *later_pages = connection.pages("/queue")
    state["jobs"] += [job for page in later_pages for job in page["jobs"]]
    if as_json:
        return print_json(state)
    oldest = f", the oldest for {state['oldest_wait_seconds']:,.0f} s" if state["waiting"] else ""
    print_line(f"Jobs: {state['running']:,} running, {state['waiting']:,} waiting{oldest}.")
    if state["workers"]:
        print_records(state["workers"], "name queue busy")
    else:
        print_line("No worker is alive.")
    if state["jobs"]:
        print_records(state["jobs"], "submission challenge team kind attempts worker step error")
    return None


@app.command(rich_help_panel=_PANEL)
def run_output(
    run: Annotated[str, typer.Argument(metavar="ID", help="From `admin runs`.")],
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Save what a container's run wrote."""
    from bratscore.client.connection import route

    check_output(out, [])
    with connect(data, server, as_json) as connection:
        connection.download(route("runs", run, "output.zip"), out)
    print_done(f"Saved {out}.", {"saved": [str(out)]}, as_json)
