"""Mends what crashes leave behind. Every worker process sweeps; only the database is touched."""

import logging

from sqlalchemy import delete, or_, select

from bratscore.domain.jobs.leases import Lease, held_job, lease_of
from bratscore.domain.submissions.uploads import discard_upload
from bratscore.domain.versions.rescoring import is_rescored, switch_if_rescored
from bratscore.platform.database.columns import NOW, utcnow
from bratscore.platform.logs import log_context
from bratscore.platform.runtime import Runtime
from bratscore.tables.challenges import Phase
from bratscore.tables.jobs import Job, WorkerSlot
from bratscore.tables.submissions import Upload
from bratscore.worker.retries import after_failure

_ABANDONED = select(Upload.id).where(Upload.expires_at < NOW)
_RESCORING = select(Phase).where(Phase.live_version != Phase.latest_version)
_DEAD = select(WorkerSlot.name).where(WorkerSlot.alive_until < NOW)
_LAPSED = select(Job).where(Job.lease_until < NOW)
_ANYTHING = select(or_(_ABANDONED.exists(), _RESCORING.exists(), _DEAD.exists(), _LAPSED.exists()))

log = logging.getLogger(__name__)


def anything_to_mend(runtime: Runtime) -> bool:
    """Whether a sweep has anything to do. This is one query, so that idle sweeps cost little."""
    with runtime.database.read() as session:
        return bool(session.scalar(_ANYTHING))


def sweep(runtime: Runtime) -> None:
    """Move rescored boards to their version, and forget dead workers."""
    with runtime.database.read() as session:
        # Uploads wait for a phase's lock, so it is taken only when the board can move.
        rescored = [
            each.id for each in session.scalars(_RESCORING).all() if is_rescored(session, each)
        ]
        dead = session.scalars(_DEAD).all()
    for phase_id in rescored:
        with runtime.database.write() as session:
            switch_if_rescored(session, phase_id)
    if dead:
        with runtime.database.write() as session:
            session.execute(delete(WorkerSlot).where(WorkerSlot.alive_until < NOW))


def discard_abandoned(runtime: Runtime) -> None:
    """Discard the uploads that have expired, because no API process is receiving them."""
    with runtime.database.read() as session:
        abandoned = session.scalars(_ABANDONED).all()
    for upload_id in abandoned:
        with runtime.database.write() as session:
            if session.scalar(_ABANDONED.where(Upload.id == upload_id).with_for_update()):
                discard_upload(session, upload_id)


def take_back_lapsed(runtime: Runtime) -> None:
    """Treat each job whose lease has run out as a failed attempt, so that it is tried again."""
    with runtime.database.read() as session:
        lapsed = session.scalars(_LAPSED).all()
    for job in lapsed:
        with log_context(submission=job.submission_id, job=job.kind):
            _take_back(runtime, lease_of(job))


def _take_back(runtime: Runtime, lease: Lease) -> None:
    with runtime.database.write() as session:
        job = held_job(session, lease)
        if job is not None and job.lease_until is not None and job.lease_until < utcnow():
            error = (
                f"Worker {job.worker} crashed, was killed or ran out of time"
                f" while {job.step or 'starting'}."
            )
            log.warning(error)
            after_failure(session, runtime.settings, job, error)
