"""Signing up, a person's place in a challenge, the terms, and the organizers' lists of people."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from bratscore.contract.accounts import Email, IssuedInvitation, Profile, TeamName
from bratscore.contract.base import Request, View
from bratscore.contract.challenge_file import Registration, Slug
from bratscore.contract.challenges import EnrolmentStatus, Verdict
from bratscore.contract.sizes import MAX_AT_ONCE


class Address(Request):
    email: Email


class SignUp(Address, Profile):
    challenge: Slug | None = Field(default=None, description="The one that you mean to join.")


class Answer(Address):
    """To a request to join."""

    accept: bool


class Decisions(Verdict):
    teams: Annotated[list[TeamName], Field(min_length=1, max_length=MAX_AT_ONCE)]


class TermsVersion(Request):
    version: Annotated[int, Field(ge=1, le=10**9, description="The version that you have read.")]


class Person(View):
    id: str
    email: str
    name: str
    affiliation: str


class Standing(View):
    """Where the caller stands in one challenge."""

    challenge: str
    registration: Registration
    team_size: int | None = Field(description="The most members that a team may have.")
    team: str | None
    team_id: str | None
    enrolment: EnrolmentStatus | None
    reason: str
    lead: str | None = Field(description="The address of the team's lead.")
    members: list[Person]
    requests: list[Person] = Field(description="Who asks to join. Only the lead sees them.")
    asked_to_join: str | None = Field(description="The team whose answer you are waiting for.")
    terms_version: int | None
    terms_accepted: bool


class TermsView(View):
    challenge: str
    version: int
    text: str = Field(description="Markdown.")
    sha256: str
    created_at: datetime
    accepted_at: datetime | None = Field(description="When you accepted this version.")


class AcceptanceView(View):
    email: str
    name: str
    affiliation: str
    address_proved: bool
    version: int
    sha256: str
    accepted_at: datetime


class RosterRow(View):
    team: str
    enrolment: EnrolmentStatus
    email: str
    name: str
    affiliation: str
    lead: bool
    address_proved: bool
    joined_at: datetime
    terms_version: int | None = Field(description="The newest version that they have accepted.")


class Invited(View):
    invitations: list[IssuedInvitation]
    passed_over: list[str] = Field(description="Those who are in their team, or invited to it.")
