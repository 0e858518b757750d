"""All that a poll reads, in one statement. Building it would take longer than running it."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, case, exists, func, literal_column, select
from sqlalchemy.orm import Session

from bratscore.contract.problems import NotFound
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phase_snapshots import PHASE_COLUMNS, phase_snapshot, version_snapshot
from bratscore.domain.accounts.tokens import Lookup, Sender
from bratscore.domain.submissions.access import is_visible
from bratscore.domain.submissions.runs import RUNNER_QUEUE
from bratscore.platform.broker import SCORING_QUEUE
from bratscore.platform.database.columns import NOW
from bratscore.platform.database.snapshots import Snapshots, plain_rows
from bratscore.tables.accounts import Team
from bratscore.tables.challenges import Challenge, Phase
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job, WorkerSlot
from bratscore.tables.submissions import UNFINISHED, FinalEntry, Status, Submission


class Polled(NamedTuple):
    """A submission that the caller may see. Its objects are snapshots, and must not be changed."""

    caller: Caller
    submission: Submission
    evaluation: Evaluation  # the one that its status speaks of
    final: bool  # whether its team picked it
    workers: int | None  # the live processes of its queue, unless it has ended
    place: int | None  # in that queue while it waits, where 1 is next
    rows_hash: int  # of all that was read, apart from the caller


def _constant(text: str) -> ColumnElement[str]:
    """Written into the statement, so that PostgreSQL can keep one plan for it."""
    return literal_column(f"'{text}'")


def _workers_and_place(queue: str) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    alive = select(func.count()).where(
        WorkerSlot.queue == _constant(queue), WorkerSlot.alive_until > NOW
    )
    other, queued = Submission.__table__.alias().c, _constant(Status.QUEUED)
    for_runner = select(Job.submission_id).where(
        Job.queue == _constant(RUNNER_QUEUE), Job.submission_id.is_not(None)
    )
    # PostgreSQL answers this comparison from a hash that it builds once. With a join, a queue that
    # had filled since the last statistics made it read all jobs again for each submission.
    in_queue = other.id.in_(for_runner).is_(queue == RUNNER_QUEUE)
    ahead = select(func.count() + literal_column("1")).where(
        other.status == queued, other.arrived_at < Submission.arrived_at, in_queue
    )
    unfinished = Submission.status.in_([_constant(each) for each in UNFINISHED])
    return (
        case((unfinished, alive.scalar_subquery())).label("workers"),
        case((Submission.status == queued, ahead.scalar_subquery())).label("place"),
    )


_SUBMISSIONS, _TEAMS, _EVALUATIONS = Snapshots(Submission), Snapshots(Team), Snapshots(Evaluation)
_WANTED = Submission.id == bindparam("submission_id")
_POLLED = Lookup(
    select(Submission.id, *PHASE_COLUMNS, _TEAMS.column, _SUBMISSIONS.column, _EVALUATIONS.column)
    .add_columns(exists().where(FinalEntry.submission_id == Submission.id).label("final"))
    .add_columns(*_workers_and_place(SCORING_QUEUE))
    .select_from(Submission)
    .join(Evaluation, Evaluation.id == Submission.evaluation_id)
    .join(Team, Team.id == Submission.team_id)
    .join(Phase, Phase.id == Submission.phase_id)
    .join(Challenge, Challenge.slug == Phase.challenge_slug)
    .where(_WANTED)
)
_AT_THE_RUNNER = select(*_workers_and_place(RUNNER_QUEUE)).where(_WANTED)


def find_polled(session: Session, sender: Sender, submission_id: str) -> Polled:
    """What a poll shows of a submission. One that the caller may not see is treated as absent."""
    wanted = {"submission_id": submission_id}
    caller, row = _POLLED.run(session, sender, wanted)
    caller.require_signed_in()
    if row is None:
        raise NotFound("submission")
    _, phase, challenge, team, own, latest, final, workers, place = row
    submission = _SUBMISSIONS.of(own, phase=phase_snapshot(phase, challenge), team=_TEAMS.of(team))
    if not is_visible(caller, submission):
        raise NotFound("submission")
    evaluation = _EVALUATIONS.of(latest, submission=submission)
    vars(evaluation)["version"] = version_snapshot(session, evaluation.version_id)
    if submission.is_image and submission.status in UNFINISHED:
        workers, place = plain_rows(session, _AT_THE_RUNNER, wanted)[0]
    return Polled(caller, submission, evaluation, final, workers, place, hash(tuple(row)))
