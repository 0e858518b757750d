"""Who may call each page's route, and that none changes anything without the CSRF token."""

import io
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from bratscore.web.site import PAGES
from scoring_core.presentation.formats import number
from tests.support.analyses import store_analysis
from tests.support.pages import Visitor, text_of
from tests.support.service import phase_path, zipped
from tests.support.site import IMAGE_SHA256, site_keys, site_names
from tests.support.tasks import DATA

P, S, R = (
    "/challenges/{challenge}/phases/{phase}",
    "/submissions/{submission_id}",
    "/rankings/{ranking_id}",
)
CASE = "BraTS-SYN-00001-000"

EVERYONE = {"guest", "member", "rival", "other organizer", "organizer", "site organizer"}
USERS = EVERYONE - {"guest"}
TEAMS = {"member", "rival"}
ITS_ORGANIZERS = {"organizer", "site organizer"}
ORGANIZERS = ITS_ORGANIZERS | {"other organizer"}
OWNERS = ITS_ORGANIZERS | {"member"}

# The challenge is private and by invitation, and its ranking a preview.
ALLOWED = {
    "GET /docs": EVERYONE,
    "GET /sign-in": EVERYONE,
    "GET /invitations/{secret}": EVERYONE,
    "GET /password-reset": EVERYONE,
    "GET /sign-up": set(),
    "GET /account": USERS,
    "GET /account/export.json": USERS,
    "GET /challenges/{challenge}/team": USERS,
    "GET /challenges/{challenge}/terms": USERS,
    "GET /challenges/{challenge}/roster": ITS_ORGANIZERS,
    "GET /challenges/{challenge}/roster.csv": ITS_ORGANIZERS,
    "GET /challenges/{challenge}/terms/acceptances.csv": ITS_ORGANIZERS,
    "GET /team": USERS,
    "GET /submissions": USERS,
    "GET /challenges/{challenge}": USERS,
    "GET /challenges/{challenge}/pages/{page}": USERS,
    "GET /challenges/{challenge}/images/{sha256}": USERS,
    "GET /challenges/{challenge}/announcements": USERS,
    "POST /challenges/{challenge}/announcements": ITS_ORGANIZERS,
    "POST /challenges/{challenge}/announcements/{announcement_id}/withdraw": ITS_ORGANIZERS,
    "GET /challenges/{challenge}/datasets": USERS,
    "GET /challenges/{challenge}/datasets/{dataset}": TEAMS | ITS_ORGANIZERS,
    "GET /challenges/{challenge}/datasets/{dataset}/files/{sha256}": TEAMS | ITS_ORGANIZERS,
    "GET /challenges/{challenge}/downloads": ITS_ORGANIZERS,
    "GET /challenges/{challenge}/downloads.csv": ITS_ORGANIZERS,
    "GET /challenges/{challenge}/archive.zip": ITS_ORGANIZERS,
    "GET /series/{series}": USERS,
    "GET /series/{series}/images/{sha256}": USERS,
    f"GET {P}": USERS,
    f"GET {P}/leaderboard": USERS,
    f"GET {P}/leaderboard.csv": USERS,
    f"GET {P}/submissions": USERS,
    f"GET {P}/submissions.csv": USERS,
    f"GET {P}/inputs": USERS,
    f"GET {P}/inputs/{{sha256}}": TEAMS | ITS_ORGANIZERS,
    f"GET {P}/progress": OWNERS,
    "GET /comparison": OWNERS,
    "GET /comparison.csv": OWNERS,
    f"GET {S}": OWNERS,
    f"GET {S}/cases.csv": OWNERS,
    f"GET {S}/file": OWNERS,
    f"GET {S}/viewer": ITS_ORGANIZERS,
    f"GET {S}/slice.png": ITS_ORGANIZERS,
    f"GET {P}/papers": USERS,
    f"GET {P}/manage": ITS_ORGANIZERS,
    f"GET {P}/teams": ITS_ORGANIZERS,
    f"GET {R}": ITS_ORGANIZERS,
    f"GET {R}/files/{{file}}": ITS_ORGANIZERS,
    f"GET {R}/export.zip": ITS_ORGANIZERS,
    f"GET {R}/analysis": ITS_ORGANIZERS,
    f"GET {R}/analysis/report.html": ITS_ORGANIZERS,
    f"GET {R}/analysis.zip": ITS_ORGANIZERS,
    f"POST {R}/analysis": ITS_ORGANIZERS,
    "GET /organize": ORGANIZERS,
    "GET /organize/people": ORGANIZERS,
    "GET /organize/audit": ORGANIZERS,
    "GET /organize/storage": ORGANIZERS,
    "GET /organize/storage/{challenge}": ITS_ORGANIZERS,
    "POST /organize/storage/{challenge}/prune": ITS_ORGANIZERS,
    "POST /organize/storage/{challenge}/erase": ITS_ORGANIZERS,
    f"POST {S}/delete-file": OWNERS,
    "POST /account/password": USERS,
    "POST /account/tokens": USERS,
    "POST /account/profile": USERS,
    "POST /account/delete": USERS,
    "POST /sign-up": set(),
    "POST /challenges/{challenge}/team": set(),
    "POST /challenges/{challenge}/team/profile": USERS,
    "POST /challenges/{challenge}/team/lead": set(),
    "POST /challenges/{challenge}/team/answers": set(),
    "POST /challenges/{challenge}/join-request": set(),
    "POST /challenges/{challenge}/join-request/withdraw": USERS,
    "POST /challenges/{challenge}/terms": USERS,
    "POST /challenges/{challenge}/decisions": ITS_ORGANIZERS,
    "POST /challenges/{challenge}/invitations": ITS_ORGANIZERS,
    "POST /account/sign-out-everywhere": USERS,
    "POST /account/tokens/{token_id}/revoke": {"member", "site organizer"},
    "POST /challenges/{challenge}/enrolment": TEAMS,
    "POST /team/invitations": TEAMS,
    "POST /team/invitations/{invitation_id}/withdraw": {"member", "site organizer"},
    "POST /teams/{team_id}/members/{user_id}/remove": {"member", "site organizer"},
    f"POST {P}/submissions": TEAMS,
    f"POST {P}/images": TEAMS,
    f"POST {S}/cancel": OWNERS,
    f"POST {S}/final": {"member"},
    f"POST {S}/retry": ITS_ORGANIZERS,
    f"POST {P}/rankings": ITS_ORGANIZERS,
    f"POST {P}/baselines": ITS_ORGANIZERS,
    f"POST {P}/paper": TEAMS,
    f"POST {P}/paper.pdf": TEAMS,
    f"POST {P}/versions": ITS_ORGANIZERS,
    f"POST {P}/enrolments": ITS_ORGANIZERS,
    f"POST {P}/grants": ITS_ORGANIZERS,
    f"POST {P}/final-runs": ITS_ORGANIZERS,
    f"POST {R}/publish": ITS_ORGANIZERS,
    "POST /organize/invitations": ORGANIZERS,
    "POST /organize/users/{user_id}/remove-organizer": {"site organizer"},
    "POST /organize/users/{user_id}/revoke": {"site organizer"},
}
TESTED_ELSEWHERE = {
    "GET /",
    "GET /sign-in/oidc",
    "GET /sign-in/oidc/callback",
    "GET /sign-in/oidc/confirm/{secret}",
    "POST /sign-in/oidc/address",
    f"GET {P}/papers/{{team_id}}/paper.pdf",
    "GET /runs/{run_id}/log",
    "GET /runs/{run_id}/output.zip",
    "POST /sign-in",
    "POST /sign-in/token",
    "POST /sign-out",
    "POST /password-reset",
    "GET /sign-up/confirm/{secret}",
    "POST /sign-up/confirm/{secret}",
    "GET /password-reset/confirm/{secret}",
    "POST /password-reset/confirm/{secret}",
    "POST /invitations/{secret}",
}
ROUTES = sorted(
    f"{method} {route.path}"
    for module in PAGES
    for route in module.router.routes
    for method in route.methods
)
# Valid, so that only a lack of rights can refuse it.
FORM = {
    "email": "valid@example.org",
    "new_password": "a valid long password",
    "name": "A name",
    "affiliation": "A lab",
    "accept": "true",
    "teams": "A team",
    "reason": "A reason",
    "reference": "registry.example.org/entry",
    "status": "approved",
    "bootstraps": "20",
    "title": "News",
    "text": "Text",
}


