"""Tells whether anything has changed that a phase's entries rest on, without choosing them."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bratscore.tables.challenges import Phase
from bratscore.tables.leaderboard import BoardChange, StoredBoard


def change_count(session: Session, phase: Phase) -> int | None:
    """How many changes the phase's board has ever had. While it stays the same, so do the entries.

    It is None during a rescoring, whose results are not counted as changes.
    """
    if phase.live_version != phase.latest_version:
        return None
    included = select(StoredBoard.changes_included).where(StoredBoard.phase_id == phase.id)
    waiting = select(func.count()).where(BoardChange.phase_id == phase.id)
    # One statement, so that a build which is stored meanwhile is seen whole or not at all.
    total = func.coalesce(included.scalar_subquery(), 0) + waiting.scalar_subquery()
    return int(session.scalars(select(total)).one())
