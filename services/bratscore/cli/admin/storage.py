"""What uploads take up, and deleting them."""

from typing import Annotated, Any

import typer

from bratscore.cli.admin.target import Challenge, Server, connect, organizing
from bratscore.cli.answers import print_done, print_line, print_records
from bratscore.cli.remote import AsJson, print_json
from bratscore.cli.settings import Data
from bratscore.contract.sizes import format_size
from bratscore.contract.status import Status

app = typer.Typer()
_PANEL = "Storage"

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only list what would be deleted.")]


@app.command(rich_help_panel=_PANEL)
def storage(
    challenge: Annotated[str, typer.Argument(metavar="[CHALLENGE]")] = "",
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Show what uploads and images take up: by challenge, or by team in one challenge."""
    from bratscore.client.connection import route

    with connect(data, server, as_json) as connection:
        path = route("challenges", challenge, "storage") if challenge else "/storage"
        found = [row for page in connection.pages(path) for row in page]
    if as_json:
        return print_json(found)
    return print_records(_with_sizes(found), "name uploads size")


@app.command(rich_help_panel=_PANEL)
def prune(
    place: Annotated[str, typer.Argument(metavar="CHALLENGE[/PHASE]")],
    team: Annotated[str | None, typer.Option(help="Only this team's.")] = None,
    status: Annotated[
        list[Status] | None,
        typer.Option(case_sensitive=False, help="Repeatable. By default invalid and cancelled."),
    ] = None,
    older_than_days: Annotated[int, typer.Option(min=0, help="Since it arrived.")] = 0,
    dry_run: DryRun = False,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Delete uploads that are no entries. Their scores stay."""
    from bratscore.client.connection import route

    challenge, _, phase = place.partition("/")
    body: dict[str, object] = {"phase": phase or None, "team": team, "dry_run": dry_run}
    body |= {"older_than_days": older_than_days} | ({"statuses": status} if status else {})
    with connect(data, server, as_json) as connection:
        path = route("challenges", challenge, "storage", "prune")
        _print_deletion(connection.json("POST", path, json=body), as_json)


@app.command(rich_help_panel=_PANEL)
def erase(
    challenge: Challenge,
    team: Annotated[str, typer.Argument(metavar="TEAM")],
    reason: Annotated[str, typer.Option(help="For the audit log.")],
    dry_run: DryRun = False,
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Delete all of a team's uploads. Its scores and published rankings stay."""
    from bratscore.client.connection import route

    body = {"team": team, "reason": reason, "dry_run": dry_run}
    with connect(data, server, as_json) as connection:
        path = route("challenges", challenge, "storage", "erase")
        _print_deletion(connection.json("POST", path, json=body), as_json)


@app.command(rich_help_panel=_PANEL)
def delete_upload(
    submission: Annotated[str, typer.Argument(metavar="ID", help="From `admin submissions`.")],
    data: Data = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Delete the upload of one submission that is no entry. Its scores stay."""
    with organizing(data, server, as_json) as client:
        found = client.delete_upload(submission)
        print_done(f"The upload of {found.id} is deleted.", found, as_json)


def _with_sizes(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each | {"size": format_size(each["size_bytes"])} for each in records]


def _print_deletion(deletion: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(deletion)
    if listed := _with_sizes([*deletion["uploads"], *deletion["kept"]]):
        print_records(listed, "submission phase team status arrived_at size kept_because")
    verb = "Would delete" if deletion["dry_run"] else "Deleting"
    more = " More are selected than are counted here, and go too unless they must stay."
    return print_line(
        f"{verb}: {deletion['count']:,} ({format_size(deletion['size_bytes'])})."
        f" Kept: {deletion['kept_count']:,}.{more if deletion['more'] else ''}"
    )
