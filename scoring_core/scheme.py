"""The one interface behind which every task is checked and scored."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from scoring_core.findings import Finding
from scoring_core.records import (
    CaseFiles,
    CaseOutcome,
    CaseSpec,
    Column,
    Explanation,
    Figure,
    InputFile,
    Match,
    MissingPolicy,
    Result,
)


class Reference(Protocol):
    """One case's truth, read and checked."""

    @property
    def spec(self) -> CaseSpec: ...


ReferenceT = TypeVar("ReferenceT", bound=Reference)


class Scheme(ABC, Generic[ReferenceT]):
    """A task with its constants. Subclasses are built from a definition and can be pickled.

    Methods that read files raise `Refused` for an unusable one. Any other exception, such as an
    `OSError` of a full disk, is no fault of the file and passes through.
    """

    # Raise it when a change moves a number, a finding or the packed form of a reference:
    # outcomes and packed references are cached under the fingerprint.
    revision: ClassVar[int] = 1

    name: str
    title: str
    definition: dict[str, Any]  # complete, and fit for JSON: `build_scheme` restores the scheme
    columns: tuple[Column, ...]
    ranked: tuple[str, ...]  # names of the columns ranked by default
    labels: tuple[int, ...] = ()  # allowed in a prediction
    default_missing: MissingPolicy = MissingPolicy.WORST
    public_roles: frozenset[str] = frozenset()  # reference files that participants get as input
    has_ranking_table: ClassVar[bool] = False  # whether a result's `ranking_csv` is not its `csv`

    @cached_property
    def fingerprint(self) -> str:
        text = json.dumps([self.revision, self.definition], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def public_definition(self) -> dict[str, Any]:
        """What participants get: enough to check a submission."""
        return self.definition

    @abstractmethod
    def explain(self) -> Explanation: ...

    @abstractmethod
    def find_references(self, files: Sequence[InputFile]) -> Match:
        """Group reference files into cases, in table order, by their names alone."""

    @abstractmethod
    def read_reference(self, case: CaseFiles) -> ReferenceT: ...

    def inspect_reference(self, reference: ReferenceT) -> CaseOutcome:
        """Warnings and facts about a usable reference, packed or not. Never for a participant."""
        return CaseOutcome()

    def review_references(self, inspected: Sequence[CaseOutcome]) -> list[Finding]:
        """The warnings about each reference, then those about all of them together."""
        return [finding for each in inspected for finding in each.findings]

    @abstractmethod
    def pack_reference(self, reference: ReferenceT) -> bytes:
        """The reference with all work done that no prediction affects. Never a pickle."""

    @abstractmethod
    def unpack_reference(self, packed: bytes) -> ReferenceT: ...

    @abstractmethod
    def match(self, case_ids: Sequence[str], files: Sequence[InputFile]) -> Match:
        """Pair predictions with cases by name. Problems are returned, so that all come at once."""

    @abstractmethod
    def check_case(self, spec: CaseSpec, case: CaseFiles) -> CaseOutcome:
        """What `score_case` finds, without values and without the reference."""

    @abstractmethod
    def score_case(self, reference: ReferenceT, case: CaseFiles) -> CaseOutcome: ...

    @abstractmethod
    def review(
        self, specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome], policy: MissingPolicy
    ) -> list[Finding]:
        """Findings about the submission as a whole: missing cases, a label that never occurs.

        `outcomes` has an entry, by case id, for each case that was sent, unusable ones included.
        """

    @abstractmethod
    def tabulate(
        self, specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome], policy: MissingPolicy
    ) -> Result:
        """The result of usable outcomes. A case without an outcome is missing."""

    def figures(self, outcomes: Mapping[str, CaseOutcome], *, reveal: bool) -> list[Figure]:
        """The task's own pictures. Only with `reveal` may a hidden label be readable from one."""
        return []

    def warm_up(self) -> None:
        """Load whatever the first case would wait for. Called before worker processes fork."""
