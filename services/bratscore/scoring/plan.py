"""The first job: open the archive, reuse what is known, and split the rest into batches."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, select

from bratscore.challenges.basis import Basis, load_basis
from bratscore.database.columns import new_id
from bratscore.scoring.batch import queue_next, score_one
from bratscore.scoring.evaluations import end_evaluation, mark_running, packs_prefix
from bratscore.scoring.models import Evaluation
from bratscore.scoring.outcomes import OutcomeKeys, Plan, known_cases, outcome_keys, store_outcomes
from bratscore.scoring.packs import Batch, PackedCase, write_pack
from bratscore.scoring.predictions import open_predictions
from bratscore.submissions.models import Status
from bratscore.work.attempt import Attempt
from bratscore.work.jobs import live_slots
from bratscore.work.models import Job
from scoring_core.findings import Refused
from scoring_core.records import CaseFiles, CaseOutcome, CaseSpec

_MAX_PACK_BYTES = 64 * 1024**2
_MAX_VOXEL_BYTES = 8
_HEADER_BYTES = 1024**2
_OPENING_SECONDS = 900
_SLICE_GROWTH = 10  # about how much faster a case is packed than scored
_MIN_BATCH_CASES = 5  # below this, a job costs more than sharing it saves


def plan(attempt: Attempt) -> None:
    runtime, evaluation_id = attempt.runtime, attempt.lease.evaluation_id
    its_batches = (Job.evaluation_id == evaluation_id, Job.kind == "batch")
    with attempt.fenced() as session:
        evaluation = session.get_one(Evaluation, evaluation_id)
        mark_running(evaluation)
        submission = evaluation.submission
        # What an earlier attempt queued is planned again, and what it got scored is reused.
        session.execute(delete(Job).where(*its_batches))
        workers = max(live_slots(session), 1)
    basis = load_basis(runtime, evaluation.version_id)
    planner = _Planner(attempt, basis, submission.team_id, workers)
    attempt.step("opening the archive", _OPENING_SECONDS)
    try:
        with open_predictions(runtime, basis, submission) as predictions:
            keys = {variant: planner.add(cases) for variant, cases in predictions.cases.items()}
    except Refused as refusal:
        with attempt.complete() as session:
            evaluation = session.get_one(Evaluation, evaluation_id)
            end_evaluation(session, evaluation, Status.INVALID, refusal.findings)
        return
    with attempt.complete() as session:
        store_outcomes(session, submission.team_id, planner.outcomes)
        evaluation = session.get_one(Evaluation, evaluation_id)
        evaluation.plan = Plan(findings=predictions.findings, cases=keys).model_dump(mode="json")
        evaluation.cases_total = sum(map(len, keys.values()))
        queue_next(session, attempt, evaluation, planner.batches[planner.queued :])
        left = session.scalars(select(Job.payload).where(*its_batches))
        evaluation.cases_done = evaluation.cases_total - sum(len(each["cases"]) for each in left)


@dataclass
class _Planner:
    attempt: Attempt
    basis: Basis
    team_id: str
    workers: int
    batches: list[Batch] = field(default_factory=list)
    queued: int = 0  # the first batches, which idle workers get while the rest is being packed
    outcomes: dict[str, CaseOutcome] = field(default_factory=dict)  # of cases settled here

    def add(self, cases: Sequence[CaseFiles]) -> dict[str, OutcomeKeys]:
        """Plans in growing slices, so that other workers score one while the next is read."""
        keys: dict[str, OutcomeKeys] = {}
        start, end = 0, self._batch_cases * (self.workers - 1) or len(cases)
        while start < len(cases):
            if self.workers > 1 and len(self.batches) > self.queued:
                self._queue_early()
            keys |= self._add_slice(cases[start:end], is_last=end >= len(cases))
            start, end = end, end * _SLICE_GROWTH
        return keys

    @property
    def _batch_cases(self) -> int:
        return self.attempt.runtime.settings.batch_cases

    def _add_slice(self, cases: Sequence[CaseFiles], *, is_last: bool) -> dict[str, OutcomeKeys]:
        keys = {case.id: self._keys(case) for case in cases}
        with self.attempt.runtime.database.read() as session:
            known = known_cases(session, self.team_id, keys)
        to_do = [
            case
            for case in cases
            if case.id not in known and keys[case.id].named not in self.outcomes
        ]
        for group in _groups(to_do, self._batch_cases, self.workers if is_last else 1):
            self.batches.append(self._pack(group, keys))
        return keys

    def _queue_early(self) -> None:
        with self.attempt.fenced() as session:
            evaluation = session.get_one(Evaluation, self.attempt.lease.evaluation_id)
            queue_next(session, self.attempt, evaluation, self.batches[self.queued :])
        self.queued = len(self.batches)

    def _keys(self, case: CaseFiles) -> OutcomeKeys:
        """A case that cannot be copied is judged where it lies, for the command line's findings."""
        self.attempt.step(f"reading case {case.id}")
        if hashes := _hashes(case, self.basis.cases[case.id].spec):
            return outcome_keys(self.basis, case, hashes)
        keys = OutcomeKeys(content=new_id(), named=new_id())
        self.outcomes[keys.named] = score_one(self.attempt, self.basis, case)
        return keys

    def _pack(self, cases: list[CaseFiles], keys: dict[str, OutcomeKeys]) -> Batch:
        self.attempt.step(f"packing the batch that starts with case {cases[0].id}")
        key = f"{packs_prefix(str(self.attempt.lease.evaluation_id))}/{new_id()}"
        pack = io.BytesIO()
        write_pack(pack, cases)
        self.attempt.runtime.store.put(key, pack.getvalue())
        packed = [
            PackedCase(
                id=case.id,
                keys=keys[case.id],
                names={role: file.name for role, file in case.files.items()},
            )
            for case in cases
        ]
        return Batch(pack=key, cases=packed)


def _hashes(case: CaseFiles, spec: CaseSpec) -> dict[str, str] | None:
    """By role. None if a file is damaged, or larger than any that fits the reference's grid."""
    limit_bytes = _MAX_PACK_BYTES
    if spec.grid:
        limit_bytes = math.prod(spec.grid.shape) * _MAX_VOXEL_BYTES + _HEADER_BYTES
    if any(file.size_bytes > limit_bytes for file in case.files.values()):
        return None
    try:
        return {role: file.sha256() for role, file in case.files.items()}
    except Refused:
        return None


def _groups(cases: Sequence[CaseFiles], max_cases: int, workers: int) -> Iterator[list[CaseFiles]]:
    """The last batches shrink, so that the workers end together."""
    group: list[CaseFiles] = []
    size_bytes, left = 0, len(cases)
    for case in cases:
        group.append(case)
        size_bytes += sum(file.size_bytes for file in case.files.values())
        wanted = min(max_cases, max(left / workers, _MIN_BATCH_CASES), left)
        if len(group) >= wanted or size_bytes > _MAX_PACK_BYTES:
            yield group
            group, size_bytes, left = [], 0, left - len(group)
