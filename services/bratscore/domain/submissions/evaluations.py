"""Every change of status. The caller holds the submission's lock."""

import logging
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bratscore.contract.challenge_file import FULL
from bratscore.contract.container_rules import REHEARSAL_INPUTS
from bratscore.domain.jobs.leases import enqueue
from bratscore.domain.submissions.runs import RUNNER_QUEUE, input_digests, variants_to_run
from bratscore.domain.submissions.uploads import require_upload
from bratscore.platform.broker import SCORING_QUEUE
from bratscore.platform.database.columns import utcnow
from bratscore.tables.challenges import PhaseVersion
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job
from bratscore.tables.submissions import UNFINISHED, Status, Submission
from scoring_core.findings import Finding, FindingGroup, group_findings

_GROUPS = TypeAdapter(list[FindingGroup])

log = logging.getLogger(__name__)


def packs_prefix(evaluation_id: str) -> str:
    """Where the store keeps the temporary files that an evaluation's batches read."""
    return f"packs/{evaluation_id}"


def encode_findings(findings: Iterable[Finding]) -> list[Any]:
    """The findings, grouped by mistake, as the JSON that an evaluation's row holds."""
    return list(_GROUPS.dump_python(group_findings(findings), mode="json"))


def begin_evaluation(
    session: Session, submission: Submission, version: PhaseVersion, *, may_run: bool = False
) -> bool:
    """Queue the scoring under that version, in place of any that is under way.

    Without `may_run` an image is neither started nor stopped: its stored output is scored. False
    means that nothing was queued: the image has no output that covers the version's cases, or
    the upload is deleted.
    """
    if may_run:
        require_upload(submission)
    elif submission.upload_deleted_at and not submission.is_image:
        return False
    if submission.is_image and not may_run:
        running = select(Job.evaluation_id).where(
            Job.submission_id == submission.id, Job.queue == RUNNER_QUEUE
        )
        if evaluation_id := session.scalar(running):
            session.get_one(Evaluation, evaluation_id).version = version
            return True
        if FULL in variants_to_run(session, submission.phase, version, submission.id):
            return False
    under_way = select(Evaluation).where(
        Evaluation.submission_id == submission.id, Evaluation.status.in_(UNFINISHED)
    )
    for outdated in session.scalars(under_way).all():
        _close(session, outdated, Status.CANCELLED)
    rehearsal = submission.is_image and submission.status != Status.SCORED
    cases = input_digests(submission.phase, REHEARSAL_INPUTS) if rehearsal else None
    evaluation = Evaluation(
        submission=submission,
        version=version,
        status=Status.QUEUED,
        rehearsal=rehearsal,
        cases_total=len(cases) if cases else version.case_count,
    )
    session.add(evaluation)
    session.flush()
    if submission.status in UNFINISHED:
        submission.evaluation_id = evaluation.id
    queue_work(session, evaluation, may_run=may_run)
    return True


def queue_work(session: Session, evaluation: Evaluation, *, may_run: bool) -> None:
    """Queue the evaluation's next job: a run if its image needs one, and otherwise the plan."""
    submission = evaluation.submission
    runs = evaluation.rehearsal or (
        may_run
        and submission.is_image
        and variants_to_run(session, submission.phase, evaluation.version, submission.id)
    )
    enqueue(
        session,
        "run" if runs else "plan",
        submission=submission,
        evaluation_id=evaluation.id,
        background=submission.status not in UNFINISHED,
        queue=RUNNER_QUEUE if runs else SCORING_QUEUE,
    )


def mark_running(evaluation: Evaluation) -> None:
    """Mark the evaluation as running, and its submission too if that is still queued."""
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
    """End an evaluation, and pass its status on to the submission.

    A submission that has ended is never queued again: a rescoring takes it straight from one final
    status to another. A rescoring that fails leaves the earlier status in place.
    """
    _close(session, evaluation, status)
    evaluation.findings = encode_findings(findings)
    evaluation.error = error
    submission = evaluation.submission
    awaited = submission.status in UNFINISHED
    if awaited:
        submission.finished_at = utcnow()
    if awaited or status is not Status.FAILED or submission.status == Status.FAILED:
        if status != submission.status and status is not Status.CANCELLED:
            enqueue(session, "mail", [{"submission": submission.id}], at_once=True)
        submission.status, submission.evaluation_id = status, evaluation.id
    log.info("ending as %s", status)


def _close(session: Session, evaluation: Evaluation, status: Status) -> None:
    """Deleting the jobs also voids the work of whoever still holds one."""
    session.execute(delete(Job).where(Job.evaluation_id == evaluation.id))
    if evaluation.status == Status.RUNNING:
        enqueue(session, "discard", [{"prefix": packs_prefix(evaluation.id)}], at_once=True)
    evaluation.status, evaluation.finished_at = status, utcnow()
