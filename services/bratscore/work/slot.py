"""One worker process: it does jobs when woken, while a thread keeps its lease and sweeps."""

import logging
import os
import pkgutil
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bratscore.database.columns import new_id, utcnow
from bratscore.logs import log_context
from bratscore.runtime import OUTAGES, Runtime
from bratscore.settings import Settings
from bratscore.work.attempt import Attempt, LeaseLost
from bratscore.work.jobs import Lease, claim, held_job, ready_jobs
from bratscore.work.models import Job, WorkerSlot
from bratscore.work.retries import after_failure, after_outage
from bratscore.work.sweeper import sweep

# Each takes an Attempt, and ends by entering `attempt.complete()`.
HANDLERS = {
    "plan": "bratscore.scoring.plan:plan",
    "batch": "bratscore.scoring.batch:score_batch",
    "finish": "bratscore.scoring.finish:finish",
    "discard": "bratscore.work.discard:discard",
    "mail": "bratscore.submissions.mail:mail_team",
    "run": "bratscore.containers.job:run_entry",
}

_BEATS_PER_LEASE = 6
_SWEEP_SECONDS = 1.0

log = logging.getLogger(__name__)


class Slot:
    def __init__(self, runtime: Runtime, queue: str, stopping: Callable[[], bool]) -> None:
        self.runtime = runtime
        self.queue = queue
        self.name = f"{socket.gethostname()}:{os.getpid()}:{new_id()[:4]}"
        self._stopping = stopping
        self._attempt: Attempt | None = None
        self._closed = threading.Event()

    def open(self) -> None:
        beat_seconds = self.runtime.settings.lease_seconds / _BEATS_PER_LEASE
        for action, seconds in ((self._beat, beat_seconds), (self._sweep, _SWEEP_SECONDS)):
            threading.Thread(target=self._repeat, args=(action, seconds), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with self.runtime.database.write() as session:
            session.execute(delete(WorkerSlot).where(WorkerSlot.name == self.name))

    def work(self) -> None:
        """Do jobs until none is ready."""
        while not self._stopping() and (lease := self._claim()):
            with log_context(submission=lease.submission_id, job=lease.kind, attempt=lease.attempt):
                self._do(lease)

    def _claim(self) -> Lease | None:
        try:
            with self.runtime.database.write() as session:
                return claim(session, self.queue, self.name, self.runtime.settings.lease_seconds)
        except OUTAGES as error:
            log.warning("could not look for work: %s", error)
            return None

    def _do(self, lease: Lease) -> None:
        attempt = self._attempt = Attempt(self.runtime, lease)
        started = time.monotonic()
        try:
            try:
                attempt.step(f"starting the {lease.kind} job")
                pkgutil.resolve_name(HANDLERS[lease.kind])(attempt)
            finally:
                attempt.end()
            log.info("job done in %.3f s", time.monotonic() - started)
        except LeaseLost:
            log.info("job was cancelled or taken over")
        except OUTAGES as error:
            log.warning("job waits for an outage to pass: %s", error)
            self._hand_back(attempt, after_outage, error)
        except Exception as error:
            log.exception("job raised")
            self._hand_back(attempt, after_failure, error)
        finally:
            self._attempt = None

    def _hand_back(
        self,
        attempt: Attempt,
        settle: Callable[[Session, Settings, Job, str], None],
        error: Exception,
    ) -> None:
        """Keeps trying while the database is away; failing that, the lease lapses."""
        cause = f"{type(error).__name__} while {attempt.doing}: {error}"[:2000].replace("\0", "")
        deadline = time.monotonic() + self.runtime.settings.lease_seconds
        while time.monotonic() < deadline and not self._stopping():
            try:
                with self.runtime.database.write() as session:
                    if job := held_job(session, attempt.lease):
                        settle(session, self.runtime.settings, job, cause)
                return
            except OUTAGES:
                time.sleep(1)

    def _repeat(self, action: Callable[[], None], seconds: float) -> None:
        while not self._closed.is_set():
            try:
                action()
            except OUTAGES as error:
                log.warning("the database is away: %s", error)
            except Exception:
                log.exception("housekeeping raised")
            self._closed.wait(seconds)

    def _beat(self) -> None:
        if attempt := self._attempt:
            attempt.renew()
        until = utcnow() + timedelta(seconds=self.runtime.settings.lease_seconds / 2)
        with self.runtime.database.write() as session:
            session.merge(WorkerSlot(name=self.name, queue=self.queue, alive_until=until))

    def _sweep(self) -> None:
        sweep(self.runtime)
        if self._attempt is None:
            with self.runtime.database.read() as session:
                waiting = session.scalar(select(ready_jobs(self.queue).exists()))
            if waiting:
                self.runtime.waker.wake(self.queue)
