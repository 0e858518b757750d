"""Invites everyone in a CSV file: all of them or, if any row is refused, nobody."""

from pydantic import ValidationError
from sqlalchemy.orm import Session

from bratscore.contract.accounts import Roles
from bratscore.contract.joining import Invited
from bratscore.contract.problems import Conflict, Problem, TooLarge
from bratscore.contract.sizes import MAX_AT_ONCE
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import find_challenge
from bratscore.domain.accounts import memberships
from bratscore.domain.accounts.invitations import invite
from bratscore.domain.accounts.pending import open_invitations
from bratscore.domain.accounts.teams import find_team, name_key, team_named
from bratscore.domain.accounts.users import user_with_email
from bratscore.platform.settings import Settings
from bratscore.tables.accounts import Invitation
from bratscore.tables.challenges import Challenge
from scoring_core.findings import Code, Finding, Refused, Severity
from scoring_core.inputs.sources import memory_file
from scoring_core.inputs.tables import read_table

_FILE = "the table"
_EMAIL = ("email", "email address", "mail")
_TEAM = ("team", "team name")

BAD_ROW = Code(
    "invitation-row",
    Severity.ERROR,
    "A person in the table cannot be invited",
    "Correct or remove the row, and send the table again. Nobody has been invited.",
)


def read_invitations(content: bytes, slug: str) -> dict[int, Roles]:
    """The invitations that a CSV file asks for, by line number.

    Repeated rows, and columns other than `email` and `team`, are ignored. Raises `Refused` with
    every bad row.
    """
    table = read_table(memory_file(_FILE, content), (*_EMAIL, *_TEAM))
    email, team = table.require(*_EMAIL), table.require(*_TEAM)
    if len(table.rows) > MAX_AT_ONCE:
        raise TooLarge("too-large", f"A table invites at most {MAX_AT_ONCE:,} people. Split it.")
    wanted: dict[int, Roles] = {}
    teams: dict[str, str] = {}
    findings = []
    for line, cells in table.rows:
        try:
            roles = Roles(email=cells[email], team=cells[team], challenge=slug)
        except ValidationError:
            found = f"{cells[email]!r:.80} and {cells[team]!r:.80}"
            findings.append(_refusal(line, found, "an email address and a team's name"))
            continue
        key = name_key(roles.team or "")
        if roles.email not in teams:
            wanted[line], teams[roles.email] = roles, key
        elif teams[roles.email] != key:
            findings.append(_refusal(line, f"{roles.email} in a second team", "one team a person"))
    if findings:
        raise Refused(findings)
    return wanted


def _refusal(line: int, found: str, expected: str) -> Finding:
    return BAD_ROW.at(f"line {line}", found=found, expected=expected)


def invite_table(
    session: Session, settings: Settings, caller: Caller, slug: str, content: bytes, base_url: str
) -> Invited:
    """Invite everyone in a CSV file, creating and enrolling teams as needed.

    Sending the same table again invites nobody twice.
    """
    caller.require_organizer(slug)
    challenge = find_challenge(session, caller, slug)
    issued, passed_over, findings = [], [], []
    for line, roles in read_invitations(content, slug).items():
        try:
            if _is_settled(session, challenge, roles):
                passed_over.append(roles.email)
            else:
                issued.append(invite(session, settings, caller, roles, base_url))
                _require_places(session, challenge, roles)
        except Problem as problem:
            findings.append(_refusal(line, problem.detail.rstrip("."), "someone who can join"))
    if findings:
        raise Refused(findings)
    return Invited(invitations=issued, passed_over=passed_over)


def _require_places(session: Session, challenge: Challenge, roles: Roles) -> None:
    """Refuse more members and invitations than the team has places.

    Otherwise the last person to open their link would be the first to learn that the team is full.
    """
    if (limit := memberships.size_limit(session, challenge.scope)) is not None:
        team = find_team(session, roles.team or "")
        to_team = (Invitation.team_id == team.id, Invitation.challenge == challenge.slug)
        invited = {each.email for each in session.scalars(open_invitations().where(*to_team))}
        members = {
            each.user.email for each in memberships.roster(session, team.id, challenge.scope)
        }
        if len(invited | members) > limit:
            raise Conflict("team-full", f"more than {limit} people for {team.name}")


def _is_settled(session: Session, challenge: Challenge, roles: Roles) -> bool:
    """Whether the person is in that team already, or has an open invitation to it."""
    team, user = team_named(session, roles.team or ""), user_with_email(session, roles.email)
    if user and (team_id := memberships.team_id_of(session, user, challenge.scope)):
        if team is None or team.id != team_id:
            raise memberships.in_another_team(roles.email)
        return True
    same = (Invitation.email == roles.email, Invitation.challenge == challenge.slug)
    invitations = session.scalars(open_invitations().where(*same))
    return team is not None and any(each.team_id == team.id for each in invitations)
