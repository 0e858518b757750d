"""What a caller is shown of a submission."""

import math
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from bratscore.contract.submissions import (
    ImageView,
    Progress,
    SubmissionBrief,
    SubmissionView,
    Summary,
    VariantView,
)
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import PhaseName, find_phase, follows_published
from bratscore.domain.accounts.teams import team_named
from bratscore.domain.accounts.tokens import Sender
from bratscore.domain.submissions.access import (
    feedback_for,
    last_rehearsal,
    shown_evaluation,
    visible_submissions,
)
from bratscore.domain.submissions.feedback import shown_summaries
from bratscore.domain.submissions.polled import Polled, find_polled
from bratscore.domain.submissions.results import FULL
from bratscore.domain.submissions.standing import (
    describe_entry,
    entry_id_for,
    entry_ids_for,
    tells_entry,
)
from bratscore.platform.database.paging import Page
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.submissions import UNFINISHED, FinalEntry, Status, Submission
from scoring_core.records import Cell

_MESSAGES = {
    Status.QUEUED: "Waiting for a worker.",
    Status.RUNNING: "Being scored.",
    Status.SCORED: "Scored.",
    Status.INVALID: "Refused: see the findings. It cost no quota.",
    Status.FAILED: "Scoring failed on our side. It cost no quota, and the organizers can see why.",
    Status.CANCELLED: "Cancelled. It cost no quota.",
}
_NO_WORKER = "No worker is alive. The submission is safe, and will be scored when one is back."
_SEALED = "Scored. The result stays sealed until the organizers publish the ranking."
_STAYS_SEALED = "Scored. The result stays sealed, since only a ranked entry is published."
_GUARDED = (
    "Scored. This phase shows your team's best scores up to this submission, rounded."
    " Each moves only when a submission beats it by a margin."
)
_GUARDED_LATER = "Scored. The scores are shown once every submission has been rescored."
_BEFORE_HIDDEN_RUN = {
    Status.QUEUED: "Waiting for its rehearsal.",
    Status.RUNNING: "Being rehearsed on public cases.",
    Status.SCORED: (
        "It passed its rehearsal. Each team's final entry is run on the hidden cases after the"
        " deadline, and its scores come out with the ranking."
    ),
    Status.INVALID: "It failed its rehearsal: see the findings and the log. It cost no quota.",
}


def shown_status(session: Session, caller: Caller, submission: Submission) -> Status:
    """A published result stands for its team, whatever an unpublished version makes of it."""
    ended_otherwise = submission.status in (Status.INVALID, Status.CANCELLED)
    as_published = ended_otherwise and follows_published(submission.phase, caller)
    if as_published and shown_evaluation(session, caller, submission):
        return Status.SCORED
    return Status(submission.status)


def _brief(submission: Submission, status: Status, *, final: bool, stands: bool) -> dict[str, Any]:
    """The fields of a `SubmissionBrief`."""
    return {
        "id": submission.id,
        "challenge": submission.phase.challenge_slug,
        "phase": submission.phase.slug,
        "team": submission.team.name,
        "submitted_by": submission.submitted_by,
        "filename": submission.filename,
        "name": submission.name,
        "note": submission.note,
        "labels": submission.labels,
        "meant": submission.meant,
        "arrived_at": submission.arrived_at,
        "status": status,
        "finished_at": submission.finished_at,
        "final": final and submission.phase.entry == "picked",
        "stands": stands if tells_entry(submission.phase) else None,
    }


def list_submissions(
    session: Session,
    caller: Caller,
    name: PhaseName | None,
    page: Page,
    *,
    team: str | None = None,
    status: Status | None = None,
) -> list[SubmissionBrief]:
    """The submissions that the caller may see, newest first, of one phase or of all."""
    query = visible_submissions(caller)
    if name is not None:
        query = query.where(Submission.phase_id == find_phase(session, caller, name).id)
    if team is not None:
        found = team_named(session, team)
        query = query.where(Submission.team_id == (found.id if found else None))
    if status is not None:
        query = query.where(Submission.status == status)
    is_final = exists().where(FinalEntry.submission_id == Submission.id)
    newest_first = (Submission.arrived_at.desc(), Submission.id)
    # The ids are chosen first, so that the rows that a late page passes over are not joined.
    ids = page.of(query.with_only_columns(Submission.id).order_by(*newest_first)).correlate(None)
    shown = select(Submission, is_final).where(Submission.id.in_(ids)).order_by(*newest_first)
    rows = session.execute(shown).all()
    entry_ids = entry_ids_for(session, (each for each, _ in rows))
    briefs = (
        _brief(each, shown_status(session, caller, each), final=final, stands=each.id in entry_ids)
        for each, final in rows
    )
    return [SubmissionBrief(**fields) for fields in briefs]


