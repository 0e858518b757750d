"""Deletes the files that teams sent. A submission keeps its record, its findings and its scores."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from bratscore.contract.problems import Conflict
from bratscore.domain.access.caller import OPERATOR, Caller
from bratscore.domain.access.phases import lock_phase
from bratscore.domain.audit.log import record
from bratscore.domain.jobs.leases import enqueue, lock_submission
from bratscore.domain.leaderboard.entries import HAD_RESULT
from bratscore.domain.submissions.access import find_submission
from bratscore.domain.submissions.protection import protected_uploads
from bratscore.domain.submissions.uploads import upload_prefix
from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.engine import Database
from bratscore.tables.challenges import Phase
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.submissions import Status, Submission

IS_STORED = Submission.upload_deleted_at.is_(None)
EXPIRES_AFTER = timedelta(days=30)
AT_A_TIME = 50  # uploads in one transaction, which keeps a phase's new uploads waiting


def delete_unprotected(
    session: Session, phase_id: str, submission_ids: Sequence[str], *, erasing: bool = False
) -> tuple[list[str], dict[str, str]]:
    """Delete these uploads of one phase, apart from those that must stay.

    Returns the ids of the deleted ones and, by id, why each of the others stays. One that was
    deleted before is in neither. A job removes the bytes, so a crash cannot leave any behind.
    """
    phase = lock_phase(session, phase_id)
    locked = [lock_submission(session, each) for each in submission_ids]
    stored = [each for each in locked if each.upload_deleted_at is None]
    reasons = protected_uploads(session, phase, {each.team_id for each in stored}, erasing=erasing)
    deleted = [each for each in stored if each.id not in reasons]
    for submission in deleted:
        submission.upload_deleted_at = utcnow()
    prefixes = [{"prefix": upload_prefix(each.id)} for each in deleted]
    enqueue(session, "discard", prefixes, at_once=True)
    kept = {each.id: reasons[each.id] for each in stored if each.id in reasons}
    return [each.id for each in deleted], kept


def delete_upload(session: Session, caller: Caller, submission_id: str) -> None:
    """Delete one upload for its team or an organizer. It is safe to repeat."""
    submission = find_submission(session, caller, submission_id)
    deleted, kept = delete_unprotected(session, submission.phase_id, [submission.id])
    if kept:
        raise Conflict("upload-needed", f"This upload must stay, because {kept[submission.id]}.")
    if deleted:
        details = {"submission": submission.id, "team": submission.team.name}
        record(session, caller, "upload.deleted", submission.phase.challenge_slug, **details)


def expire_uploads(database: Database) -> None:
    """Delete the uploads that have been invalid or cancelled for `EXPIRES_AFTER`.

    One that a correction of the phase may yet make an entry waits: during a rescoring, in a test
    phase until its ranking is out, and for good if it once had a result.
    """
    due = (
        select(Submission.id)
        .join(Evaluation, Evaluation.id == Submission.evaluation_id)
        .where(IS_STORED, Submission.upload_may_expire)
        .where(Submission.status.in_((Status.INVALID, Status.CANCELLED)))
        .where((Submission.status == Status.CANCELLED) | ~HAD_RESULT.correlate(Submission))
        .where(Evaluation.finished_at < utcnow() - EXPIRES_AFTER)
    )
    with database.read() as session:
        with_due = Phase.id.in_(due.with_only_columns(Submission.phase_id))
        phases = session.scalars(select(Phase).where(with_due)).all()
    for phase in phases:
        is_sealed = phase.is_test and phase.published_version is None
        if is_sealed or phase.live_version != phase.latest_version:
            continue
        oldest = due.where(Submission.phase_id == phase.id).order_by(Evaluation.finished_at)
        while True:
            with database.write() as session:
                lock_phase(session, phase.id)
                if not (submission_ids := session.scalars(oldest.limit(AT_A_TIME)).all()):
                    break
                _expire(session, phase, submission_ids)


def _expire(session: Session, phase: Phase, submission_ids: Sequence[str]) -> None:
    deleted, kept = delete_unprotected(session, phase.id, submission_ids)
    session.execute(
        update(Submission).where(Submission.id.in_(kept)).values(upload_may_expire=False)
    )
    if deleted:
        record(session, OPERATOR, "uploads.expired", phase.challenge_slug, submissions=deleted)
