"""Who is in which team. A membership holds for one challenge or, in a series, for all of them."""

from sqlalchemy import ColumnElement, Select, and_, false, or_, select
from sqlalchemy.orm import InstrumentedAttribute, aliased

from bratscore.domain.access.caller import Caller
from bratscore.tables.accounts import Membership, User
from bratscore.tables.challenges import Challenge, Phase

# The lead comes first. Where nobody was named, or the lead has left, the longest member leads.
SENIORITY = (Membership.is_lead.desc(), Membership.created_at, Membership.user_id)


def is_member(challenge: Challenge, team_ids: Select[str] | list[str]) -> ColumnElement[bool]:
    """Whether a user is in one of the teams in this challenge, by the rule of `Caller.team_in`."""
    in_scope = select(Membership.user_id).where(Membership.scope == challenge.scope)
    members = in_scope.where(Membership.team_id.in_(team_ids))
    if challenge.enrolment != "all":
        return User.id.in_(members)
    user = aliased(User)
    placed = in_scope.where(Membership.user_id == user.id).exists()
    by_default = select(user.id).where(user.team_id.in_(team_ids), ~user.self_registered, ~placed)
    return User.id.in_(members.union(by_default))  # with OR, the database would read every user


def members_of(challenge: Challenge, team_id: str) -> Select[User]:
    """The team's members in this challenge, by address."""
    return select(User).where(is_member(challenge, [team_id])).order_by(User.email)


def visible_challenges(caller: Caller) -> Select[Challenge]:
    """The rule of `Caller.sees`, as a query."""
    if not caller.name:
        return select(Challenge).where(Challenge.public)
    if not caller.self_registered:
        return select(Challenge)
    own = Challenge.scope.in_(caller.teams) | Challenge.slug.in_(caller.challenges)
    return select(Challenge).where(
        Challenge.public | (Challenge.registration != "invitation") | own
    )


def is_own(
    caller: Caller, team_id: InstrumentedAttribute[str], phase_id: InstrumentedAttribute[str]
) -> ColumnElement[bool]:
    """An SQL condition: the row's team is the caller's team in the challenge of the row's phase."""
    phase, challenge = aliased(Phase), aliased(Challenge)
    phases = select(phase.id).join(challenge, challenge.slug == phase.challenge_slug)
    conditions = [
        and_(team_id == team.id, phase_id.in_(phases.where(challenge.scope == scope)))
        for scope, team in caller.teams.items()
    ]
    if caller.default_team:
        open_to_all = phases.where(
            challenge.enrolment == "all", challenge.scope.not_in(caller.teams)
        )
        conditions.append(and_(team_id == caller.default_team.id, phase_id.in_(open_to_all)))
    return or_(false(), *conditions)
