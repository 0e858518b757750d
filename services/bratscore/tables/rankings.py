from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bratscore.platform.database.columns import Base, CreatedAt, Id
from bratscore.tables.challenges import Phase, PhaseVersion


class Ranking(Base):
    """A snapshot. Once it is ready nothing in it changes, except that it is published once."""

    __tablename__ = "rankings"

    id: Mapped[Id]
    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"), index=True)
    version_id: Mapped[str] = mapped_column(ForeignKey("phase_versions.id"))
    options: Mapped[dict[str, Any]]
    software_version: Mapped[str]
    entries: Mapped[list[Any]]  # RankedEntry, best first
    files: Mapped[list[Any]]
    created_by: Mapped[str]
    created_at: Mapped[CreatedAt]
    published_at: Mapped[datetime | None]
    progress: Mapped[dict[str, Any] | None]  # RankingProgress, until a job has made it ready
    error: Mapped[str | None]  # why the job failed
    change_count: Mapped[int | None]  # of the phase, just before the entries were chosen
    # These two are None for a ranking that 0.1.0 made.
    follows_rule: Mapped[bool | None]  # every team has the rank that the phase's rule gives it
    identical: Mapped[list[Any] | None]  # groups of teams whose predictions are the same
    identical_kept: Mapped[str | None]  # the reason for which it was published with them
    without_paper: Mapped[list[Any]] = mapped_column(default=list)  # the teams left out for that
    baselines: Mapped[list[Any]] = mapped_column(default=list)  # Baseline, as when it was published

    phase: Mapped[Phase] = relationship(lazy="joined")
    version: Mapped[PhaseVersion] = relationship(lazy="joined")


class Analysis(Base):
    """The analysis of a ranking's entries. Its report and its bundle are in the object store."""

    __tablename__ = "analyses"

    ranking_id: Mapped[str] = mapped_column(ForeignKey("rankings.id"), primary_key=True)
    progress: Mapped[dict[str, Any] | None]  # RankingProgress, until its job has ended
    error: Mapped[str | None]  # why the job failed
    teams: Mapped[int] = mapped_column(default=0)  # how many were analysed
    deleted: Mapped[list[Any]] = mapped_column(default=list)  # teams whose upload was gone
    suspects: Mapped[list[Any]] = mapped_column(default=list, deferred=True)  # SuspectLesion
