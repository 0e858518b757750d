from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bratscore.platform.database.columns import Base, Id
from bratscore.tables.submissions import Submission


class LeaderboardRow(Base):
    __tablename__ = "leaderboard_rows"
    __table_args__ = (UniqueConstraint("version_id", "submission_id"),)

    evaluation_id: Mapped[str] = mapped_column(ForeignKey("evaluations.id"), primary_key=True)
    version_id: Mapped[str] = mapped_column(ForeignKey("phase_versions.id"))
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"))
    means: Mapped[dict[str, Any]]  # of the ranked columns, as `encode_cells` writes them
    cases_scored: Mapped[int]
    cases_missing: Mapped[int]
    missing_policy: Mapped[str]
    # A packed `RankedValues`. A result from 0.1.0 gets it when it is first placed.
    ranked_values: Mapped[bytes | None] = mapped_column(deferred=True)

    submission: Mapped[Submission] = relationship()


class StoredBoard(Base):
    """A phase's live board as it was last built."""

    __tablename__ = "boards"

    phase_id: Mapped[str] = mapped_column(
        ForeignKey("phases.id", ondelete="CASCADE"), primary_key=True
    )
    build_id: Mapped[str]  # new for each build
    version: Mapped[int]
    is_large: Mapped[bool]  # so a job builds it, and no request
    changes_included: Mapped[int] = mapped_column(server_default="0")  # by all builds so far
    job_queued_at: Mapped[datetime | None]
    content: Mapped[bytes]  # a `Board` as JSON, whose hash is the board's revision


class BoardChange(Base):
    """A change that the phase's stored board does not include yet."""

    __tablename__ = "board_changes"

    id: Mapped[Id]
    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id", ondelete="CASCADE"), index=True)