@pytest.fixture(scope="module")
def world(site, cases):
    return make_world(site, cases)


def make_world(site, cases):
    keys = site_keys(site.folder, "pages", cases.folder / "poor") | {"terms": "Cite us."}
    challenge = site.challenge(
        cases.references, phase={"inputs": str(cases.folder / "poor")}, **keys
    )
    users = {
        "member": site.team(),
        "rival": site.team(),
        "organizer": site.user(organizer_of=challenge),
        "other organizer": site.user(organizer_of=site.challenge(cases.references)),
        "site organizer": site.organizer,
    }
    for role in TEAMS:
        users[role].ok("POST", f"/challenges/{challenge}/terms/acceptances", json={"version": 1})
    member, phase = users["member"], phase_path(challenge)
    invitation = member.ok("POST", "/invitations", json={"email": "a@b.org", "team": member.team})
    names = {
        **site_names(site.organizer, challenge, "pages"),
        "challenge": challenge,
        "phase": "validation",
        "submission_id": member.submit(challenge, cases.good)["id"],
        "ranking_id": site.organizer.ok("POST", f"{phase}/rankings", json={"bootstraps": 20})["id"],
        "file": "report.html",
        "sha256": member.ok("GET", f"{phase}/inputs")[0]["sha256"],
        "secret": invitation["secret"],
        "invitation_id": invitation["id"],
        "token_id": member.ok("GET", "/tokens")[0]["id"],
        "team_id": member.ok("GET", "/teams")[0]["id"],
        "user_id": member.ok("GET", "/me")["id"],
    }
    store_analysis(site, names["ranking_id"])
    visitors = {role: Visitor(site.url, user.token) for role, user in users.items()}
    visitors["guest"] = Visitor(site.url)
    query = {"case": CASE, "region": "wt", "plane": "axial", "index": 0, "team": member.team}
    query |= dict.fromkeys("ab", names["submission_id"])
    return SimpleNamespace(names=names, visitors=visitors, team=member.team, query=query)


