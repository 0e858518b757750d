"""What a challenge shows and hands out: its pages, announcements and datasets."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli.answers import print_line, print_records
from bratscore.cli.progress import progress_bar
from bratscore.cli.remote import PANEL, AsJson, ChallengeOption, logged_in, print_json, say

if TYPE_CHECKING:
    from bratscore.client import Client
    from bratscore.client.types import Announcement, Challenge

app = typer.Typer()

Among = Annotated[
    str, typer.Option(metavar="SLUG", help="A challenge or a series. By default all of yours.")
]


def _named(client: "Client", name: str) -> list["Challenge"]:
    """Without a name, those in which the team takes part or, failing that, all."""
    challenges, name = client.challenges(), name.strip().lower()
    if name:
        named = [each for each in challenges if each.slug == name]
        found = named or [each for each in challenges if each.series == name]
    else:
        found = [each for each in challenges if each.your_enrolment == "approved"] or challenges
    if not found:
        slugs = ", ".join(each.slug for each in challenges) or "none"
        raise typer.BadParameter(f"there is no such challenge. Choose from: {slugs}.")
    return found


def _print_text(title: str, text: str) -> None:
    print_line(title, bold=True)
    for line in ["", *text.expandtabs(4).splitlines(), ""]:
        print_line(line)


@app.command(rich_help_panel=PANEL)
def pages(
    page: Annotated[str, typer.Argument(help="Such as `rules`. By default the front page.")] = "",
    challenge: ChallengeOption = "",
    as_json: AsJson = False,
) -> None:
    """Read a challenge's front page and timeline, its rules, or another of its pages."""
    with logged_in(as_json) as client:
        slug, *others = (each.slug for each in _named(client, challenge))
        if others:
            choices = ", ".join([slug, *others])
            raise typer.BadParameter(f"name the challenge. Choose from: {choices}.")
        if page:
            found = client.page(slug, page)
            return print_json(found) if as_json else _print_text(found.title, found.text)
        front = client.front_page(slug)
        if as_json:
            return print_json(front)
        _print_text(front.title, front.description)
        if front.timeline:
            print_records([each.model_dump(mode="json") for each in front.timeline], "title at")
        return print_line(f"Its pages: {', '.join(each.slug for each in front.pages)}")


def print_announcements(found: list["Announcement"], as_json: bool) -> None:
    """Each with its date, its place and its id."""
    if as_json:
        return print_json(found)
    for each in found:
        about = (
            f"{each.created_at.astimezone():%Y-%m-%d}, {each.series or each.challenge}, {each.id}"
        )
        _print_text(f"{each.title} ({about})", each.text)
    return None if found else say("Nothing has been announced.")


@app.command(rich_help_panel=PANEL)
def announcements(challenge: Among = "", as_json: AsJson = False) -> None:
    """Read the organizers' announcements, newest first."""
    with logged_in(as_json) as client:
        slugs = [each.slug for each in _named(client, challenge)]
        by_id = {each.id: each for slug in slugs for each in client.announcements(slug)}
        newest_first = sorted(by_id.values(), key=lambda each: each.created_at, reverse=True)
        print_announcements(newest_first, as_json)


def _below(folder: Path, name: str) -> Path:
    """The names come from the service, which must not be able to choose another folder."""
    from bratscore.client import ClientError
    from bratscore.contract.challenge_file import SLUG_PATTERN

    if not all(re.match(SLUG_PATTERN, part) for part in name.split("/")):
        raise ClientError(f"The service names a dataset {name!r}, which is no name for a folder.")
    return folder / name


@app.command(rich_help_panel=PANEL)
def datasets(
    folder: Annotated[
        Path | None,
        typer.Argument(file_okay=False, help="Download them to FOLDER/CHALLENGE/DATASET."),
    ] = None,
    challenge: Among = "",
    dataset: Annotated[str, typer.Option(metavar="SLUG", help="Only this one.")] = "",
    as_json: AsJson = False,
) -> None:
    """List the training and validation data, or download it. Call it again to resume."""
    from bratscore.client import ClientError

    with logged_in(as_json, patient=folder is not None) as client:
        found = [
            {"challenge": owner.slug, **each.model_dump(mode="json")}
            for owner in _named(client, challenge)
            for each in client.datasets(owner.slug)
            if dataset.strip().lower() in ("", each.slug)
        ]
        if folder is None:
            return print_records(
                found, "challenge slug title file_count size_bytes refusal", as_json
            )
        saved: list[Path] = []
        for each in found:
            name = f"{each['challenge']}/{each['slug']}"
            if each["refusal"]:
                say(f"{name} is left out. {each['refusal']}")
                continue
            with progress_bar(name) as progress:
                saved += client.download_dataset(
                    _below(folder, name), each["challenge"], each["slug"], progress=progress
                )
        if not saved:
            raise ClientError("There is no such dataset that you can download now.")
    if as_json:
        return print_json([str(path) for path in saved])
    return print_line(f"{len(saved):,} files are in {folder}, and their hashes agree.")
