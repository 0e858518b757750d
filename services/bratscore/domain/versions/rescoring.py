"""Rescores a phase's submissions under a new version, and moves the board when that is done.

The request that makes the version adds one job. That job queues a chunk of the submissions, and
then adds the job for the next chunk. None of this holds the phase's lock, which uploads need.
"""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from bratscore.domain.access.phases import lock_phase, version_of
from bratscore.domain.jobs.leases import enqueue, lock_submission
from bratscore.domain.leaderboard.entries import (
    HAD_RESULT,
    SCORED,
    entries_without_result,
    standing_ids,
)
from bratscore.domain.submissions.evaluations import begin_evaluation
from bratscore.domain.versions.revival import is_beyond_quota
from bratscore.tables.challenges import Phase, PhaseVersion
from bratscore.tables.containers import Run
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job
from bratscore.tables.leaderboard import LeaderboardRow
from bratscore.tables.submissions import UNFINISHED, Status, Submission
from bratscore.tables.totals import TeamStorage

CHUNK_SIZE = 100  # submissions, or teams while their entries are queued

Stage = Literal["unfinished", "entries", "others"]
_NEXT_STAGE: dict[Stage, Stage] = {"unfinished": "entries", "entries": "others"}


class Chunk(BaseModel):
    """The payload of a `rescore` job: how far the queueing of a version has come."""

    phase_id: str
    version: int
    stage: Stage = "unfinished"  # their teams are waiting, so these come first
    after: str = ""  # the last id that the stage has dealt with


def start_rescoring(session: Session, phase: Phase, version: PhaseVersion) -> int:
    """Add the first job, and return how many submissions will be rescored at most.

    The phase must be locked. If it has no submissions, its board moves to the version at once.
    """
    in_phase = select(Submission.id).where(Submission.phase_id == phase.id)
    if not session.scalar(select(in_phase.exists())):
        switch_if_rescored(session, phase.id)
        return 0
    queue_chunk(session, Chunk(phase_id=phase.id, version=version.number))
    count = in_phase.with_only_columns(func.count())
    is_cancelled = Submission.status == Status.CANCELLED
    if phase.rules.containers:  # of images, only those that have run leave an output to score
        have_run = Submission.id.in_(select(Run.submission_id).where(Run.hidden))
        return session.scalar(count.where(have_run, ~is_cancelled)) or 0
    stored = select(func.sum(TeamStorage.uploads)).where(TeamStorage.phase_id == phase.id)
    cancelled = count.where(is_cancelled, Submission.upload_deleted_at.is_(None))
    return int(session.scalar(select(stored.scalar_subquery() - cancelled.scalar_subquery())) or 0)


def queue_chunk(session: Session, chunk: Chunk) -> None:
    """Add a chunk's job behind the rescoring that is queued, which keeps the queue short."""
    urgent = chunk.stage == "unfinished"
    payloads = [chunk.model_dump()]
    enqueue(session, "rescore", payloads, background=not urgent, at_once=urgent, last=not urgent)


def read_chunk(session: Session, chunk: Chunk) -> tuple[list[str], Chunk | None]:
    """The ids of the chunk's submissions, and the chunk that follows it, if any does."""
    phase = session.get_one(Phase, chunk.phase_id)
    if phase.latest_version != chunk.version:
        return [], None
    key = Submission.team_id if chunk.stage == "entries" else Submission.id
    query = select(key).distinct().where(Submission.phase_id == phase.id, key > chunk.after)
    if chunk.stage == "unfinished":
        query = query.where(Submission.status.in_(UNFINISHED))
    keys = list(session.scalars(query.order_by(key).limit(CHUNK_SIZE)))
    ids = list(standing_ids(session, phase, keys).values()) if chunk.stage == "entries" else keys
    if len(keys) == CHUNK_SIZE:
        return ids, chunk.model_copy(update={"after": keys[-1]})
    stage = _NEXT_STAGE.get(chunk.stage)
    return ids, chunk.model_copy(update={"stage": stage, "after": ""}) if stage else None


def rescore(session: Session, submission_id: str, version: PhaseVersion) -> Submission | None:
    """Queue a submission under the version, unless that was done.

    An invalid one is queued too, since the references may have been at fault. Returns the
    submission if it had to be passed over because its upload is deleted.
    """
    submission = lock_submission(session, submission_id)
    begun = select(Evaluation.id).join(Evaluation.version)
    begun = begun.where(
        Evaluation.submission_id == submission.id, PhaseVersion.number >= version.number
    )
    if submission.status == Status.CANCELLED or session.scalar(select(begun.exists())):
        return None
    if submission.upload_deleted_at is None and is_beyond_quota(session, submission):
        return None
    queued = begin_evaluation(session, submission, session.merge(version, load=False))
    return submission if submission.upload_deleted_at and not queued else None


def is_queueing(session: Session, phase: Phase) -> bool:
    """Whether a new version has yet to reach some of the phase's submissions."""
    own = exists().where(Job.kind == "rescore", Job.payload["phase_id"].as_string() == phase.id)
    return bool(session.scalar(select(own)))


def is_scoring(session: Session, phase: Phase) -> bool:
    """Whether any of the phase's submissions is being scored, or waits for that."""
    versions = select(PhaseVersion.id).where(PhaseVersion.phase_id == phase.id)
    under_way = exists().where(
        Evaluation.version_id.in_(versions), Evaluation.status.in_(UNFINISHED)
    )
    return is_queueing(session, phase) or bool(session.scalar(select(under_way)))


def is_rescored(session: Session, phase: Phase) -> bool:
    """Whether the board may move to the latest version. It takes no lock.

    A rescoring that failed holds the board back, if the move would cost a team its entry.
    """
    version = version_of(session, phase, phase.latest_version)
    waiting = (
        select(Evaluation.id)
        .join(Evaluation.submission)
        .where(Evaluation.version_id == version.id, Evaluation.status.in_(UNFINISHED))
        .where(Submission.arrived_at <= version.created_at)
    )
    if is_queueing(session, phase) or session.scalar(select(waiting.exists())):
        return False
    scored = SCORED & HAD_RESULT
    # Choosing entries is slow in a large phase, and only these teams can have lost theirs.
    lacking = select(Submission.team_id).where(Submission.phase_id == phase.id, scored)
    teams = lacking.where(~_has_result(version), Submission.upload_deleted_at.is_(None))
    among = scored & Submission.team_id.in_(teams.correlate(None))
    return not entries_without_result(session, phase, version, among)


def _has_result(version: PhaseVersion) -> ColumnElement[bool]:
    return exists().where(
        LeaderboardRow.submission_id == Submission.id, LeaderboardRow.version_id == version.id
    )


def switch_if_rescored(session: Session, phase_id: str) -> None:
    """Move the board to the latest version if it may move. This takes the phase's lock."""
    phase = lock_phase(session, phase_id)
    if phase.live_version != phase.latest_version and is_rescored(session, phase):
        phase.live_version = phase.latest_version
