"""The list of a phase's submissions as a CSV file."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Row, Select, tuple_
from sqlalchemy.orm import Session

from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import PhaseName, find_phase, follows_published
from bratscore.domain.submissions.access import visible_submissions
from bratscore.domain.submissions.views import shown_status
from bratscore.platform.database.engine import Database
from bratscore.tables.accounts import Team
from bratscore.tables.submissions import Status, Submission
from scoring_core.inputs.tables import write_csv

_COLUMNS = (
    *("id", "team", "name", "note", "labels", "meant"),
    *("filename", "submitted_by", "arrived_at", "status"),
)
_PAGE_ROWS = 1000


def submissions_csv(database: Database, caller: Caller, name: PhaseName) -> Iterator[bytes]:
    """The submissions that the caller may see, newest first. Refuses before the first chunk.

    It reads a page at a time, so a slow download holds no connection to the database.
    """
    visible = visible_submissions(caller)
    with database.read() as session:
        phase = find_phase(session, caller, name)
    columns = (Team.name.label(c) if c == "team" else getattr(Submission, c) for c in _COLUMNS)
    query = (
        visible.with_only_columns(*columns)
        .join_from(Submission, Team)
        .where(Submission.phase_id == phase.id)
        .order_by(Submission.arrived_at.desc(), Submission.id.desc())
        .limit(_PAGE_ROWS)
    )

    def cells(session: Session, row: Row[*tuple[Any, ...]]) -> list[Any]:
        *others, status = row
        if status != Status.SCORED and follows_published(phase, caller):  # one team's few
            status = shown_status(session, caller, session.get_one(Submission, row.id))
        return [*others, status]

    def read(page: Select[*tuple[Any, ...]]) -> list[list[Any]]:
        with database.read() as session:
            return [cells(session, row) for row in session.execute(page).all()]

    def chunks(rows: list[list[Any]]) -> Iterator[bytes]:
        yield write_csv([_COLUMNS])
        yield write_csv(to_jsonable_python(rows))
        while len(rows) == _PAGE_ROWS:
            last = dict(zip(_COLUMNS, rows[-1], strict=True))
            order = tuple_(Submission.arrived_at, Submission.id)
            rows = read(query.where(order < (last["arrived_at"], last["id"])))
            yield write_csv(to_jsonable_python(rows))

    return chunks(read(query))
