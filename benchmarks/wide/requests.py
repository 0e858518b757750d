"""The requests that stand in for those of the walks that are refused, or that find nothing to do.

They go to the challenge `open`, unless they name another. Their texts may hold the site's values.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import httpx
from sqlalchemy import select

from benchmarks.wide.site import Site
from bratscore.tables.challenges import Phase
from tests.support.pages import PASSWORD, Visitor
from tests.support.site import IMAGE_SHA256

Request = Callable[[], httpx.Response]


class Call(NamedTuple):
    person: str | None  # None is a guest
    names: Mapping[str, str] = {}  # in the route's path
    fields: Mapping[str, object] = {}  # of the query, the JSON body or the form
    # An untimed step before the request, which may return other arguments for it.
    first: Callable[[Site, httpx.Client], dict[str, Any]] | None = None


def _close_images_phase(site: Site, _: httpx.Client) -> dict[str, Any]:
    with site.service.runtime.database.write() as session:
        phase = session.scalars(select(Phase).filter_by(challenge_slug="walk", slug="images")).one()
        phase.definition = phase.definition | {"closes": "2001-01-01T00:00Z"}
    return {}


def _retitle(site: Site, _: httpx.Client) -> dict[str, Any]:
    application = site.values["application"]
    return {"json": application | {"definition": application["definition"] | {"title": "Anew"}}}


def _visit_provider(site: Site, visitor: httpx.Client) -> dict[str, Any]:
    site.values["provider"].will_sign_in(site.values["mate"].email)
    at_provider = httpx.get(visitor.get("/sign-in/oidc").headers["Location"])
    return {"params": httpx.URL(at_provider.headers["Location"]).params}


def _attach(name: str, site: Site, visitor: Any) -> dict[str, Any]:
    files = {"file": (name, (site.values["cases"] / name).read_bytes())}
    return {"files": files, "data": None, "headers": {"X-CSRF-Token": visitor.csrf()}}


_CHALLENGE, _SUBMISSION = "/challenges/{challenge}", "/submissions/{submission_id}"
_PHASE = _CHALLENGE + "/phases/{phase}"
_TEST, _IMAGES = ({"challenge": "walk", "phase": phase} for phase in ("test", "images"))
_FAIR, _RUN = {"submission_id": "{fair}"}, {"run_id": "{walk[run_id]}"}
_LEAD, _MATE, _TEAM = {"team": "{lead.team}"}, {"email": "{mate.email}"}, {"name": "{lead.team}"}
_PASSWORD, _REASON = {"password": PASSWORD}, {"reason": "Timing"}
_SIGN_UP, _RESET = {"secret": "{sign_up_secret}"}, {"secret": "{reset_secret}"}
_INVITATION, _RANKING = {"secret": "{invitation_secret}"}, {"ranking_id": "{ranking}"}
_ORGANIZER = {"user_id": "{walk_organizer_id}"}, {"challenge": "walk"}
_ZIP, _PDF = partial(_attach, "poor.zip"), partial(_attach, "paper.pdf")

_BOTH = {
    f"GET {_CHALLENGE}/archive.zip": Call("organizer"),
    f"GET {_CHALLENGE}/team": Call("lead"),
    f"POST {_CHALLENGE}/team": Call("stranger", fields={"name": "Strangers"}),
    f"POST {_CHALLENGE}/team/answers": Call(
        "lead", fields={"email": "{applicant.email}", "accept": True}
    ),
    f"POST {_PHASE}/final-runs": Call("organizer", _IMAGES, first=_close_images_phase),
    f"POST {_SUBMISSION}/cancel": Call("walker", {"submission_id": "{queued}"}),
    f"POST {_SUBMISSION}/retry": Call("organizer", {"submission_id": "{failed}"}),
    # The walks' rankings are older than the other teams, and so hold only one.
    "GET /rankings/{ranking_id}": Call("organizer", _RANKING),
    "GET /rankings/{ranking_id}/files/{file}": Call(
        "organizer", _RANKING | {"file": "report.html"}
    ),
    "GET /rankings/{ranking_id}/export.zip": Call("organizer", _RANKING),
    "POST /rankings/{ranking_id}/publish": Call(
        "organizer", _RANKING, {"keep_identical": "Copies"}
    ),
}
REST_CALLS = _BOTH | {
    "DELETE /me": Call("stranger", fields={"email": "{stranger.email}"}),
    "POST /sign-up/confirm": Call(None, fields=_SIGN_UP | _PASSWORD),
    "POST /password-reset/confirm": Call(None, fields=_RESET | _PASSWORD),
    "POST /invitations/accept": Call(None, fields=_INVITATION | _PASSWORD),
    "DELETE /users/{user_id}/organizer": Call("organizer", *_ORGANIZER),
    "GET /teams": Call("organizer"),
    f"POST {_CHALLENGE}/terms/acceptances": Call("returning", fields={"version": 1}),
    f"POST {_CHALLENGE}/storage/prune": Call(
        "organizer", fields={"statuses": ["scored", "failed"], "dry_run": False}
    ),
    f"POST {_CHALLENGE}/storage/erase": Call(
        "organizer", fields=_LEAD | _REASON | {"dry_run": False}
    ),
    "POST /challenges": Call("organizer", first=_retitle),
    f"PUT {_CHALLENGE}/team/lead": Call("lead", fields=_MATE),
    f"PUT {_CHALLENGE}/join-request": Call("stranger", fields=_TEAM),
    f"DELETE {_CHALLENGE}/join-request": Call("applicant"),
    f"GET {_PHASE}/manifest": Call("lead"),
    # The walk's phase ranks only the one team that has sent a paper.
    f"GET {_PHASE}/leaderboard": Call("lead"),
    f"GET {_PHASE}/leaderboard.csv": Call("lead"),
    f"POST {_PHASE}/rankings": Call("organizer", fields={"bootstraps": 20}),
    f"DELETE {_SUBMISSION}/file": Call("lead", _FAIR),
}
PAGE_CALLS = _BOTH | {
    "GET /team": Call("lead"),
    f"GET {_CHALLENGE}/images/{{sha256}}": Call("lead", {"sha256": IMAGE_SHA256}),
    "GET /series/{series}/images/{sha256}": Call(
        "lead", {"series": "opens", "sha256": IMAGE_SHA256}
    ),
    f"GET {_PHASE}/papers/{{team_id}}/paper.pdf": Call(
        "organizer", _TEST | {"team_id": "{walk[team_id]}"}
    ),
    "GET /runs/{run_id}/log": Call("organizer", _RUN),
    "GET /runs/{run_id}/output.zip": Call("organizer", _RUN),
    "GET /sign-in/oidc/callback": Call(None, first=_visit_provider),
    "GET /sign-in/oidc/confirm/{secret}": Call(None, {"secret": "{provider_secret}"}),
    "GET /sign-up/confirm/{secret}": Call(None, _SIGN_UP),
    "GET /password-reset/confirm/{secret}": Call(None, _RESET),
    "POST /sign-up/confirm/{secret}": Call(None, _SIGN_UP, _PASSWORD),
    "POST /password-reset/confirm/{secret}": Call(None, _RESET, _PASSWORD),
    "POST /invitations/{secret}": Call(None, _INVITATION, _PASSWORD),
    "POST /sign-in": Call(None, fields={"email": "{returning.email}"} | _PASSWORD),
    "POST /sign-in/token": Call(None, fields={"token": "{lead.token}"}),
    "POST /account/delete": Call("stranger", fields={"email": "{stranger.email}"}),
    "POST /organize/users/{user_id}/remove-organizer": Call("organizer", *_ORGANIZER),
    "POST /organize/storage/{challenge}/prune": Call(
        "organizer", fields={"statuses": "scored failed", "confirmed": "yes"}
    ),
    "POST /organize/storage/{challenge}/erase": Call(
        "organizer", fields=_LEAD | _REASON | {"confirmed": "yes"}
    ),
    f"POST {_CHALLENGE}/team/lead": Call("lead", fields=_MATE),
    f"POST {_CHALLENGE}/join-request": Call("stranger", fields=_TEAM),
    f"POST {_CHALLENGE}/join-request/withdraw": Call("applicant"),
    f"POST {_CHALLENGE}/terms": Call("returning", fields={"version": 1}),
    f"POST {_CHALLENGE}/decisions": Call(
        "organizer", fields={"teams": "{lead.team}", "status": "disqualified"} | _REASON
    ),
    f"POST {_CHALLENGE}/invitations": Call(
        "organizer", fields={"table": "email,team\nlisted@example.org,Listed"}
    ),
    f"POST {_PHASE}/submissions": Call("lead", first=_ZIP),
    f"POST {_PHASE}/baselines": Call("organizer", first=_ZIP),
    f"POST {_PHASE}/paper.pdf": Call("walker", _TEST, first=_PDF),
    f"POST {_PHASE}/paper": Call("walker", _TEST, {"url": "https://example.org/paper"}),
    f"POST {_PHASE}/images": Call(
        "walker", _IMAGES, {"reference": f"r.invalid/entry@sha256:{IMAGE_SHA256}"}
    ),
    f"POST {_SUBMISSION}/final": Call("lead", _FAIR),
    f"POST {_SUBMISSION}/delete-file": Call("lead", _FAIR),
}


def rest_call(site: Site, route: str) -> Request:
    call = REST_CALLS[route]
    client = site.values[call.person] if call.person else site.service.anonymous
    return _prepare(site, route, call, client, "json", {})


def page_call(site: Site, route: str) -> Request:
    call = PAGE_CALLS[route]
    visitor = Visitor(site.service.url, call.person and site.values[call.person].token)
    csrf = {} if route.startswith("GET") else {"csrf": visitor.csrf()}
    return _prepare(site, route, call, visitor, "data", csrf)


def _prepare(
    site: Site, route: str, call: Call, client: httpx.Client, body: str, csrf: dict[str, str]
) -> Request:
    def filled(texts: Mapping[str, object]) -> dict[str, object]:
        values = site.values
        return {k: v.format(**values) if isinstance(v, str) else v for k, v in texts.items()}

    method, template = route.split()
    path = template.format(**{"challenge": "open", "phase": "validation"} | filled(call.names))
    place = "params" if method in ("GET", "DELETE") else body
    arguments: dict[str, Any] = {place: filled(call.fields) | csrf}
    arguments |= call.first(site, client) if call.first else {}
    return partial(client.request, method, path, **arguments)
