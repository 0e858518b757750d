"""The route that every team calls again and again, and that is therefore kept cheap."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fastapi import APIRouter, Request, Response

from bratscore.api.dependencies import WITH_TOKEN, sender_of
from bratscore.api.responses import revalidated
from bratscore.api.waiting import WaitSeconds, watcher_of
from bratscore.contract.submissions import SubmissionView
from bratscore.domain.submissions.answers import Answer, answer_poll
from bratscore.platform.database.engine import Database

router = APIRouter(tags=["Submissions"])

POLL_SECONDS = "1"
# Polls have threads of their own, so that a crowd of them never holds up an upload.
_THREADS = ThreadPoolExecutor(4, "poll")


@router.get("/submissions/{submission_id}", response_model=SubmissionView, openapi_extra=WITH_TOKEN)
async def get_submission(request: Request, submission_id: str, wait: WaitSeconds = 0) -> Response:
    """Carries `Retry-After` until the submission has ended, and an `ETag`."""
    database: Database = request.app.state.runtime.database
    sender = await sender_of(request)

    async def look() -> Answer:
        read = partial(answer_poll, sender=sender, submission_id=submission_id)
        return await asyncio.get_running_loop().run_in_executor(_THREADS, database.glance, read)

    answer = await look()
    if wait and not answer.ended:
        await watcher_of(request).until_ended(request, submission_id, wait)
        answer = await look()
    response = revalidated(request, answer.body)
    if not answer.ended:
        response.headers["Retry-After"] = POLL_SECONDS
    return response
