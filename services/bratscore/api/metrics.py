"""Prometheus metrics. All are read from the database, so every API replica gives the same ones.

None is labelled with a team, challenge or submission, and none depends on a score.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from bratscore.domain.operations.queue import open_failures
from bratscore.domain.operations.totals import Totals
from bratscore.platform.broker import SCORING_QUEUE
from bratscore.platform.database.columns import utcnow
from bratscore.tables.jobs import Job, WorkerSlot


@dataclass
class _Metrics(Collector):
    session: Session
    totals: Totals

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._results()

    def _queues(self) -> Iterator[Metric]:
        now, waits = utcnow(), Job.lease_token.is_(None)
        alive = select(WorkerSlot.queue).where(WorkerSlot.alive_until > now)
        oldest = select(Job.queue, func.min(Job.created_at)).where(waits).group_by(Job.queue)
        ages = {queue: (now - at).total_seconds() for queue, at in self.session.execute(oldest)}
        for name, meaning, values in (
            ("jobs_waiting", "Jobs that no worker holds: the backlog.", self._jobs(waits)),
            ("jobs_running", "Jobs that a worker holds.", self._jobs(~waits)),
            ("jobs_retrying", "Jobs that met a fault.", self._jobs(Job.error.is_not(None))),
            ("oldest_wait_seconds", "Age of the oldest waiting job.", ages),
            ("workers", "Worker processes alive.", Counter(self.session.scalars(alive))),
        ):
            yield _gauge(name, meaning, "queue", {SCORING_QUEUE: 0, **values})

    def _jobs(self, condition: ColumnElement[bool]) -> dict[str, int]:
        counts = select(Job.queue, func.count()).where(condition).group_by(Job.queue)
        return dict(self.session.execute(counts).all())

    def _results(self) -> Iterator[Metric]:
        yield _gauge("submissions", "Submissions by status.", "status", self.totals.submissions)
        unretried = self.session.scalar(open_failures().with_only_columns(func.count())) or 0
        yield CounterMetricFamily("bratscore_cases", "Cases scored or reused.", self.totals.cases)
        yield CounterMetricFamily("bratscore_failures", "Scorings given up.", self.totals.failures)
        yield GaugeMetricFamily("bratscore_open_failures", "Failures not retried.", unretried)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"bratscore_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def render_metrics(session: Session, totals: Totals) -> bytes:
    """All metrics, in Prometheus's text format."""
    return generate_latest(_Metrics(session, totals))
