"""The service's answers, laid out for a terminal."""

import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, set_cell_size

from bratscore.cli.output import format_cell, print_findings, printable, results
from bratscore.cli.remote import print_json, say

if TYPE_CHECKING:
    from bratscore.client import Client
    from bratscore.client.types import Board, Column, Submission, SubmissionBrief

_GAP = "  "
_LISTED = (
    "id", "team", "arrived_at", "status", "stands", "final", "filename", "name", "labels", "note"
)  # fmt: skip
_NOTE_CHARS = 60  # in a list
_LOG_LINES = 30
_CASES_NAMED = 5


def _text(value: Any) -> str:
    match value:
        case None | False:
            return ""
        case True:
            return "yes"
        case datetime():
            return value.astimezone().strftime("%Y-%m-%d %H:%M %Z")
        case float():
            return f"{value:g}"
        case list():
            return ", ".join(map(_text, value))
        case dict():
            return "; ".join(f"{key}: {_text(each)}" for key, each in value.items() if _text(each))
    return printable(str(value))


def _lines(rows: Iterable[Sequence[Any]]) -> list[str]:
    """Aligned, and never folded: an id must stay in one piece to be copied."""
    cells = [[_text(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [_GAP.join(map(set_cell_size, row, widths)) for row in cells]


def print_line(line: str, *, bold: bool = False) -> None:
    results.print(printable(line).rstrip(), bold=bold)


def print_done(line: str, answer: Any, as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        print_line(line)


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    first, *others = _lines([header, *rows])
    print_line(first, bold=True)
    for line in others:
        print_line(line)


def print_records(records: Sequence[Mapping[str, Any]], keys: str, as_json: bool = False) -> None:
    """A table of the keys, which are given with spaces between them; or else all as JSON."""
    from bratscore.client.answers import is_time

    def cell(key: str, value: Any) -> Any:
        is_unread = value and isinstance(value, str) and is_time(key)
        return datetime.fromisoformat(value) if is_unread else value

    if as_json:
        print_json(records)
    elif not records:
        say("There are none.")
    else:
        header = [key.removesuffix("_at").replace("_", " ") for key in keys.split()]
        print_rows(header, ([cell(key, each[key]) for key in keys.split()] for each in records))


def print_challenges(client: "Client", as_json: bool) -> None:
    from bratscore.client.places import all_places

    challenges = client.challenges()
    if as_json:
        return print_json(challenges)
    records = [
        dict(place.phase)
        | {
            "phase": place,
            "takes": "an image" if place.phase.takes_images else "predictions",
            "inputs": place.phase.has_inputs,
            "enrolment": place.challenge.your_enrolment or place.challenge.enrolment,
        }
        for place in all_places(challenges)
    ]
    return print_records(
        records, "phase kind state opens closes scheme cases takes inputs enrolment"
    )


def print_submissions(
    submissions: Sequence["SubmissionBrief"], as_json: bool, *, with_teams: bool = False
) -> None:
    if as_json:
        return print_json(submissions)
    records = [
        {key: getattr(each, key) for key in _LISTED} | {"phase": f"{each.challenge}/{each.phase}"}
        for each in submissions
    ]
    team = "team" if with_teams or len({each.team for each in submissions}) > 1 else ""
    for record in records:
        record["note"] = textwrap.shorten(record["note"], _NOTE_CHARS, placeholder=" ...")
    given = " ".join(
        key for key in ("name", "labels", "note") if any(each[key] for each in records)
    )
    return print_records(
        records, f"id phase {team} arrived_at status stands final filename {given}"
    )


def print_submission(client: "Client", submission: "Submission", as_json: bool) -> None:
    if as_json:
        return print_json(submission)
    print_findings(submission.findings)
    if submission.image and submission.status == "invalid":
        _print_rehearsal_logs(client, submission)
    final = ", final entry" if submission.final else ""
    place = f"{submission.challenge}/{submission.phase}"
    print_line(
        f"{submission.id} ({submission.team}, {place}{final}): {submission.status}", bold=True
    )
    for line in filter(None, [submission.name, *submission.note.splitlines()]):
        print_line(line)
    print_line(state_of(submission) if submission.summary is None else _coverage(submission))
    if submission.summary is not None and submission.feedback == "guarded":
        print_line(submission.message)
    if submission.entry_message:
        print_line(submission.entry_message)
    if submission.upload_deleted_at:
        print_line(f"Its upload is deleted. It was last scored under version {submission.version}.")
    if submission.error:
        print_line(f"Cause: {submission.error}")
    if submission.summary is not None:
        columns = {column.name: column for column in client.place(place).phase.ranked}
        _print_means("Mean", submission.summary["mean"], submission.ranked, columns)
        for variant in submission.variants:
            _print_means(variant.name, variant.summary["mean"], submission.ranked, columns)
    elif submission.cases_scored is not None:
        print_line(_coverage(submission))
    return None


def state_of(submission: "Submission") -> str:
    place = submission.queue_position
    return submission.message + (f" Place in the queue: {place}." if place else "")


def _coverage(submission: "Submission") -> str:
    absent = submission.missing_cases
    named = ", ".join(absent[:_CASES_NAMED]) + (", ..." if absent[_CASES_NAMED:] else "")
    return (
        f"{submission.scheme}: {submission.cases_scored:,} cases scored, {len(absent):,} missing"
        f" (policy: {submission.missing_policy}){named and ': '}{named}"
    )


def _print_means(
    title: str,
    means: Mapping[str, float | None],
    ranked: Sequence[str],
    columns: Mapping[str, "Column"],
) -> None:
    """A column that the phase no longer ranks has no label, and goes by its name."""
    by_metric: dict[str, dict[str, str]] = {}
    for name in ranked:
        label, region = (
            (columns[name].label, columns[name].region) if name in columns else (name, "")
        )
        by_metric.setdefault(label, {})[region.upper()] = format_cell(means.get(name))
    regions = list(dict.fromkeys(region for cells in by_metric.values() for region in cells))
    rows = ([label, *map(cells.get, regions)] for label, cells in by_metric.items())
    print_rows([title, *regions], rows)


def _print_rehearsal_logs(client: "Client", submission: "Submission") -> None:
    from bratscore.cli.images import print_log
    from bratscore.client.images import rehearsal_logs

    for run, log in rehearsal_logs(client.connection, submission.id):
        say(f"Rehearsal `{run['variant']}`: {run['outcome']}")
        print_log("\n".join(log.rstrip().split("\n")[-_LOG_LINES:]))


def print_board(board: "Board") -> None:
    """The standings, then a block for each metric, as many side by side as the terminal holds."""
    print_line(
        f"{board.challenge}/{board.phase}: {board.scheme}, version {board.version}", bold=True
    )
    if board.rescoring:
        say("A newer version will replace this board once everything is rescored.")
    if board.updating:
        say("Newer results will appear within moments.")
    if board.dropped:
        print_line(f"No valid submission under this version: {', '.join(board.dropped)}.")
    if board.without_paper:
        print_line(f"Not counted until their paper is in: {', '.join(board.without_paper)}.")
    if not board.rows and not board.baselines:
        return say("No team has a scored submission yet.")
    header = {"rank": "rank", "team": "team", "score": "score", "cases_missing": "missing"}
    rows = board.rows
    if any(row.final_rank != row.rank for row in rows) and board.ranking_id:
        header["final_rank"] = "published rank"
    if board.ranking_id:
        header["tier"] = "tier"
    records = [dict(row) | {"score": f"{row.score:.2f}"} for row in rows]
    names = [*(row.team for row in rows), *(f"{each.name} (baseline)" for each in board.baselines)]
    records += [dict.fromkeys(header, "") | {"team": name} for name in names[len(rows) :]]
    values = [*(row.values for row in rows), *(each.values for each in board.baselines)]
    standings = [
        "",
        *_lines([list(header.values()), *([r[key] for key in header] for r in records)]),
    ]
    teams = ["", *_lines([["team"], *([name] for name in names)])]
    labels = list(dict.fromkeys(column.label for column in board.columns))
    in_order = sorted(board.columns, key=lambda column: labels.index(column.label))
    tables = [[standings]]
    for label, group in groupby(in_order, key=lambda column: column.label):
        columns = list(group)
        cells = ([format_cell(own[column.name]) for column in columns] for own in values)
        block = [label, *_lines([[column.region.upper() for column in columns], *cells])]
        if results.is_terminal and _width([*tables[-1], block]) > shutil.get_terminal_size()[0]:
            tables.append([teams])
        tables[-1].append(block)
    for blocks in tables:
        print_line("")
        for number, line in enumerate(_lines(zip(*blocks, strict=True))):
            print_line(line, bold=number < 2)
    return None


def _width(blocks: Sequence[Sequence[str]]) -> int:
    return cell_len(_lines(zip(*blocks, strict=True))[0])
