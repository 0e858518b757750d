from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bratscore.contract.challenge_file import EntryRule, Feedback, PhaseDefinition, Quota
from bratscore.platform.database.columns import Base, CreatedAt, Id
from bratscore.tables.accounts import Team

# Every submission can tell its team a little about the labels, so guarded phases allow few.
_GUARDED_PER_DAY, _GUARDED_TOTAL = 2, 20


class Challenge(Base):
    __tablename__ = "challenges"

    slug: Mapped[str] = mapped_column(primary_key=True)
    title: Mapped[str]
    description: Mapped[str]
    enrolment: Mapped[str]
    registration: Mapped[str] = mapped_column(default="invitation")
    team_size: Mapped[int | None]
    terms_version: Mapped[int | None]  # None if it has no terms
    # What its memberships belong to: its slug, or "series:" and the name of its series.
    scope: Mapped[str] = mapped_column(default="")
    public: Mapped[bool]
    series: Mapped[str | None] = mapped_column(index=True)  # the slug of a `Series`
    created_at: Mapped[CreatedAt]

    phases: Mapped[list["Phase"]] = relationship(
        back_populates="challenge", order_by="Phase.position"
    )


class Phase(Base):
    __tablename__ = "phases"
    __table_args__ = (UniqueConstraint("challenge_slug", "slug"),)

    id: Mapped[Id]
    challenge_slug: Mapped[str] = mapped_column(ForeignKey("challenges.slug"))
    slug: Mapped[str]
    position: Mapped[int]
    definition: Mapped[dict[str, Any]]
    # Stored files by the key of the challenge file that named them, such as "inputs".
    folders: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    latest_version: Mapped[int] = mapped_column(default=0)  # what new submissions are scored under
    live_version: Mapped[int] = mapped_column(default=0)  # what the board shows
    published_version: Mapped[int | None]  # that of the last published ranking
    takes_table: Mapped[bool] = mapped_column(default=False)  # a row a subject, and no volumes

    challenge: Mapped[Challenge] = relationship(back_populates="phases", lazy="joined")

    @cached_property
    def rules(self) -> PhaseDefinition:
        return PhaseDefinition.model_validate(self.definition)

    @property
    def is_test(self) -> bool:
        return self.rules.kind == "test"

    @property
    def baselines_team_id(self) -> str:
        """The team whose submissions are this phase's baselines has the phase's own id."""
        return self.id

    @property
    def feedback(self) -> Feedback:
        """How much of a result its team sees. A table's exact scores would give its labels away."""
        return self.rules.feedback or ("guarded" if self.takes_table else "cases")

    @property
    def is_guarded(self) -> bool:
        """Whether teams see the Ladder's scores. A test phase shows none while it is open."""
        return self.feedback == "guarded" and not self.is_test

    @property
    def entry(self) -> EntryRule:
        """Which submission stands for a team. In a test phase a team can always pick."""
        if self.is_test:
            return "picked"
        return self.rules.entry or ("best" if self.is_guarded else "latest")

    @property
    def quota(self) -> Quota:
        """The limits in force: those of the challenge file, and the defaults for the others."""
        stated = self.rules.quota
        if not self.is_guarded:
            return stated
        per_day, total = stated.per_day or _GUARDED_PER_DAY, stated.total or _GUARDED_TOTAL
        return stated.model_copy(update={"per_day": per_day, "total": total})


class PhaseVersion(Base):
    """Everything that decides a phase's numbers. Never changed once written."""

    __tablename__ = "phase_versions"
    __table_args__ = (UniqueConstraint("phase_id", "number"),)

    id: Mapped[Id]
    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"))
    number: Mapped[int]
    scheme_name: Mapped[str]
    missing: Mapped[str]
    ranked: Mapped[list[Any]]  # Column
    ranking: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the choices that the rule names
    variants: Mapped[list[Any]]
    case_count: Mapped[int]
    excluded: Mapped[dict[str, Any]]  # case id to reason
    scheme: Mapped[dict[str, Any]] = mapped_column(deferred=True, deferred_group="scoring")
    cases: Mapped[list[Any]] = mapped_column(deferred=True, deferred_group="scoring")  # StoredCase
    retired: Mapped[list[Any]] = mapped_column(deferred=True, deferred_group="scoring")  # case ids
    reason: Mapped[str]
    created_at: Mapped[CreatedAt]


class Enrolment(Base):
    __tablename__ = "enrolments"
    __table_args__ = (Index(None, "challenge_slug", "status"), Index(None, "team_id"))

    challenge_slug: Mapped[str] = mapped_column(ForeignKey("challenges.slug"), primary_key=True)
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    status: Mapped[str]
    reason: Mapped[str] = mapped_column(default="")
    changed_at: Mapped[datetime]

    team: Mapped[Team] = relationship(lazy="joined")
