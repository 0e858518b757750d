"""Invitations: the only way to an account, apart from a token that a site organizer issues."""

from datetime import timedelta

from sqlalchemy import Select, func, or_, select
from sqlalchemy.orm import Session, joinedload

from bratscore.accounts.caller import Caller
from bratscore.accounts.models import Invitation, User
from bratscore.accounts.schemas import Acceptance, InvitationView, IssuedInvitation, Roles
from bratscore.accounts.teams import ensure_team, manages
from bratscore.accounts.tokens import hash_secret, new_secret, revoke_all
from bratscore.accounts.users import add_roles, ensure_user, passwords, user_with_email, vouch_for
from bratscore.audit.log import record
from bratscore.challenges.access import find_challenge
from bratscore.database.columns import utcnow
from bratscore.problems import Conflict, Forbidden, NotFound

LIFETIME = timedelta(days=14)
MAX_OPEN_PER_TEAM = 50


def _open() -> Select[Invitation]:
    return select(Invitation).where(
        Invitation.accepted_at.is_(None), Invitation.expires_at > utcnow()
    )


def invite(session: Session, caller: Caller, roles: Roles, base_url: str) -> IssuedInvitation:
    """A site organizer's invitation without a role lets an existing user set a new password."""
    caller.require_signed_in()
    if roles.site_organizer or not (roles.team or roles.organizer_of):
        caller.require_site_organizer()
    if roles.organizer_of:
        caller.require_organizer(roles.organizer_of)
        find_challenge(session, caller, roles.organizer_of)
    team = ensure_team(session, caller, roles.team) if roles.team else None
    if team is not None:
        if not manages(caller, team):
            raise Forbidden("not-your-team", "Only the team or a site organizer may invite to it.")
        pending = _open().where(Invitation.team_id == team.id).subquery()
        if (session.scalar(select(func.count()).select_from(pending)) or 0) >= MAX_OPEN_PER_TEAM:
            raise Conflict("too-many-invitations", "The team has too many open invitations.")
    secret = new_secret()
    invitation = Invitation(
        secret_sha256=hash_secret(secret),
        email=roles.email,
        team=team,
        organizer_of=roles.organizer_of,
        site_organizer=roles.site_organizer,
        vouched=caller.site_organizer,
        invited_by=caller.name,
        expires_at=utcnow() + LIFETIME,
    )
    session.add(invitation)
    session.flush()
    details = roles.model_dump(exclude_defaults=True)
    record(session, caller, "invitation.created", roles.organizer_of, **details)
    link = f"{base_url.rstrip('/')}/invitations/{secret}"
    return IssuedInvitation(**dict(invitation_view(invitation)), secret=secret, link=link)


def find_invitation(session: Session, secret: str) -> Invitation:
    query = _open().where(Invitation.secret_sha256 == hash_secret(secret))
    invitation = session.scalar(query.with_for_update())
    if invitation is None:
        raise NotFound("invitation; it may have expired or been used")
    return invitation


def accept(session: Session, caller: Caller, acceptance: Acceptance) -> User:
    """The inviter sees the link, so only a site organizer's opens an account that exists."""
    invitation = find_invitation(session, acceptance.secret)
    user = user_with_email(session, invitation.email)
    if user is not None and not invitation.vouched and caller.user_id != user.id:
        raise Forbidden("sign-in-first", f"Sign in as {invitation.email} to accept this.")
    user = user or ensure_user(session, invitation.email)
    if invitation.vouched:
        vouch_for(session, user)
    add_roles(user, invitation.team, invitation.organizer_of, invitation.site_organizer)
    if acceptance.password:
        user.password_hash = passwords.hash(acceptance.password)
        revoke_all(session, user, "session")
    invitation.accepted_at = utcnow()
    accepter = Caller(name=user.email)
    record(session, accepter, "invitation.accepted", invitation.organizer_of, id=invitation.id)
    return user


def _visible(caller: Caller) -> Select[Invitation]:
    caller.require_signed_in()
    if caller.site_organizer:
        return _open()
    to_own_team = Invitation.team_id.is_not(None) & (Invitation.team_id == caller.team_id)
    return _open().where(or_(Invitation.invited_by == caller.name, to_own_team))


def list_invitations(session: Session, caller: Caller) -> list[InvitationView]:
    query = _visible(caller).options(joinedload(Invitation.team)).order_by(Invitation.created_at)
    return [invitation_view(each) for each in session.scalars(query)]


def withdraw(session: Session, caller: Caller, invitation_id: str) -> None:
    invitation = session.scalar(_visible(caller).where(Invitation.id == invitation_id))
    if invitation is None:
        raise NotFound("invitation")
    invitation.expires_at = utcnow()
    record(session, caller, "invitation.withdrawn", invitation.organizer_of, email=invitation.email)


def invitation_view(invitation: Invitation) -> InvitationView:
    return InvitationView(
        id=invitation.id,
        email=invitation.email,
        team=invitation.team.name if invitation.team else None,
        organizer_of=invitation.organizer_of,
        site_organizer=invitation.site_organizer,
        invited_by=invitation.invited_by,
        expires_at=invitation.expires_at,
    )
