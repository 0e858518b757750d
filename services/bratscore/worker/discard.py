"""Deleting objects is a job, so that it still happens after a crash or an outage."""

from sqlalchemy.orm import Session

from bratscore.domain.jobs.attempt import Attempt
from bratscore.domain.jobs.leases import Lease, enqueue
from bratscore.domain.submissions.evaluations import packs_prefix
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.submissions import UNFINISHED


def discard(attempt: Attempt) -> None:
    """Do a `discard` job: delete every object below its prefix."""
    attempt.step("deleting objects", limit_seconds=600)
    attempt.runtime.store.delete_prefix(attempt.lease.payload["prefix"])
    with attempt.complete():
        pass


def discard_late_packs(session: Session, lost: Lease) -> None:
    """Delete the packs that a plan stored after its evaluation had ended.

    This happens because a worker learns only late that its lease is lost.
    """
    if lost.kind == "plan":
        evaluation = session.get_one(Evaluation, lost.evaluation_id)
        if evaluation.status not in UNFINISHED:
            enqueue(session, "discard", [{"prefix": packs_prefix(evaluation.id)}], at_once=True)
