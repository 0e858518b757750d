from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from bratscore.platform.database.columns import Base, CreatedAt, Id, Serial


class Team(Base):
    __tablename__ = "teams"

    id: Mapped[Id]
    name: Mapped[str]
    name_key: Mapped[str] = mapped_column(unique=True)  # folded, so that no two names look alike
    created_by: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[CreatedAt]
    # The challenge for which a participant created it.
    registered_in: Mapped[str | None] = mapped_column(index=True)

    default_members: Mapped[list["User"]] = relationship(back_populates="team")
    memberships: Mapped[list["Membership"]] = relationship(viewonly=True)


class User(Base):
    """A person's account. Their team in each challenge is a `Membership`."""

    __tablename__ = "users"

    id: Mapped[Id]
    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")
    affiliation: Mapped[str] = mapped_column(default="")
    # The default team is the first that they joined and have not left. It is their team wherever
    # `enrolment: all` lets teams take part without any record.
    team_id: Mapped[str | None] = mapped_column(ForeignKey("teams.id"), index=True)
    # No site organizer brought them in, so they reach only the challenges that let them.
    self_registered: Mapped[bool] = mapped_column(default=False)
    # Neither mail nor a sign-in provider opens the account, until a site organizer does.
    locked: Mapped[bool] = mapped_column(default=False)
    site_organizer: Mapped[bool] = mapped_column(default=False)
    # False while only a teammate or a challenge's organizer says that the address is this person's.
    vouched: Mapped[bool] = mapped_column(default=False)
    password_hash: Mapped[str | None]
    oidc_subject: Mapped[str | None] = mapped_column(unique=True)
    created_at: Mapped[CreatedAt]

    team: Mapped[Team | None] = relationship(back_populates="default_members", lazy="joined")
    organizes: Mapped[list["Organizer"]] = relationship(cascade="all, delete-orphan")
    memberships: Mapped[list["Membership"]] = relationship(
        back_populates="user", order_by="Membership.created_at"
    )


class Membership(Base):
    """The key keeps a person to one team in a challenge, so that nobody draws on two quotas."""

    __tablename__ = "memberships"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)
    scope: Mapped[str] = mapped_column(primary_key=True)  # as `Challenge.scope`
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), index=True)
    is_lead: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[CreatedAt]

    user: Mapped[User] = relationship(back_populates="memberships", lazy="joined")
    team: Mapped[Team] = relationship(lazy="joined")


class Organizer(Base):
    __tablename__ = "organizers"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)
    challenge: Mapped[str] = mapped_column(ForeignKey("challenges.slug"), primary_key=True)


class FormerOrganizer(Base):
    """Someone who may know a challenge's references although their role has ended."""

    __tablename__ = "former_organizers"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)
    challenge: Mapped[str] = mapped_column(ForeignKey("challenges.slug"), primary_key=True)


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[Id]
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)
    secret_sha256: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]  # "api" or "session"
    name: Mapped[str]  # of a session: the id of the API token that opened it, or empty
    created_at: Mapped[CreatedAt]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined")


class Invitation(Base):
    __tablename__ = "invitations"

    id: Mapped[Id]
    secret_sha256: Mapped[str] = mapped_column(unique=True)
    email: Mapped[str] = mapped_column(index=True)
    team_id: Mapped[str | None] = mapped_column(ForeignKey("teams.id"), index=True)
    challenge: Mapped[str | None]  # where they join the team; with None, wherever it takes part
    organizer_of: Mapped[str | None] = mapped_column(ForeignKey("challenges.slug"))
    site_organizer: Mapped[bool]
    vouched: Mapped[bool]  # made by a site organizer
    invited_by: Mapped[str]
    created_at: Mapped[CreatedAt]
    expires_at: Mapped[datetime]
    accepted_at: Mapped[datetime | None]

    team: Mapped[Team | None] = relationship()


class AddressProof(Base):
    """A link that was mailed to an address, and has not been used."""

    __tablename__ = "address_proofs"

    secret_sha256: Mapped[str] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(index=True)
    purpose: Mapped[str]
    details: Mapped[dict[str, Any]]
    expires_at: Mapped[datetime]


class SignInAttempt(Base):
    __tablename__ = "sign_in_attempts"

    id: Mapped[Serial]
    key: Mapped[str] = mapped_column(index=True)  # what is throttled: an account or an address
    at: Mapped[CreatedAt]