def submission_view(session: Session, sender: Sender, submission_id: str) -> SubmissionView:
    """A submission's status and findings, and as much of its scores as the caller may see."""
    return view_of(session, find_polled(session, sender, submission_id))


def view_of(session: Session, polled: Polled) -> SubmissionView:
    """As `submission_view`, for a submission that has been found."""
    caller, submission, latest, final, workers, place, _ = polled
    status = shown_status(session, caller, submission)
    shown = None
    if status is Status.SCORED:
        shown = shown_evaluation(session, caller, submission, latest)
    evaluation = shown or latest
    sealed = follows_published(submission.phase, caller) and shown is None
    message = _MESSAGES[status]
    if sealed and status is Status.SCORED:
        message = _SEALED if submission.phase.published_version is None else _STAYS_SEALED
    feedback = feedback_for(submission.phase, caller)
    if submission.phase.is_guarded and feedback == "guarded" and status is Status.SCORED:
        message = _GUARDED if shown else _GUARDED_LATER
    image = None
    if submission.is_image:
        image = ImageView(reference=submission.image_reference, id=submission.image_id)
    if image and not shown:
        # Nothing here may change when the entry meets the hidden cases.
        evaluation = evaluation if evaluation.rehearsal else last_rehearsal(session, submission)
        message = _BEFORE_HIDDEN_RUN.get(status, message)
    tells = status not in UNFINISHED and tells_entry(submission.phase)
    entry_id = entry_id_for(session, submission) if tells else None
    return SubmissionView(
        **_brief(submission, status, final=final, stands=entry_id == submission.id),
        entry_id=entry_id,
        entry_message=describe_entry(session, submission, entry_id) if tells else None,
        sha256=submission.sha256,
        size_bytes=submission.size_bytes,
        upload_deleted_at=submission.upload_deleted_at,
        image=image,
        message=_NO_WORKER if workers == 0 else message,
        progress=Progress(cases_done=evaluation.cases_done, cases_total=evaluation.cases_total),
        queue_position=place,
        workers_alive=workers,
        findings=evaluation.findings,
        scheme=evaluation.version.scheme_name,
        version=evaluation.version.number,
        ranked=[column["name"] for column in evaluation.version.ranked],
        feedback=feedback,
        sealed=sealed,
        error=evaluation.error if caller.organizes(submission.phase.challenge_slug) else None,
        **(_scores(session, caller, shown) if shown else _coverage(evaluation, status)),
    )


def _coverage(evaluation: Evaluation, status: Status) -> dict[str, Any]:
    """What is told of a submission without its scores: which cases it had."""
    if status is not Status.SCORED or evaluation.rehearsal:
        return {"missing_policy": evaluation.version.missing}
    return Summary.model_validate(evaluation.results[FULL]).model_dump(exclude={"summary"})


def _scores(session: Session, caller: Caller, evaluation: Evaluation) -> dict[str, Any]:
    summaries = shown_summaries(session, caller, evaluation)
    full = summaries.pop(FULL)
    variants = [
        VariantView(**dict(each), name=name, drop=_drop(evaluation, full, each))
        for name, each in summaries.items()
    ]
    return {**vars(full), "variants": variants}


def _drop(evaluation: Evaluation, full: Summary, variant: Summary) -> dict[str, Cell]:
    before, after = full.summary["mean"], variant.summary["mean"]
    drop: dict[str, Cell] = {}
    for column in evaluation.version.ranked:
        name, sign = column["name"], 1 if column["better"] == "higher" else -1
        was, now = before[name], after[name]
        change = math.nan if was is None or now is None else sign * (was - now)
        drop[name] = None if math.isnan(change) else change  # two infinite means have no difference
    return drop
