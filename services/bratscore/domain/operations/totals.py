"""How many submissions, cases and failures the whole site has.

Counting them takes longer as a site grows, so a large site is given the last count. That count
is in the database, because counts kept by each API process would make a counter go backwards.
"""

from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.engine import Database, insert_new
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.submissions import Status, Submission
from bratscore.tables.totals import StoredTotals

MOST_COUNTED_AT_ONCE = 2000  # submissions
FRESH_FOR = timedelta(seconds=10)
_NAME = "site"


class Totals(BaseModel):
    """The submissions by status, the cases scored or reused, and the scorings given up."""

    submissions: dict[str, int]
    cases: int
    failures: int


def current_totals(database: Database) -> tuple[Totals, bool]:
    """The totals, and whether they are so old that `count_again` should follow."""
    with database.read() as session:
        if stored := session.get(StoredTotals, _NAME):
            return Totals.model_validate(stored.totals), stored.counted_at < utcnow() - FRESH_FOR
        totals = _count(session)
    if sum(totals.submissions.values()) > MOST_COUNTED_AT_ONCE:
        row = {"name": _NAME, "counted_at": utcnow(), "totals": totals.model_dump()}
        with database.write() as session:
            insert_new(session, StoredTotals, [row])
    return totals, False


def count_again(database: Database) -> None:
    """Replace the stored totals, unless another process has just done so."""
    old = update(StoredTotals).where(StoredTotals.counted_at < utcnow() - FRESH_FOR)
    with database.write() as session:
        if stored := session.scalar(old.values(counted_at=utcnow()).returning(StoredTotals)):
            stored.totals = _count(session).model_dump()


def _count(session: Session) -> Totals:
    by_status = select(Submission.status, func.count()).group_by(Submission.status)
    found = dict(session.execute(by_status).all())
    cases, failures = session.execute(
        select(
            func.coalesce(func.sum(Evaluation.cases_done), 0),
            func.count().filter(Evaluation.status == Status.FAILED),
        )
    ).one()
    submissions = {status.value: found.get(status, 0) for status in Status}
    return Totals(submissions=submissions, cases=cases, failures=failures)
