"""Adding jobs and taking them, in fair turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, bindparam, delete, func, select
from sqlalchemy.orm import Session

from bratscore.domain.jobs.dispatch import pick_for_free_slots, ready_jobs
from bratscore.platform.broker import SCORING_QUEUE, publish_after_commit
from bratscore.platform.database.columns import new_id, utcnow
from bratscore.tables.jobs import Job, WorkerSlot
from bratscore.tables.submissions import Submission

_BEFORE_ALL_TURNS = -1


@dataclass(frozen=True)
class Lease:
    """The right to do a job. It ends when the job's token changes or the job is deleted."""

    job_id: int
    token: str
    kind: str
    payload: dict[str, Any]
    attempt: int
    background: bool
    submission_id: str | None
    evaluation_id: str | None


def enqueue(
    session: Session,
    kind: str,
    payloads: Sequence[dict[str, Any]] = ({},),
    *,
    submission: Submission | None = None,
    evaluation_id: str | None = None,
    team_id: str | None = None,
    background: bool = False,
    queue: str = SCORING_QUEUE,
    first: bool = False,
    at_once: bool = False,
    last: bool = False,
    delay: timedelta = timedelta(0),
) -> None:
    """Add a job for each payload.

    A team's jobs take consecutive turns from the turn now being served, so teams alternate
    however much one of them has queued. The team is the submission's, or else `team_id`, and the
    jobs of no team take turns as if they were one team's.

    A short job that no team can ask for without limit goes `at_once`, into the turn being served.
    That turn holds a job of every waiting team, so a letter that a person is waiting for goes
    `first`, before all turns. A job that adds many more goes `last`, behind all that are there.
    """
    team_id = submission.team_id if submission else team_id
    among = {"queue": queue, "background": background, "team_id": team_id}
    serving, own_last = session.execute(_turns(), among).one()
    first_turn = serving if own_last is None else max(serving, own_last + 1)
    if last:
        peers = select(func.max(Job.turn)).where(Job.queue == queue, Job.background == background)
        first_turn = (session.scalar(peers) or 0) + 1
    shared_turn = _BEFORE_ALL_TURNS if first else serving if at_once else None
    session.add_all(
        Job(
            kind=kind,
            queue=queue,
            payload=payload,
            team_id=team_id,
            submission_id=submission.id if submission else None,
            evaluation_id=evaluation_id,
            background=background,
            turn=first_turn + offset if shared_turn is None else shared_turn,
            not_before=utcnow() + delay,
        )
        for offset, payload in enumerate(payloads)
    )
    publish_after_commit(session, pick_for_free_slots)


# Statements that every job runs are built once, since that takes longer than running them.
@cache
def _turns() -> Select[int, int | None]:
    """The turn now being served, and a team's last."""
    peers = (Job.queue == bindparam("queue"), Job.background == bindparam("background"))
    team_id = bindparam("team_id", type_=Text)
    own = (Job.team_id == team_id) | (Job.team_id.is_(None) & team_id.is_(None))
    serving = select(func.min(Job.turn)).where(
        *peers, Job.attempts == 0, Job.turn > _BEFORE_ALL_TURNS
    )
    own_last = select(func.max(Job.turn)).where(*peers, own)
    return select(func.coalesce(serving.scalar_subquery(), 0), own_last.scalar_subquery())


@cache
def _next_ready() -> Select[Job]:
    return ready_jobs().limit(1).with_for_update(skip_locked=True, of=Job)


@cache
def _named_if_ready() -> Select[Job]:
    # SQLite uses a deleted job's id again, so a late message could name a job of another kind.
    named = ready_jobs().where(Job.id == bindparam("id"), Job.kind == bindparam("kind"))
    return named.with_for_update(of=Job)


def claim(
    session: Session,
    queue: str,
    worker: str,
    lease_seconds: float,
    named: tuple[str, int] | None = None,
) -> Lease | None:
    """Lease the job that is `named` by its kind and id, or else the next in turn.

    Returns None if there is no such job or it may not start, as after a duplicate message.
    """
    if named:
        job = session.scalar(_named_if_ready(), {"queue": queue, "kind": named[0], "id": named[1]})
    else:
        job = session.scalar(_next_ready(), {"queue": queue})
    if job is None:
        return None
    job.sent_at, job.sends = None, 0
    job.attempts += 1
    job.lease_token = new_id()
    job.lease_until = utcnow() + timedelta(seconds=lease_seconds)
    job.worker = worker
    return lease_of(job)


def lease_of(job: Job) -> Lease:
    """The lease under which a worker holds this job."""
    assert job.lease_token is not None
    return Lease(
        job.id,
        job.lease_token,
        job.kind,
        job.payload,
        job.attempts,
        job.background,
        job.submission_id,
        job.evaluation_id,
    )


def lock_submission(session: Session, submission_id: str) -> Submission:
    """Every change to a submission, its evaluations or its jobs' results holds this lock.

    Locks are taken in the order phase, submission, job.
    """
    return session.scalars(_locked_submission(), {"id": submission_id}).one()


@cache
def _locked_submission() -> Select[Submission]:
    return (
        select(Submission)
        .where(Submission.id == bindparam("id"))
        .with_for_update(of=Submission, key_share=True)
        .execution_options(populate_existing=True)
    )


def held_job(session: Session, lease: Lease) -> Job | None:
    """The leased job, locked, or None if the lease is lost."""
    return session.scalar(select(Job).where(_as_leased(session, lease)).with_for_update())


def delete_held_job(session: Session, lease: Lease) -> bool:
    """Delete the leased job. Returns False if the lease is lost."""
    deletion = delete(Job).where(_as_leased(session, lease)).returning(Job.id)
    return session.scalar(deletion) is not None


def _as_leased(session: Session, lease: Lease) -> ColumnElement[bool]:
    if lease.submission_id:
        # The session keeps what it loads only while something refers to it.
        session.info["locked"] = lock_submission(session, lease.submission_id)
    return (Job.id == lease.job_id) & (Job.lease_token == lease.token)


def live_slots(session: Session, queue: str = SCORING_QUEUE) -> int:
    """How many worker processes of the queue are alive, busy or not."""
    alive = select(func.count()).where(WorkerSlot.queue == queue, WorkerSlot.alive_until > utcnow())
    return session.scalar(alive) or 0
