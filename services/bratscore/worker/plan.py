"""The first job: open the archive, reuse what is known, and split the rest into batches."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, select

from bratscore.domain.challenges.loaded_version import LoadedVersion, load_version
from bratscore.domain.jobs.attempt import Attempt
from bratscore.domain.jobs.leases import live_slots
from bratscore.domain.submissions.evaluations import end_evaluation, mark_running, packs_prefix
from bratscore.domain.submissions.outcomes import (
    OutcomeKeys,
    Plan,
    known_cases,
    outcome_keys,
    store_outcomes,
)
from bratscore.platform.database.columns import new_id
from bratscore.platform.parts import Parts
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job
from bratscore.tables.submissions import Status
from bratscore.worker.batch import queue_next, score_one
from bratscore.worker.finish import finish
from bratscore.worker.predictions import open_predictions
from bratscore.worker.stored_cases import MAX_BATCH_BYTES, Batch, BatchCase, Locator, hashes_of
from scoring_core.findings import Refused
from scoring_core.records import CaseFiles, CaseOutcome

_OPENING_SECONDS = 900
_HAND_OVER_SECONDS = 0.1  # a plan that takes longer gives idle workers what it has so far
_MIN_BATCH_CASES = 5  # below this, a job costs more than sharing it saves


def plan(attempt: Attempt) -> None:
    """Do a `plan` job: pair the files with the cases, and queue batches of those not yet scored.

    An archive that cannot be opened ends the evaluation as invalid. A resubmission with few changes
    is scored and finished here, since further jobs would take longer than its cases do.
    """
    runtime, evaluation_id = attempt.runtime, attempt.lease.evaluation_id
    with attempt.fenced() as session:
        evaluation = session.get_one(Evaluation, evaluation_id)
        mark_running(evaluation)
        submission = evaluation.submission
        # What an earlier attempt queued is planned again, and what it got scored is reused.
        session.execute(delete(Job).where(_batch_jobs(attempt)))
        workers = max(live_slots(session), 1)
    loaded_version = load_version(runtime, evaluation.version_id)
    attempt.step("opening the archive", _OPENING_SECONDS)
    with ExitStack() as stack:  # closed last: deleting a large archive need delay no batch
        try:
            loaded_version = loaded_version.stating(submission.labels)
            predictions = stack.enter_context(open_predictions(runtime, loaded_version, submission))
        except Refused as refusal:
            with attempt.complete() as session:
                evaluation = session.get_one(Evaluation, evaluation_id)
                end_evaluation(session, evaluation, Status.INVALID, refusal.findings)
            return
        planner = _Planner(
            attempt, evaluation.version_id, loaded_version, submission.team_id, workers
        )
        keys = {
            variant: planner.add(cases, predictions.archives[variant])
            for variant, cases in predictions.cases.items()
        }
        planner.complete(Plan(findings=predictions.findings, cases=keys))


def _batch_jobs(attempt: Attempt) -> ColumnElement[bool]:
    return (Job.evaluation_id == attempt.lease.evaluation_id) & (Job.kind == "batch")


class _Hashed(NamedTuple):
    case: CaseFiles
    hashes: dict[str, str]  # by role
    keys: OutcomeKeys


@dataclass
class _Planner:
    attempt: Attempt
    version_id: str
    loaded_version: LoadedVersion
    team_id: str
    workers: int
    unqueued: list[Batch] = field(default_factory=list)
    outcomes: dict[str, CaseOutcome] = field(default_factory=dict)  # of cases settled here
    _due_at: float = math.inf
    _takes_shortcut: bool = False
    _has_batches: bool = False

    def add(self, cases: Sequence[CaseFiles], archive: Parts) -> dict[str, OutcomeKeys]:
        """Goes in the archive's order, so that a batch's files lie together."""
        keys: dict[str, OutcomeKeys] = {}
        waiting: list[_Hashed] = []
        self._set_due()
        for case in sorted(cases, key=_offset_bytes):
            if waiting and len(waiting) % self._batch_cases == 0 and self._is_due():
                self._add_batches(waiting, archive, is_last=False)
                self._hand_over()
                waiting = []
            self.attempt.step(f"reading case {case.id}")
            if hashes := hashes_of(case, self.loaded_version.cases[case.id].spec):
                keys[case.id] = outcome_keys(self.loaded_version, case, hashes)
                waiting.append(_Hashed(case, hashes, keys[case.id]))
            # A damaged or oversized file is scored here, to get the findings that the command line
            # gives.
            else:
                keys[case.id] = own = OutcomeKeys(content=new_id(), named=new_id())
                self.outcomes[own.named] = score_one(self.attempt, self.loaded_version, case)
        self._add_batches(waiting, archive, is_last=True)
        return {case.id: keys[case.id] for case in cases}

    def complete(self, plan: Plan) -> None:
        """Record the plan, and queue what is left. After a shortcut that left nothing, finish."""
        attempt = self.attempt
        finishes = self._takes_shortcut and not self._has_batches
        with attempt.fenced() if finishes else attempt.complete() as session:
            handed_over = session.scalars(select(Job.payload).where(_batch_jobs(attempt))).all()
            left = sum(len(each["cases"]) for each in handed_over)
            left += sum(len(batch.cases) for batch in self.unqueued)
            store_outcomes(session, self.team_id, self.outcomes)
            evaluation = session.get_one(Evaluation, attempt.lease.evaluation_id)
            evaluation.plan = plan.model_dump(mode="json")
            evaluation.cases_total = sum(map(len, plan.cases.values()))
            evaluation.cases_done = evaluation.cases_total - left
            if not finishes:
                queue_next(session, attempt, evaluation, self.unqueued)
        if finishes:
            finish(attempt)

    @property
    def _batch_cases(self) -> int:
        return self.attempt.runtime.settings.batch_cases

    def _add_batches(self, cases: list[_Hashed], archive: Parts, *, is_last: bool) -> None:
        with self.attempt.runtime.database.read() as session:
            known = known_cases(session, self.team_id, {each.case.id: each.keys for each in cases})
        to_do = [each for each in cases if each.case.id not in known]
        # A repeated attempt takes no shortcut, so that a failing case ends up in a job of its own.
        if is_last and len(to_do) < len(known) and self.attempt.lease.attempt == 1:
            self._takes_shortcut = True
            to_do = self._score_until_due(to_do)
        for group in _groups(to_do, self._batch_cases, self.workers if is_last else 1):
            if self._is_due():
                self._hand_over()
            self.unqueued.append(self._batch(group, archive))
            self._has_batches = True

    def _score_until_due(self, cases: list[_Hashed]) -> list[_Hashed]:
        """Returns the cases that are left when other workers and teams have waited long enough."""
        until = time.monotonic() + _HAND_OVER_SECONDS
        for done, (case, _, keys) in enumerate(cases):
            if time.monotonic() > until:
                return cases[done:]
            outcome = score_one(self.attempt, self.loaded_version, case)
            self.outcomes[keys.of(outcome)] = outcome
        return []

    def _batch(self, group: list[_Hashed], archive: Parts) -> Batch:
        self.attempt.step(f"making the batch that starts with case {group[0].case.id}")
        pack_key = f"{packs_prefix(str(self.attempt.lease.evaluation_id))}/{new_id()}"
        locator = Locator(archive, pack_key)
        cases = [
            BatchCase(
                id=case.id,
                keys=keys,
                files={
                    role: locator.locate(file, hashes[role]) for role, file in case.files.items()
                },
            )
            for case, hashes, keys in group
        ]
        if pack := locator.pack.getvalue():
            self.attempt.runtime.store.put(pack_key, pack)
        labels = self.loaded_version.scheme.stated.pred_labels
        return Batch(version_id=self.version_id, cases=cases, labels=labels)

    def _is_due(self) -> bool:
        return self.workers > 1 and time.monotonic() >= self._due_at

    def _set_due(self) -> None:
        self._due_at = time.monotonic() + _HAND_OVER_SECONDS

    def _hand_over(self) -> None:
        if self.unqueued:
            with self.attempt.fenced() as session:
                evaluation = session.get_one(Evaluation, self.attempt.lease.evaluation_id)
                queue_next(session, self.attempt, evaluation, self.unqueued)
            self.unqueued = []
        self._set_due()


def _offset_bytes(case: CaseFiles) -> int:
    return min((file.span.offset_bytes for file in case.files.values() if file.span), default=0)


def _groups(cases: Sequence[_Hashed], max_cases: int, workers: int) -> Iterator[list[_Hashed]]:
    """Even batches, as many for each worker, so that all end together."""
    count = workers * math.ceil(len(cases) / (workers * max_cases))
    wanted = min(max(math.ceil(len(cases) / max(count, 1)), _MIN_BATCH_CASES), max_cases)
    group: list[_Hashed] = []
    size_bytes = 0
    for each in cases:
        group.append(each)
        size_bytes += sum(file.size_bytes for file in each.case.files.values())
        if len(group) == wanted or size_bytes > MAX_BATCH_BYTES or each is cases[-1]:
            yield group
            group, size_bytes = [], 0
