"""Tells the database that a worker process is alive, and notices when that was not possible."""

import logging
import math
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from importlib.metadata import version

from sqlalchemy import delete, func

from bratscore.domain.jobs.attempt import Attempt
from bratscore.platform.database.columns import utcnow
from bratscore.platform.runtime import OUTAGES, Runtime
from bratscore.tables.jobs import WorkerSlot

_BEATS_PER_LEASE = 6
_VERSION = version("bratscore")

log = logging.getLogger(__name__)


class Heartbeat:
    """Keeps the process's row in `worker_slots`, and the lease of the job in hand."""

    def __init__(self, runtime: Runtime, name: str, queue: str) -> None:
        self.interval_seconds = runtime.settings.lease_seconds / _BEATS_PER_LEASE
        self.attempt: Attempt | None = None
        self._runtime, self._name, self._queue = runtime, name, queue
        self._writing = threading.Lock()
        self._stopped = False
        self._started_at = self._beat_at = time.monotonic()
        self._back_at = -math.inf  # when beats last got through again after a gap

    def beat(self) -> None:
        """Renew the lease and the row. Call it every `interval_seconds`."""
        until = utcnow() + timedelta(seconds=self._runtime.settings.lease_seconds / 2)
        try:
            if attempt := self.attempt:
                attempt.renew()
            with self._writing, self._runtime.database.write() as session:
                if not self._stopped:
                    session.merge(self._row(until))
        except OUTAGES as error:
            log.warning("the database is away: %s", error)
            return
        if self._missed_beats():
            self._back_at = time.monotonic()
        self._beat_at = time.monotonic()

    def _row(self, alive_until: datetime) -> WorkerSlot:
        return WorkerSlot(
            name=self._name,
            queue=self._queue,
            alive_until=alive_until,
            version=_VERSION,
            own_time=utcnow(),
            database_time=func.now(),
        )

    def stop(self) -> None:
        """Remove the row, so that no more jobs are published for this process."""
        self._stopped = True
        with self._writing, suppress(*OUTAGES), self._runtime.database.write() as session:
            session.execute(delete(WorkerSlot).where(WorkerSlot.name == self._name))

    def is_steady(self) -> bool:
        """Whether the database has answered for long enough that all could renew their leases."""
        seconds_back = time.monotonic() - self._back_at
        return not self._missed_beats() and seconds_back > 2 * self.interval_seconds

    def seconds_in_touch(self) -> float:
        """For how long this process has seen the database answer without a gap."""
        since = max(self._started_at, self._back_at)
        return 0 if self._missed_beats() else time.monotonic() - since

    def _missed_beats(self) -> bool:
        return time.monotonic() - self._beat_at > 3 * self.interval_seconds
