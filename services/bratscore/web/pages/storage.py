"""What uploads take up, and the forms that delete them."""

from fastapi import APIRouter, Response

from bratscore.contract.storage import Deletion, Erasure, Pruning
from bratscore.domain.access.phases import find_challenge
from bratscore.domain.operations import storage
from bratscore.domain.submissions.deletion import delete_upload
from bratscore.web.forms import change, refusals_on
from bratscore.web.pages.submissions import submission_page
from bratscore.web.paging import table_pager
from bratscore.web.rendering import render
from bratscore.web.visit import CurrentVisit, Visit

router = APIRouter()

_STORAGE = "/organize/storage"


@router.post("/submissions/{submission_id}/delete-file")
def delete_file(visit: CurrentVisit, submission_id: str) -> Response:
    with change(visit, submission_page, submission_id) as session:
        delete_upload(session, visit.caller, submission_id)
    return visit.redirect(f"/submissions/{submission_id}", "The upload is deleted.")


@router.get(_STORAGE)
def challenges_page(visit: CurrentVisit) -> Response:
    pager = table_pager(visit)
    with visit.db.read() as session:
        use = pager.shown(storage.use_by_challenge(session, visit.caller, pager.page))
    return render(visit, "organize/storage.html", use=use, pager=pager, challenge=None)


@router.get(f"{_STORAGE}/{{challenge}}")
def teams_page(visit: CurrentVisit, challenge: str) -> Response:
    return _teams(visit, challenge)


def _teams(visit: Visit, challenge: str, preview: Deletion | None = None) -> Response:
    pager = table_pager(visit)
    with visit.db.read() as session:
        use = pager.shown(storage.use_by_team(session, visit.caller, challenge, pager.page))
        phases = [each.slug for each in find_challenge(session, visit.caller, challenge).phases]
    shown = {"use": use, "pager": pager, "challenge": challenge, "phases": phases}
    return render(visit, "organize/storage.html", **shown, preview=preview)


def _outcome(visit: Visit, challenge: str, deletion: Deletion) -> Response:
    """A form first shows what it would delete, with a button that sends it again in earnest."""
    if deletion.dry_run:
        return _teams(visit, challenge, deletion)
    notice = f"Uploads being deleted: {deletion.count:,}. Kept: {deletion.kept_count:,}."
    notice += " More follow." if deletion.more else ""
    return visit.redirect(f"{_STORAGE}/{challenge}", notice)


@router.post(f"{_STORAGE}/{{challenge}}/prune")
def prune(visit: CurrentVisit, challenge: str) -> Response:
    with refusals_on(visit, _teams, challenge):
        statuses, dry_run = visit.text("statuses").split(), not visit.text("confirmed")
        pruning = visit.parse(Pruning, statuses=statuses, dry_run=dry_run)
        deletion = storage.prune(visit.db, visit.caller, challenge, pruning)
    return _outcome(visit, challenge, deletion)


@router.post(f"{_STORAGE}/{{challenge}}/erase")
def erase(visit: CurrentVisit, challenge: str) -> Response:
    with change(visit, _teams, challenge) as session:
        erasure = visit.parse(Erasure, dry_run=not visit.text("confirmed"))
        deletion = storage.erase(session, visit.caller, challenge, erasure)
    return _outcome(visit, challenge, deletion)
