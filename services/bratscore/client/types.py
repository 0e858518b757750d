"""The service's answers. A test compares each with the service's own OpenAPI document.

Fields that a newer service adds are ignored.
"""

import math
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer

from scoring_core.findings import FindingGroup
from scoring_core.records import MissingPolicy

Status = Literal["queued", "running", "scored", "invalid", "failed", "cancelled"]
EnrolmentStatus = Literal["none", "pending", "approved", "rejected", "disqualified"]


def _json_cell(cell: float | None) -> float | Literal["inf", "-inf"] | None:
    if cell is None or math.isfinite(cell):
        return cell
    return "inf" if cell > 0 else "-inf"


Cell = Annotated[float | None, PlainSerializer(_json_cell, when_used="json")]  # None is a blank


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class User(Answer):
    id: str
    email: str
    team: str | None
    site_organizer: bool
    organizes: list[str]


class Column(Answer):
    name: str
    label: str
    region: str
    better: Literal["higher", "lower"] | None


class QuotaRules(Answer):
    per_day: int | None
    total: int | None
    at_once: int
    unsuccessful_per_hour: int


class Phase(Answer):
    slug: str
    title: str
    kind: Literal["validation", "test"]
    state: Literal["upcoming", "open", "closed"]
    opens: datetime | None
    closes: datetime | None
    quota: QuotaRules
    scheme: str
    missing_policy: MissingPolicy
    ranked: list[Column]
    variants: list[str]
    cases: int
    version: int
    rescoring: bool
    has_inputs: bool
    takes_images: bool
    published: bool


class Challenge(Answer):
    slug: str
    title: str
    description: str
    enrolment: str
    your_enrolment: EnrolmentStatus | None
    phases: list[Phase]


class Enrolment(Answer):
    team: str
    status: EnrolmentStatus
    reason: str
    changed_at: datetime


class Quota(Answer):
    left_today: int | None  # None for no limit
    left_in_total: int | None
    extra: int
    unfinished: int
    refusal: str | None
    retry_at: datetime | None


class StoredFile(Answer):
    name: str
    sha256: str
    size_bytes: int


class Progress(Answer):
    cases_done: int
    cases_total: int


class Image(Answer):
    reference: str | None
    id: str | None


class Variant(Answer):
    name: str
    summary: dict[str, dict[str, Cell]]
    drop: dict[str, Cell]
    cases_scored: int
    cases_missing: int
    missing_cases: list[str]
    missing_policy: MissingPolicy


class SubmissionBrief(Answer):
    id: str
    challenge: str
    phase: str
    team: str
    submitted_by: str
    filename: str
    arrived_at: datetime
    status: Status
    finished_at: datetime | None
    final: bool

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class Submission(SubmissionBrief):
    sha256: str
    size_bytes: int
    image: Image | None
    message: str
    progress: Progress
    queue_position: int | None
    workers_alive: int | None
    findings: list[FindingGroup]
    scheme: str
    version: int
    ranked: list[str]
    sealed: bool
    summary: dict[str, dict[str, Cell]] | None  # by row, such as "mean", then by column
    cases_scored: int | None
    cases_missing: int | None
    missing_cases: list[str]
    missing_policy: MissingPolicy
    variants: list[Variant]
    error: str | None


class BoardRow(Answer):
    rank: int
    team: str
    score: float
    values: dict[str, Cell]
    cases_scored: int
    cases_missing: int
    missing_policy: MissingPolicy
    submission_id: str
    arrived_at: datetime
    final_rank: int | float | None
    tier: int | None


class Board(Answer):
    challenge: str
    phase: str
    scheme: str
    version: int
    rescoring: bool
    ranking_id: str | None
    columns: list[Column]
    rows: list[BoardRow]
    dropped: list[str]  # teams whose every result this version made invalid
