"""Opens one case of a submission beside its reference: for organizers, and on the record."""

import threading
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from bratscore.accounts.caller import Caller
from bratscore.audit.log import record
from bratscore.audit.models import AuditEvent
from bratscore.challenges.basis import Basis, load_basis
from bratscore.database.columns import utcnow
from bratscore.problems import NotFound
from bratscore.runtime import Runtime
from bratscore.scoring.predictions import open_predictions
from bratscore.scoring.results import FULL
from bratscore.submissions.access import find_submission, scored_evaluation
from bratscore.submissions.models import Submission

if TYPE_CHECKING:
    from scoring_core.pictures import CaseView

_READ = "reference.read"
_ONE_SITTING = timedelta(minutes=30)


@dataclass(frozen=True)
class OpenCase:
    submission: Submission
    case_ids: list[str]
    view: "CaseView"


@dataclass
class _Slot:
    """The three planes are asked for at once, and only one of them should open the archive."""

    lock: threading.Lock
    view: "CaseView | None" = None


@lru_cache(maxsize=16)
def _slot(evaluation_id: str, case: str) -> _Slot:
    return _Slot(threading.Lock())


def open_case(
    runtime: Runtime, caller: Caller, submission_id: str, case: str, *, continuing: bool = False
) -> OpenCase:
    """Records a read of the reference, unless `continuing` one that was recorded just now."""
    from scoring_core.pictures import Viewable

    with runtime.database.read() as session:
        submission = find_submission(session, caller, submission_id)
        challenge = submission.phase.challenge_slug
        caller.require_organizer(challenge)
        evaluation = scored_evaluation(session, caller, submission_id)
        recorded = continuing and _was_recorded(session, caller, submission, case)
    basis = load_basis(runtime, evaluation.version_id)
    if case not in basis.cases or not isinstance(basis.scheme, Viewable):
        raise NotFound("case with pictures")
    if not recorded:
        details = {"phase": submission.phase.slug, "case": case, "submission": submission.id}
        with runtime.database.write() as session:
            record(session, caller, _READ, challenge, **details)
    slot = _slot(evaluation.id, case)
    with slot.lock:
        slot.view = slot.view or _read(runtime, basis, submission, case)
    return OpenCase(submission, list(basis.cases), slot.view)


def _was_recorded(session: Session, caller: Caller, submission: Submission, case: str) -> bool:
    events = select(AuditEvent.id).where(
        AuditEvent.challenge == submission.phase.challenge_slug,
        AuditEvent.action == _READ,
        AuditEvent.actor == caller.name,
        AuditEvent.at > utcnow() - _ONE_SITTING,
        AuditEvent.details["submission"].as_string() == submission.id,
        AuditEvent.details["case"].as_string() == case,
    )
    return session.scalar(events.order_by(AuditEvent.id.desc()).limit(1)) is not None


def _read(runtime: Runtime, basis: Basis, submission: Submission, case: str) -> "CaseView":
    from scoring_core.pictures import CaseView, Viewable

    assert isinstance(basis.scheme, Viewable)
    with open_predictions(runtime, basis, submission) as predictions:
        prediction = next((each for each in predictions.cases[FULL] if each.id == case), None)
        return CaseView(basis.scheme, basis.reference(case), prediction)
