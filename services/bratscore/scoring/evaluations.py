"""Every change of status. The caller holds the submission's lock."""

import logging
from collections.abc import Iterable

from pydantic import TypeAdapter
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bratscore.challenges.models import PhaseVersion
from bratscore.database.columns import utcnow
from bratscore.scoring.models import Evaluation
from bratscore.submissions.models import UNFINISHED, Status, Submission
from bratscore.work.jobs import enqueue
from bratscore.work.models import Job
from scoring_core.findings import Finding, FindingGroup, group_findings

_GROUPS = TypeAdapter(list[FindingGroup])

log = logging.getLogger(__name__)


def packs_prefix(evaluation_id: str) -> str:
    return f"packs/{evaluation_id}"


def begin_evaluation(session: Session, submission: Submission, version: PhaseVersion) -> None:
    """Queue the scoring under that version, in place of any that is under way."""
    under_way = select(Evaluation).where(
        Evaluation.submission_id == submission.id, Evaluation.status.in_(UNFINISHED)
    )
    for outdated in session.scalars(under_way).all():
        _close(session, outdated, Status.CANCELLED)
    evaluation = Evaluation(
        submission=submission, version=version, status=Status.QUEUED, cases_total=version.case_count
    )
    session.add(evaluation)
    session.flush()
    awaited = submission.status in UNFINISHED
    if awaited:
        submission.evaluation_id = evaluation.id
    enqueue(
        session, "plan", submission=submission, evaluation_id=evaluation.id, background=not awaited
    )


def mark_running(evaluation: Evaluation) -> None:
    evaluation.status = Status.RUNNING
    if evaluation.submission.status == Status.QUEUED:
        evaluation.submission.status = Status.RUNNING


def end_evaluation(
    session: Session,
    evaluation: Evaluation,
    status: Status,
    findings: Iterable[Finding] = (),
    error: str | None = None,
) -> None:
    """A submission that has ended never starts again: rescoring moves it from end to end."""
    _close(session, evaluation, status)
    evaluation.findings = _GROUPS.dump_python(group_findings(findings), mode="json")
    evaluation.error = error
    submission = evaluation.submission
    awaited = submission.status in UNFINISHED
    if awaited:
        submission.finished_at = utcnow()
    if awaited or status is not Status.FAILED or submission.status == Status.FAILED:
        if status != submission.status and status is not Status.CANCELLED:
            enqueue(session, "mail", [{"submission": submission.id}])
        submission.status, submission.evaluation_id = status, evaluation.id
    log.info("ending as %s", status)


def _close(session: Session, evaluation: Evaluation, status: Status) -> None:
    """Deleting the jobs also voids the work of whoever still holds one."""
    session.execute(delete(Job).where(Job.evaluation_id == evaluation.id))
    if evaluation.status == Status.RUNNING:
        enqueue(session, "discard", [{"prefix": packs_prefix(evaluation.id)}])
    evaluation.status, evaluation.finished_at = status, utcnow()
