from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bratscore.contract.status import Status as Status
from bratscore.platform.database.columns import Base, CreatedAt, Id
from bratscore.tables.accounts import Team
from bratscore.tables.challenges import Phase

UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Upload(Base):
    """Bytes on their way in. The row outlives a killed API, so that the sweeper finds them."""

    __tablename__ = "uploads"

    id: Mapped[Id]  # the submission takes it over
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), index=True)
    expires_at: Mapped[datetime]
    # Only a resumable upload, which outlives its requests, uses the rest.
    phase_id: Mapped[str | None] = mapped_column(ForeignKey("phases.id"))
    length_bytes: Mapped[int | None]
    offset_bytes: Mapped[int] = mapped_column(default=0)
    sha256: Mapped[str | None]
    filename: Mapped[str | None]
    fields: Mapped[dict[str, Any] | None]  # of `UploadFields`
    idempotency_key: Mapped[str | None]


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (
        UniqueConstraint("phase_id", "team_id", "idempotency_key"),
        Index(None, "phase_id", "team_id", "arrived_at"),
        Index(None, "status", "arrived_at"),
        # Lists are newest first: a team's, a phase's and the whole site's.
        Index(None, "team_id", "arrived_at"),
        Index(None, "phase_id", "arrived_at"),
        Index(None, "arrived_at"),
    )

    id: Mapped[Id]
    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"))
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"))
    submitted_by: Mapped[str] = mapped_column(index=True)
    idempotency_key: Mapped[str | None]
    filename: Mapped[str]
    name: Mapped[str] = mapped_column(default="")
    note: Mapped[str] = mapped_column(default="")
    labels: Mapped[str | None]  # the label convention that the team stated
    meant: Mapped[str] = mapped_column(default="")  # codes of doubts, with commas between them
    sha256: Mapped[str]
    size_bytes: Mapped[int]
    arrived_at: Mapped[datetime]  # when the last byte came
    status: Mapped[str]
    finished_at: Mapped[datetime | None]
    evaluation_id: Mapped[str | None]  # the evaluation that `status` speaks of
    image_reference: Mapped[str | None]  # in a registry; `sha256` is then its digest
    image_id: Mapped[str | None]  # once a runner has read the image
    upload_deleted_at: Mapped[datetime | None]  # the scores stay
    upload_may_expire: Mapped[bool] = mapped_column(default=True)  # false for those of 0.1.0

    phase: Mapped[Phase] = relationship(lazy="joined")
    team: Mapped[Team] = relationship(lazy="joined")

    @property
    def title(self) -> str:
        """What the submission is called: its name or, without one, its file's."""
        return self.name or self.filename

    @property
    def is_baseline(self) -> bool:
        return self.team_id == self.phase.baselines_team_id

    @property
    def is_image(self) -> bool:
        return self.phase.rules.containers is not None


class FinalEntry(Base):
    __tablename__ = "final_entries"

    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"), primary_key=True)
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), index=True)


class QuotaGrant(Base):
    """One submission beyond the daily and total quotas."""

    __tablename__ = "quota_grants"
    __table_args__ = (Index(None, "phase_id", "team_id"),)

    id: Mapped[Id]
    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"))
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"))
    submission_id: Mapped[str | None] = mapped_column(ForeignKey("submissions.id"))
    created_at: Mapped[CreatedAt]
