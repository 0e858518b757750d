"""A team's page for its members, and everyone's for organizers."""

from fastapi import APIRouter, Response
from starlette.datastructures import URL, QueryParams

from bratscore.contract.accounts import IssuedInvitation, Roles
from bratscore.domain.accounts import invitations, teams, users
from bratscore.domain.challenges.views import joined_titles, organized_slugs
from bratscore.web.forms import change
from bratscore.web.paging import table_pager
from bratscore.web.rendering import render
from bratscore.web.visit import CurrentVisit, Visit

router = APIRouter()


def _team(visit: Visit, issued: IssuedInvitation | None = None) -> Response:
    caller = visit.caller
    with visit.db.read() as session:
        team = teams.own_team(session, caller, QueryParams(URL(visit.page).query).get("id", ""))
        titles = joined_titles(session, caller, team.id) if team else {}
        # A team's open invitations are limited in number, so they need no pages.
        pending = invitations.list_invitations(session, caller, team_id=team.id) if team else []
    return render(visit, "team.html", titles=titles, team=team, invitations=pending, issued=issued)


def _people(visit: Visit, issued: IssuedInvitation | None = None) -> Response:
    caller = visit.caller
    caller.require_organizer()
    pagers = {each: table_pager(visit, each) for each in ("teams", "invitations", "users")}
    with visit.db.read() as session:
        managed = teams.list_teams(session, caller, pagers["teams"].page)
        pending = invitations.list_invitations(session, caller, pagers["invitations"].page)
        accounts = None
        if caller.site_organizer:
            accounts = pagers["users"].shown(
                users.list_users(session, caller, pagers["users"].page)
            )
        return render(
            visit,
            "organize/people.html",
            pagers=pagers,
            teams=pagers["teams"].shown(managed),
            team_names=teams.suggested_names(session, caller),
            users=accounts,
            invitations=pagers["invitations"].shown(pending),
            challenges=organized_slugs(session, caller),
            issued=issued,
        )


@router.get("/team")
def team_page(visit: CurrentVisit) -> Response:
    return _team(visit)


@router.get("/organize/people")
def people_page(visit: CurrentVisit) -> Response:
    return _people(visit)


@router.post("/team/invitations")
def invite_teammate(visit: CurrentVisit) -> Response:
    with change(visit, _team) as session:
        visit.caller.require_team()
        team = teams.own_team(session, visit.caller, visit.text("team_id"))
        challenge = visit.text("challenge") or None
        roles = Roles(email=visit.text("email"), team=team and team.name, challenge=challenge)
        issued = invitations.invite(
            session, visit.runtime.settings, visit.caller, roles, visit.base_url
        )
    return _team(visit, issued)


@router.post("/organize/invitations")
def invite(visit: CurrentVisit) -> Response:
    with change(visit, _people) as session:
        visit.caller.require_organizer()
        settings, roles = visit.runtime.settings, visit.parse(Roles)
        issued = invitations.invite(session, settings, visit.caller, roles, visit.base_url)
    return _people(visit, issued)


@router.post("/team/invitations/{invitation_id}/withdraw")
def withdraw_invitation(visit: CurrentVisit, invitation_id: str) -> Response:
    with visit.db.write() as session:
        invitations.withdraw(session, visit.caller, invitation_id)
    return visit.done("The invitation is withdrawn.")


@router.post("/teams/{team_id}/members/{user_id}/remove")
def remove_member(visit: CurrentVisit, team_id: str, user_id: str) -> Response:
    with visit.db.write() as session:
        teams.remove_member(
            session, visit.caller, team_id, user_id, visit.text("challenge") or None
        )
    left = user_id == visit.caller.user_id
    return visit.done("You have left the team." if left else "The member is removed.")


@router.post("/organize/users/{user_id}/remove-organizer")
def remove_organizer(visit: CurrentVisit, user_id: str) -> Response:
    with change(visit, _people) as session:
        users.remove_organizer(session, visit.caller, user_id, visit.text("challenge") or None)
    own = user_id == visit.caller.user_id
    return visit.redirect("/" if own else "/organize/people", "The role is removed.")


@router.post("/organize/users/{user_id}/revoke")
def revoke_access(visit: CurrentVisit, user_id: str) -> Response:
    with change(visit, _people) as session:
        users.revoke_access(session, visit.caller, user_id)
    return visit.redirect("/organize/people", "The user's roles and every way in have ended.")