def is_refused(reply):
    to_sign_in = reply.headers.get("location", "").startswith("/sign-in")
    return to_sign_in or reply.status_code in (401, 403, 404)


def test_every_route_is_listed():
    assert sorted([*ALLOWED, *TESTED_ELSEWHERE]) == ROUTES


@pytest.mark.parametrize("route", [each for each in ALLOWED if each.startswith("GET")])
def test_who_may_read(world, route):
    names = world.names | ({"sha256": IMAGE_SHA256} if "/images/" in route else {})
    address = route[4:].format(**names)
    replies = {role: each.get(address, params=world.query) for role, each in world.visitors.items()}
    assert {role for role, reply in replies.items() if not is_refused(reply)} == ALLOWED[route]
    for reply in replies.values():
        assert reply.status_code < 500
        assert reply.headers["cache-control"] == "no-store"
        if reply.headers.get("content-type", "").startswith("text/html"):
            assert "default-src 'none'" in reply.headers["content-security-policy"]


@pytest.mark.parametrize("route", [each for each in ALLOWED if each.startswith("POST")])
def test_who_may_not_write(site, world, route):
    before = site.organizer.ok("GET", "/audit", params={"limit": 1})
    for role in sorted(EVERYONE - ALLOWED[route]):
        address = route[5:].format(**world.names)
        reply = world.visitors[role].send_form(address, **FORM, team=world.team)
        assert is_refused(reply), (role, text_of(reply))
        assert "came from another site" not in reply.text
    assert site.organizer.ok("GET", "/audit", params={"limit": 1}) == before


@pytest.mark.parametrize("route", [each for each in ROUTES if not each.startswith("GET")])
def test_a_forged_request_is_refused(world, route):
    address = route[5:].format(**world.names)
    anothers = world.visitors["rival"].csrf()
    for visitor in (world.visitors["member"], world.visitors["guest"]):
        own = visitor.csrf()
        forgeries = [
            {"data": FORM},
            {"data": {**FORM, "csrf": anothers}},
            {"data": {**FORM, "csrf": "é"}, "params": {"csrf": own}},
            {"data": {**FORM, "csrf": own}, "headers": {"Sec-Fetch-Site": "same-site"}},
            {"files": {"file": ("a.zip", b"PK")}},
            {"files": {"file": ("a.zip", b"PK")}, "headers": {"X-CSRF-Token": anothers}},
        ]
        for forgery in forgeries:
            reply = visitor.post(address, **forgery)
            assert reply.status_code == 403 and "came from another site" in reply.text


def test_a_slice_is_audited_even_without_the_viewers_page(service, cases):
    challenge = service.challenge(cases.references)
    submission = service.team().submit(challenge, cases.fair)["id"]
    query = {"case": "BraTS-SYN-00002-000", "region": "wt", "plane": "axial"}
    address = f"/submissions/{submission}/slice.png"
    visitor = Visitor(service.url, service.organizer.token)

    statuses = [
        visitor.get(address, params={**query, "index": at}).status_code for at in (0, 1, -1, 40)
    ]

    assert statuses == [200, 200, 404, 404]
    events = service.organizer.ok("GET", "/audit", params={"challenge": challenge})
    assert sum(event["details"].get("case") == query["case"] for event in events) == 1


