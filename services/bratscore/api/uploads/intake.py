"""Receives a multipart upload, and commits its submission."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from fastapi import Request
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_random

from bratscore.api.bodies import arrival_of
from bratscore.api.uploads.multipart import FRAMING_BYTES, UploadForm
from bratscore.api.uploads.storing import SIDE_BY_SIDE, Arrived, StorePart, store_body
from bratscore.contract.problems import TimedOut
from bratscore.contract.submissions import SubmissionView
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import PhaseName, find_phase, lock_phase
from bratscore.domain.submissions import admission, uploads
from bratscore.domain.submissions.admission import Received
from bratscore.domain.submissions.baselines import as_baseline_sender
from bratscore.domain.submissions.views import submission_view
from bratscore.platform.parts import part_key
from bratscore.platform.runtime import OUTAGES, Runtime
from bratscore.platform.storage import StoreUnavailable
from bratscore.tables.submissions import Submission

T = TypeVar("T")

# Uploads to one phase are admitted one at a time. They wait for their turn here, where they hold
# neither a database connection nor one of the threads that answer other requests.
_database_threads = ThreadPoolExecutor(4, "upload-database")
# Keeping an upload must not wait behind admissions, which may all be waiting for a phase's lock.
_keeping_thread = ThreadPoolExecutor(1, "upload-keeping")
_LONGEST_OUTAGE_SECONDS = 600


async def _in_turn(step: Callable[..., T], *arguments: object) -> T:
    return await asyncio.wrap_future(_database_threads.submit(step, *arguments))


async def receive_submission(
    request: Request, runtime: Runtime, caller: Caller, name: PhaseName, key: str | None
) -> SubmissionView:
    """Returns once the file and the submission are stored. A refused upload leaves nothing."""
    caller.require_signed_in()
    database = runtime.database

    def begin() -> Submission | tuple[str, str]:
        """Refuses early what would be refused at the end, to spare the sender the wait."""
        with database.write() as session:
            phase = find_phase(session, caller, name)
            team_id = caller.require_team(phase.challenge)
            if earlier := admission.earlier_try(session, phase, team_id, key):
                return earlier
            admission.require_admissible(
                session, caller, phase, arrival_of(request), _least_bytes(request)
            )
            return phase.id, uploads.open_upload(session, runtime.settings, team_id)

    def describe(submission: Submission) -> SubmissionView:
        with database.read() as session:
            return submission_view(session, caller, submission.id)

    begun = await _in_turn(begin)
    if isinstance(begun, Submission):
        received = await _receive(request, runtime, lambda part, so_far: None)
        return await _in_turn(describe, admission.require_same_content(begun, received))
    phase_id, upload_id = begun
    prefix = uploads.upload_prefix(upload_id)
    keeper = asyncio.create_task(_keep_until_swept(runtime, upload_id))

    def store_part(part: bytes, so_far: Arrived) -> None:
        if keeper.done():
            raise uploads.stalled()
        runtime.store.put(part_key(prefix, so_far.size_bytes - len(part), part), part)

    def commit(received: Received, repeated: bool) -> SubmissionView:
        with database.write() as session:
            if repeated:  # the last try may have committed just as its connection broke
                lock_phase(session, phase_id)
                if session.get(Submission, upload_id):
                    return submission_view(session, caller, upload_id)
            submission = admission.admit(session, caller, phase_id, upload_id, received, key)
            return submission_view(session, caller, submission.id)

    def discard(write_failed: bool) -> None:
        with suppress(*OUTAGES), database.write() as session:  # or else the sweeper does it
            uploads.discard_upload(session, upload_id, write_failed=write_failed)

    try:
        return await _outlasting_outages(commit, await _receive(request, runtime, store_part))
    except Exception as error:
        await _in_turn(discard, isinstance(error, StoreUnavailable))
        raise
    finally:
        keeper.cancel()


async def _outlasting_outages(commit: Callable[[Received, bool], T], received: Received) -> T:
    """A whole upload waits for the database, since sending it again could miss a deadline."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(OUTAGES),
        wait=wait_random(1, 3),
        stop=stop_after_delay(_LONGEST_OUTAGE_SECONDS),
        reraise=True,
    )

    async def once() -> T:
        return await _in_turn(commit, received, retrying.statistics["attempt_number"] > 1)

    return await retrying(once)


def _least_bytes(request: Request) -> int:
    """How large the file must be, going by the body's length. It is 0 if that tells nothing."""
    return max(int(request.headers.get("content-length", 0)) - FRAMING_BYTES, 0)


async def _keep_until_swept(runtime: Runtime, upload_id: str) -> None:
    """Keeps the sweeper away from the upload, also while the upload waits for the service."""

    def keep() -> None:
        with suppress(*OUTAGES), runtime.database.write() as session:
            uploads.keep_upload(session, runtime.settings, upload_id)

    with suppress(TimedOut):
        while True:
            await asyncio.sleep(runtime.settings.upload_idle_seconds / 2)
            await asyncio.wrap_future(_keeping_thread.submit(keep))


async def _receive(request: Request, runtime: Runtime, store_part: StorePart) -> Received:
    form = UploadForm(request.headers.get("content-type", ""))
    limit_bytes = runtime.settings.max_upload_bytes
    file = await store_body(request, limit_bytes, store_part, SIDE_BY_SIDE, form)
    return Received(
        form.filename, file.sha256, file.size_bytes, file.arrived_at, fields=form.fields
    )


async def receive_baseline(
    request: Request, runtime: Runtime, caller: Caller, name: PhaseName, key: str | None
) -> SubmissionView:
    """As `receive_submission`, for an organizer's baseline."""

    def sender() -> Caller:
        with runtime.database.write() as session:
            return as_baseline_sender(session, caller, name)

    return await receive_submission(request, runtime, await _in_turn(sender), name, key)
