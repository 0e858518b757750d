"""Keeps each phase's board under a revision, and builds it again when something has changed.

A small board is built by the first request that finds it stale, so a team sees its result there
as soon as it is scored. A large one is built by a job, and the last one is served meanwhile.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, or_, select, update
from sqlalchemy.orm import Session

from bratscore.contract.leaderboard import Board
from bratscore.domain.jobs.leases import enqueue
from bratscore.domain.leaderboard.building import live_board
from bratscore.platform.database.columns import new_id, utcnow
from bratscore.platform.database.engine import Database, among, insert_new, take_turns
from bratscore.platform.runtime import Runtime
from bratscore.tables.jobs import Job
from bratscore.tables.leaderboard import BoardChange, StoredBoard
from scoring_core.ranking.options import Method

# The largest board that a request builds.
_MOST_TEAMS = 300
_MOST_VALUES = 1_500_000
MOST_CHANGES_UNSEEN = 500

_GATHERING = timedelta(seconds=3)  # results that come within this time share one job
_JOB_OVERDUE = timedelta(minutes=5)  # after which a job counts as lost, and another is queued


@dataclass(frozen=True)
class Built:
    """A board that is not stored yet, with the state of the phase that it started from."""

    phase_id: str
    board: Board
    is_large: bool
    replaces: str | None  # the `build_id` that was stored then
    change_ids: list[str]  # the changes that it is known to include


def build(runtime: Runtime, phase_id: str) -> Built:
    """Work out the phase's live board, without storing it. Call it outside any session."""
    # These are read first, so a change that commits during the build keeps the board stale.
    with runtime.database.read() as session:
        replaces = session.scalar(select(StoredBoard.build_id).filter_by(phase_id=phase_id))
        change_ids = list(session.scalars(select(BoardChange.id).filter_by(phase_id=phase_id)))
    board, version = live_board(runtime, phase_id)
    values = board.teams * version.case_count * len(board.columns)
    if board.method == Method.SIGNIFICANCE:  # it tests every pair of teams
        values *= board.teams
    is_large = board.teams > _MOST_TEAMS or values > _MOST_VALUES
    return Built(phase_id, board, is_large, replaces, change_ids)


def store(session: Session, built: Built) -> None:
    """Store a built board, unless an overlapping build was stored first.

    Changes that the board does not include stay marked, so the next request has it built again.
    """
    content = built.board.model_dump_json().encode()
    values = {
        "build_id": new_id(),
        "version": built.board.version,
        "is_large": built.is_large,
        "content": content,
    }
    own = StoredBoard.phase_id == built.phase_id
    if built.replaces is None:
        insert_new(session, StoredBoard, [{"phase_id": built.phase_id, **values}])
    else:
        unchanged = update(StoredBoard).where(own, StoredBoard.build_id == built.replaces)
        session.execute(unchanged.values(values))
    no_job = update(StoredBoard).where(own).values(job_queued_at=None)
    if session.scalar(no_job.returning(StoredBoard.build_id)) == values["build_id"]:
        included = delete(BoardChange).where(among(session, BoardChange.id, built.change_ids))
        total = StoredBoard.changes_included + session.connection().execute(included).rowcount
        session.execute(update(StoredBoard).where(own).values(changes_included=total))


def awaits_job(job_queued_at: datetime | None) -> bool:
    """Whether a job for the board is on its way."""
    return job_queued_at is not None and job_queued_at > utcnow() - _JOB_OVERDUE


def queue_build(session: Session, phase_id: str) -> None:
    """Have a large board built by a job, unless one is on its way. A small one needs none."""
    queued_at = StoredBoard.job_queued_at
    wanted = update(StoredBoard).where(
        StoredBoard.phase_id == phase_id,
        StoredBoard.is_large,
        or_(queued_at.is_(None), queued_at <= utcnow() - _JOB_OVERDUE),
    )
    if session.scalar(wanted.values(job_queued_at=utcnow()).returning(StoredBoard.phase_id)):
        enqueue(session, "board", [{"phase": phase_id}], at_once=True, delay=_GATHERING)


def catch_up_boards(database: Database) -> None:
    """Have a job build each large board that has changed, and any other after many changes.

    A request gets a large board as it was last built, so that must not be long ago. Another could
    grow large unseen, as a test phase's does, and a request would build it.
    """
    with_job = select(Job.payload["phase"].as_string()).where(Job.kind == "board")
    behind = select(BoardChange.phase_id).group_by(BoardChange.phase_id)
    is_large = BoardChange.phase_id.in_(select(StoredBoard.phase_id).where(StoredBoard.is_large))
    due = behind.having(is_large | (func.count() > MOST_CHANGES_UNSEEN))
    with database.read() as session:
        phase_ids = set(session.scalars(due))
    if phase_ids:
        with database.write() as session:
            take_turns(session, "boards")
            without_job = phase_ids - set(session.scalars(with_job))
            payloads = [{"phase": each} for each in without_job]
            enqueue(session, "board", payloads, at_once=True, delay=_GATHERING)
