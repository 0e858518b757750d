"""The queue, its failures and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from bratscore.domain.audit.log import list_events
from bratscore.domain.challenges.views import organized_slugs
from bratscore.domain.operations.queue import count_failures, describe_queue, list_failures
from bratscore.web.paging import table_pager
from bratscore.web.rendering import render
from bratscore.web.visit import CurrentVisit

router = APIRouter()

_PAGE_EVENTS = 100


@router.get("/organize")
def queue_page(visit: CurrentVisit) -> Response:
    caller, pagers = visit.caller, {each: table_pager(visit, each) for each in ("jobs", "failures")}
    with visit.db.read() as session:
        queue = describe_queue(session, caller, pagers["jobs"].page)
        return render(
            visit,
            "organize/queue.html",
            queue=queue,
            jobs=pagers["jobs"].shown(queue.jobs),
            failures=pagers["failures"].shown(
                list_failures(session, caller, pagers["failures"].page)
            ),
            failure_count=count_failures(session, caller),
            pagers=pagers,
        )


@router.get("/organize/audit")
def audit_page(
    visit: CurrentVisit,
    challenge: str = "",
    before: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
) -> Response:
    caller = visit.caller
    with visit.db.read() as session:
        events = list_events(session, caller, challenge or None, before, _PAGE_EVENTS + 1)
        challenges = organized_slugs(session, caller)
    return render(
        visit,
        "organize/audit.html",
        events=events[:_PAGE_EVENTS],
        older=events[-2].id if len(events) > _PAGE_EVENTS else None,
        challenge=challenge,
        challenges=challenges,
    )