def test_errors_are_pages_for_a_browser_and_documents_for_the_api(world):
    member = world.visitors["member"]
    for address, status in (("/nowhere", 404), ("/organize", 403), ("/submissions?offset=x", 422)):
        reply = member.get(address)
        assert (reply.status_code, f"Error {status}" in reply.text) == (status, True)
        assert "Sign out" in reply.text
    assert member.get("/api/v1/nowhere").json()["code"] == "not-found"


def test_a_public_board_needs_no_cookie(site, cases):
    challenge = site.challenge(cases.references, public=True)
    site.team("In public").submit(challenge, cases.fair)
    guest = Visitor(site.url)
    assert challenge.title() in guest.get("/").text
    assert "Sign in to submit" in guest.get(phase_path(challenge)).text
    assert "In public" in guest.get(f"{phase_path(challenge)}/leaderboard").text
    assert not guest.cookies


def test_an_organizer_decides_on_teams(site, cases):
    challenge = site.challenge(
        cases.references, enrolment="approval", phase={"quota": {"total": 1}}
    )
    team, phase = site.team(), phase_path(challenge)
    member, organizer = Visitor(site.url, team.token), Visitor(site.url, site.organizer.token)
    member.send_form(f"/challenges/{challenge}/enrolment")
    assert "waits for an organizer" in text_of(member.get(phase))

    refused = organizer.send_form(f"{phase}/enrolments", team=team.team, status="disqualified")
    assert "needs a reason for the disqualification" in refused.text
    assert '<option value="disqualified" selected>' in refused.text
    organizer.send_form(f"{phase}/enrolments", team=team.team, status="approved")
    organizer.send_form(f"{phase}/grants", team=team.team)

    assert "1 left of 1 in all 1 extra" in text_of(member.get(phase))


def test_variants_show_their_drop(site, cases):
    challenge = site.challenge(cases.references, phase={"variants": ["blank-t1c"]})
    archive, team = io.BytesIO(cases.good), site.team()
    with zipfile.ZipFile(archive, "a") as both:
        for path in (cases.folder / "poor").iterdir():
            both.write(path, f"blank-t1c/{path.name}")
    view = team.submit(challenge, archive.getvalue())
    drop = view["variants"][0]["drop"]["lesionwise_dsc_mean_wt"]

    page = Visitor(site.url, team.token).get(f"/submissions/{view['id']}")

    assert f"drop {drop:.3f}" in page.text


def test_a_table_task_has_the_same_pages_and_names_no_subject(site):
    challenge, team = site.challenge(DATA / "mgmt/reference.csv", "2021-mgmt"), site.team()
    view = team.submit(challenge, (DATA / "mgmt/pred_typical.csv").read_bytes(), name="mine.csv")
    member, result = Visitor(site.url, team.token), f"/submissions/{view['id']}"

    pages = [member.get(each) for each in (result, f"{phase_path(challenge)}/leaderboard")]

    assert all(f"{view['summary']['mean']['auc']:.3f}" in page.text for page in pages)
    assert "00876" not in pages[0].text
    assert "Cases 120" in text_of(member.get(phase_path(challenge)))
    organizer = Visitor(site.url, site.organizer.token)
    assert organizer.get(f"{result}/viewer", params={"case": "table"}).status_code == 404


@pytest.mark.parametrize("scheme", ["2026-inpainting", "2020-uncertainty", "2026-pathology"])
def test_other_tasks_render_for_teams_and_organizers(site, scheme, tmp_path):
    data = DATA / scheme[5:]
    if (data / "reference.csv").exists():
        references, upload = data / "reference.csv", (data / "pred_typical.csv").read_bytes()
    else:
        references = shutil.copytree(
            data, tmp_path / "ref", ignore=shutil.ignore_patterns("submission", "*.csv")
        )
        upload = zipped(data / "submission")
    challenge, team = site.challenge(references, scheme, phase={"feedback": "cases"}), site.team()
    name = "mine.csv" if references.is_file() else "mine.zip"
    view = [team.submit(challenge, upload, name=name) for _ in range(2)][-1]
    shown = number(team.board(challenge)["rows"][0]["values"][view["ranked"][0]])
    phase = phase_path(challenge)

    for user in (team, site.organizer):
        visitor = Visitor(site.url, user.token)
        assert "How it is scored" in visitor.get(phase).text
        assert shown in visitor.get(f"{phase}/leaderboard").text
        assert shown in visitor.get(f"/submissions/{view['id']}").text
