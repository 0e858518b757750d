"""Submissions, their results and the quota."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from bratscore.contract.accounts import TeamName
from bratscore.contract.base import Request, View, ViewCell
from bratscore.contract.challenge_file import Feedback
from bratscore.contract.status import Status
from scoring_core.findings import FindingGroup
from scoring_core.records import MissingPolicy


class Summary(View):
    """A result without its rows."""

    summary: dict[str, dict[str, ViewCell]]
    cases_scored: int
    cases_missing: int
    missing_cases: list[str]
    missing_policy: MissingPolicy


class VariantView(Summary):
    name: str
    drop: dict[str, ViewCell] = Field(
        description="By ranked column, how much worse the mean is than with every sequence."
    )


class Progress(View):
    cases_done: int
    cases_total: int


class ImageView(View):
    reference: str | None = Field(description="Null for an uploaded archive.")
    id: str | None = Field(description="The digest of its configuration, once it has been read.")


class SubmissionBrief(View):
    id: str
    challenge: str
    phase: str
    team: str
    submitted_by: str
    filename: str
    name: str = Field("", description="As the team gave it with the upload, or else empty.")
    note: str = ""
    labels: str | None = Field(None, description="The label convention that the team stated.")
    meant: str = Field("", description="The suspected mix-ups that the team stated as meant.")
    arrived_at: datetime
    status: Status
    finished_at: datetime | None
    final: bool = Field(description="Whether the team picked it as its entry.")
    stands: bool | None = Field(
        None, description="Whether it is the team's entry. Null where the latest always is."
    )

    @property
    def title(self) -> str:
        """What the submission is called: its name or, without one, its file's."""
        return self.name or self.filename

    @property
    def ended(self) -> bool:
        """Whether the status is final: scored, invalid, failed or cancelled."""
        return self.status.is_final


class SubmissionView(SubmissionBrief):
    sha256: str
    size_bytes: int
    upload_deleted_at: datetime | None = Field(
        None, description="The scores stay, and rescoring passes the submission over."
    )
    image: ImageView | None = Field(description="Null for predictions.")
    message: str = Field(description="The status in a sentence.")
    progress: Progress
    queue_position: int | None = Field(description="1 is next. Null once work has begun.")
    workers_alive: int | None = Field(description="Null once the submission has ended.")
    findings: list[FindingGroup]
    scheme: str
    version: int
    ranked: list[str]
    entry_id: str | None = Field(
        None, description="The team's entry, once this submission has ended. See `stands`."
    )
    entry_message: str | None = Field(None, description="Which entry stands, in a sentence.")
    feedback: Feedback = Field(
        "cases", description="How much you see. If guarded, `summary` is your team's best so far."
    )
    sealed: bool = Field(description="Whether a test phase keeps this submission's scores back.")
    summary: dict[str, dict[str, ViewCell]] | None = Field(
        None, description="By summary row, such as `mean`, then by column."
    )
    cases_scored: int | None = None
    cases_missing: int | None = None
    missing_cases: list[str] = Field(default_factory=list)
    missing_policy: MissingPolicy
    variants: list[VariantView] = Field(default_factory=list)
    error: str | None = Field(description="Why it failed. For organizers only.")


class QuotaView(View):
    left_today: int | None = Field(description="Null for no limit.")
    left_in_total: int | None
    extra: int = Field(description="Granted by an organizer and not yet used.")
    unfinished: int
    stored_bytes: int = Field(0, description="What the team's uploads in this phase take up.")
    storage_bytes: int = Field(0, description="How much they may take up.")
    refusal: str | None = Field(description="Why an upload would be refused now.")
    retry_at: datetime | None


class NewGrant(Request):
    team: TeamName
    reason: Annotated[str, StringConstraints(max_length=2000)] = ""
