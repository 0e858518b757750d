"""Every REST route as each role. The pages have a walk of their own."""

import base64
import hashlib
from types import SimpleNamespace

import httpx
import pytest

from bratscore.domain.submissions.runs import log_key
from bratscore.platform.database.columns import utcnow
from bratscore.platform.runtime import Runtime
from bratscore.platform.settings import Settings
from bratscore.tables.containers import Run
from bratscore.web.app import create_app
from tests.support.analyses import store_analysis
from tests.support.service import phase_path
from tests.support.site import IMAGE_SHA256, site_keys, site_names

ROLES = ("anonymous", "rival", "other_organizer", "owner", "organizer")
CHALLENGE = "/challenges/{challenge}"
PHASE = CHALLENGE + "/phases/{phase}"
SUBMISSION, RANKING = "/submissions/{submission_id}", "/rankings/{ranking_id}"


def organizers(status=200):
    return (401, 403, 403, 403, status)


def team_and_organizer(status=200):
    return (401, 404, 404, status, status)


SIGNED_IN = (401, 200, 200, 200, 200)
SITE_ORGANIZERS = BY_INVITATION = (401, 403, 403, 403, 403)
SEALED = (401, 403, 403, 403, 200)
UNPUBLISHED = (401, 404, 404, 404, 200)
HIDDEN_RUN = (401, 404, 404, 404, 200)

# The statuses by role, in a test phase that is open and sealed. Only the owner's team is enrolled.
EXPECTED = {
    "GET /healthz": (200,) * 5,
    "GET /readyz": (200,) * 5,
    "GET /me": SIGNED_IN,
    "PUT /me/profile": SIGNED_IN,
    "GET /me/export": SIGNED_IN,
    "DELETE /me": (401, 422, 422, 422, 422),
    "POST /sign-up": (403,) * 5,
    "POST /sign-up/confirm": (404,) * 5,
    "POST /password-reset": (409,) * 5,
    "POST /password-reset/confirm": (404,) * 5,
    "GET /users": SITE_ORGANIZERS,
    "DELETE /users/{user_id}/organizer": SITE_ORGANIZERS,
    "DELETE /users/{user_id}/access": SITE_ORGANIZERS,
    "POST /access": SITE_ORGANIZERS,
    "GET /tokens": SIGNED_IN,
    "POST /tokens": (401, 201, 201, 201, 201),
    "PATCH /tokens/{token_id}": (401, 404, 404, 200, 404),
    "DELETE /tokens/{token_id}": (401, 404, 404, 204, 404),
    "GET /teams": SIGNED_IN,
    "POST /teams": (401, 403, 201, 403, 409),
    "DELETE /teams/{team_id}/members/{user_id}": (401, 404, 404, 204, 404),
    "GET /invitations": SIGNED_IN,
    "POST /invitations": (401, 403, 403, 201, 403),
    "POST /invitations/accept": (404,) * 5,
    "DELETE /invitations/{invitation_id}": (401, 404, 404, 204, 404),
    "GET /audit": organizers(),
    "GET /queue": (401, 403, 200, 403, 200),
    "GET /failures": (401, 403, 200, 403, 200),
    "GET /challenges": (200,) * 5,
    "POST /challenges": organizers(422),
    f"GET {CHALLENGE}": SIGNED_IN,
    f"POST {CHALLENGE}/enrolment": (401, 200, 403, 200, 403),
    f"GET {CHALLENGE}/enrolments": organizers(),
    f"PUT {CHALLENGE}/enrolments": organizers(),
    f"POST {CHALLENGE}/decisions": organizers(),
    f"POST {CHALLENGE}/invitations": organizers(201),
    f"GET {CHALLENGE}/roster": organizers(),
    f"GET {CHALLENGE}/roster.csv": organizers(),
    f"GET {CHALLENGE}/team": SIGNED_IN,
    f"POST {CHALLENGE}/team": BY_INVITATION,
    f"DELETE {CHALLENGE}/team": (401, 403, 403, 204, 403),
    f"PUT {CHALLENGE}/team/lead": (401, 404, 403, 200, 403),  # the rival leads their own
    f"POST {CHALLENGE}/team/answers": (401, 404, 403, 404, 403),
    f"PUT {CHALLENGE}/join-request": BY_INVITATION,
    f"DELETE {CHALLENGE}/join-request": (401, 204, 204, 204, 204),
    f"GET {CHALLENGE}/terms": SIGNED_IN,
    f"POST {CHALLENGE}/terms/acceptances": SIGNED_IN,
    f"GET {CHALLENGE}/terms/acceptances": organizers(),
    f"GET {CHALLENGE}/terms/acceptances.csv": organizers(),
    f"POST {CHALLENGE}/absent-files": organizers(),
    f"PUT {CHALLENGE}/files/{{sha256}}": organizers(204),
    f"GET {CHALLENGE}/front-page": SIGNED_IN,
    f"GET {CHALLENGE}/pages/{{page}}": SIGNED_IN,
    f"GET {CHALLENGE}/images/{{sha256}}": SIGNED_IN,
    f"GET {CHALLENGE}/announcements": (401, 403, 403, 200, 200),
    f"POST {CHALLENGE}/announcements": organizers(201),
    f"DELETE {CHALLENGE}/announcements/{{announcement_id}}": organizers(204),
    f"GET {CHALLENGE}/datasets": SIGNED_IN,
    f"GET {CHALLENGE}/datasets/{{dataset}}/files": (401, 403, 403, 200, 200),
    f"GET {CHALLENGE}/datasets/{{dataset}}/files/{{sha256}}": (401, 403, 403, 200, 200),
    f"GET {CHALLENGE}/downloads": organizers(),
    f"GET {CHALLENGE}/downloads.csv": organizers(),
    f"GET {CHALLENGE}/archive.zip": organizers(409),
    "GET /series": (200,) * 5,
    "GET /series/{series}": SIGNED_IN,
    "GET /series/{series}/images/{sha256}": SIGNED_IN,
    f"GET {PHASE}/scheme": SIGNED_IN,
    f"GET {PHASE}/manifest": (401, 403, 403, 403, 403),
    f"GET {PHASE}/inputs": (401, 403, 403, 200, 200),
    f"GET {PHASE}/inputs/{{sha256}}": (401, 403, 403, 200, 200),
    f"GET {PHASE}/references": organizers(),
    f"GET {PHASE}/references/{{sha256}}": organizers(),
    f"GET {PHASE}/leaderboard": SEALED,
    f"GET {PHASE}/leaderboard.csv": SEALED,
    f"GET {PHASE}/rankings": (401, 403, 403, 200, 200),
    f"POST {PHASE}/rankings": organizers(201),
    f"GET {RANKING}": UNPUBLISHED,
    f"GET {RANKING}/files/{{file}}": UNPUBLISHED,
    f"GET {RANKING}/export.zip": UNPUBLISHED,
    f"POST {RANKING}/analysis": (401, 404, 404, 404, 202),
    f"GET {RANKING}/analysis": UNPUBLISHED,
    f"GET {RANKING}/analysis/suspects": UNPUBLISHED,
    f"GET {RANKING}/analysis/report.html": UNPUBLISHED,
    f"GET {RANKING}/analysis.zip": UNPUBLISHED,
    f"POST {RANKING}/publish": (401, 404, 404, 404, 409),
    f"GET {PHASE}/quota": (401, 200, 403, 200, 403),
    f"POST {PHASE}/grants": organizers(201),
    f"GET {PHASE}/submissions": SIGNED_IN,
    f"GET {PHASE}/submissions.csv": SIGNED_IN,
    "GET /submissions": SIGNED_IN,
    f"GET {SUBMISSION}": team_and_organizer(),
    f"GET {SUBMISSION}/cases.csv": (401, 404, 404, 403, 200),
    f"GET {PHASE}/progress": SEALED,
    "GET /comparison": (401, 404, 404, 403, 200),
    "GET /comparison.csv": (401, 404, 404, 403, 200),
    f"GET {SUBMISSION}/file": team_and_organizer(),
    f"DELETE {SUBMISSION}/file": team_and_organizer(409),
    "GET /storage": (401, 403, 200, 403, 200),
    f"GET {CHALLENGE}/storage": organizers(),
    f"POST {CHALLENGE}/storage/prune": organizers(),
    f"POST {CHALLENGE}/storage/erase": organizers(),
    f"GET {SUBMISSION}/runs": team_and_organizer(),
    f"POST {SUBMISSION}/cancel": team_and_organizer(409),
    f"POST {SUBMISSION}/final": (401, 404, 404, 200, 403),
    f"POST {SUBMISSION}/retry": (401, 404, 404, 403, 409),
    "GET /runs/{run_id}/log": HIDDEN_RUN,
    "GET /runs/{run_id}/output.zip": HIDDEN_RUN,
    f"GET {PHASE}/containers": SIGNED_IN,
    f"GET {PHASE}/final-runs": organizers(),
    f"POST {PHASE}/final-runs": organizers(409),
    f"OPTIONS {PHASE}/uploads": (401, 204, 204, 204, 204),
    f"POST {PHASE}/uploads": (401, 403, 403, 201, 403),
    "HEAD /uploads/{upload_id}": (401, 404, 403, 200, 403),
    "PATCH /uploads/{upload_id}": (401, 404, 403, 204, 403),
    "DELETE /uploads/{upload_id}": (401, 404, 403, 204, 403),
    f"POST {PHASE}/images": (401, 403, 403, 202, 403),
    f"POST {PHASE}/submissions": (401, 403, 403, 202, 403),
    f"POST {PHASE}/baselines": organizers(202),
    f"POST {PHASE}/paper.pdf": (401, 403, 403, 200, 403),
    f"GET {PHASE}/papers": SIGNED_IN,
    f"GET {PHASE}/papers/{{team_id}}/paper.pdf": team_and_organizer(),
    f"PUT {PHASE}/paper": (401, 403, 403, 200, 403),
    f"GET {PHASE}/versions": organizers(),
    f"POST {PHASE}/versions": organizers(201),
}
INPUT = b"an input image"
INPUT_SHA256 = hashlib.sha256(INPUT).hexdigest()
TUS = {
    "Tus-Resumable": "1.0.0",
    "Upload-Length": "100",
    "Upload-Offset": "0",
    "Upload-Metadata": "sha256 " + base64.b64encode(INPUT_SHA256.encode()).decode(),
    "Content-Type": "application/offset+octet-stream",
}


def test_every_route_has_an_entry(tmp_path):
    paths = create_app(Runtime(Settings(data=tmp_path))).openapi()["paths"]
    routes = {
        f"{method.upper()} {path.removeprefix('/api/v1')}"
        for path in paths
        for method in paths[path]
    }
    assert routes == set(EXPECTED)


def definition(cases, folder):
    for name in ("inputs", "poor", "fair"):
        (folder / name).mkdir()
    (folder / "inputs/input.nii.gz").write_bytes(INPUT)
    images = {"hidden_inputs": "poor", "rehearsal_inputs": "fair"}  # any volumes will do
    for name in images.values():
        for file in (cases.folder / name).iterdir():
            (folder / name / file.name.replace(".nii", "-t1c.nii")).write_bytes(file.read_bytes())
    phase = {"kind": "test", "references": str(cases.references), "closes": "2199-01-01T00:00Z"}
    containers = {key: str(folder / name) for key, name in images.items()}
    containers["registries"] = "r.invalid"
    phases = [
        {"slug": "test", "requires_paper": True, "inputs": str(folder / "inputs"), **phase},
        {"slug": "images", "containers": containers, **phase},
    ]
    keys = {"slug": "walk", "title": "Walk", "scheme": "2026-mets", "enrolment": "approval"}
    return {**keys, "terms": "Walk on.", "phases": phases}


def hidden_run(service, submission_id):
    fields = {"variant": "full", "inputs": {}, "findings": [], "output_sha256": "", "seconds": 1}
    run = Run(
        submission_id=submission_id, hidden=True, started_at=utcnow(), exit_status=0, **fields
    )
    with service.runtime.database.write() as session:
        session.add(run)
    service.runtime.store.put(log_key(run.id), b"a log")
    return run.id


@pytest.fixture(scope="module")
def world(deployed, cases, tmp_path_factory):
    return make_world(deployed, cases, tmp_path_factory.mktemp("walk"))


def make_world(deployed, cases, folder):
    challenge = definition(cases, folder)
    deployed.apply(
        challenge | site_keys(deployed.folder, "walks", challenge["phases"][0]["inputs"])
    )
    owner, organizer = deployed.team(), deployed.user(organizer_of="walk")
    approval = {"team": owner.team, "status": "approved"}
    deployed.organizer.ok("PUT", "/challenges/walk/enrolments", json=approval)
    owner.ok("POST", "/challenges/walk/terms/acceptances", json={"version": 1})
    rival = deployed.team()
    rival.ok("POST", "/challenges/walk/enrolment")
    deployed.challenge(cases.references, slug="walk-away", enrolment=None)
    deployed.organizer.ok("PUT", "/challenges/walk-away/enrolments", json=approval)
    test, quick = phase_path("walk", "test"), {"permutations": 100, "bootstraps": 10}
    submission = owner.submit("walk", cases.fair, "test")
    paper = {"files": {"file": ("a.pdf", b"%PDF-1.7")}}
    owner.ok("POST", f"{test}/paper.pdf", **paper)
    invitation = {"email": "walker@example.org", "team": owner.team}
    upload = owner.post(f"{phase_path('walk', 'images')}/uploads", headers=TUS)
    identifiers = {
        **site_names(organizer, "walk", "walks"),
        "challenge": "walk",
        "file": "ranking.csv",
        "submission_id": submission["id"],
        "run_id": hidden_run(deployed, submission["id"]),
        "upload_id": upload.headers["Location"].rpartition("/")[2],
        "ranking_id": organizer.ok("POST", f"{test}/rankings", json=quick)["id"],
        "token_id": owner.ok("POST", "/tokens", json={})["id"],
        "invitation_id": owner.ok("POST", "/invitations", json=invitation)["id"],
        "user_id": deployed.team(owner.team).ok("GET", "/me")["id"],
        "team_id": owner.ok("GET", "/teams")[0]["id"],
    }
    store_analysis(deployed, identifiers["ranking_id"])
    bodies = {
        "POST /access": {"email": "walker@example.org", "site_organizer": True},
        "POST /tokens": {},
        "PATCH /tokens/{token_id}": {"expires_at": "2199-01-01T00:00Z"},
        "POST /teams": {"name": "Walkers"},
        "POST /invitations": invitation,
        "POST /invitations/accept": {"secret": "guessed"},
        "POST /challenges": {
            "definition": challenge | {"phases": challenge["phases"][:1]},
            "folders": {},
        },
        f"PUT {CHALLENGE}/enrolments": approval,
        "PUT /me/profile": {"name": "A Walker", "affiliation": "A Lab"},
        "POST /sign-up": {"email": "walker@example.org", "name": "A", "affiliation": "B"},
        "POST /sign-up/confirm": {"secret": "guessed"},
        "POST /password-reset": {"email": "walker@example.org"},
        "POST /password-reset/confirm": {"secret": "guessed"},
        f"POST {CHALLENGE}/decisions": {"teams": [owner.team], "status": "approved"},
        f"POST {CHALLENGE}/team": {"name": "Uninvited"},
        f"PUT {CHALLENGE}/team/lead": {"email": owner.email},
        f"POST {CHALLENGE}/team/answers": {"email": rival.email, "accept": True},
        f"PUT {CHALLENGE}/join-request": {"name": owner.team},
        f"POST {CHALLENGE}/terms/acceptances": {"version": 1},
        f"POST {CHALLENGE}/absent-files": [INPUT_SHA256],
        f"POST {CHALLENGE}/storage/prune": {"dry_run": True},
        f"POST {CHALLENGE}/storage/erase": {"dry_run": True, "team": owner.team, "reason": "Asked"},
        f"POST {CHALLENGE}/announcements": {"title": "News", "text": "Text"},
        f"POST {PHASE}/rankings": quick,
        f"PUT {PHASE}/paper": {"url": "https://example.org/paper"},
        f"POST {PHASE}/grants": {"team": owner.team},
        f"POST {PHASE}/images": {"reference": f"r.invalid/entry@sha256:{INPUT_SHA256}"},
        f"POST {PHASE}/versions": {"reason": "A walk"},
    }
    requests = {route: {"json": body} for route, body in bodies.items()} | {
        f"POST {CHALLENGE}/invitations": {"content": b"email,team\nlisted@example.org,Listed"},
        f"GET {PHASE}/progress": {"params": {"team": owner.team}},
        "GET /comparison": {"params": dict.fromkeys("ab", submission["id"])},
        "GET /comparison.csv": {"params": dict.fromkeys("ab", submission["id"])},
        "GET /audit": {"params": {"challenge": "walk"}},
        f"PUT {CHALLENGE}/files/{{sha256}}": {"content": INPUT},
        f"POST {PHASE}/submissions": {"files": {"file": ("a.zip", cases.good)}},
        f"POST {PHASE}/baselines": {"files": {"file": ("a.zip", cases.poor)}},
        f"POST {PHASE}/paper.pdf": paper,
        "PATCH /uploads/{upload_id}": {"content": b"part"},
    }
    scores = organizer.ok("GET", f"/submissions/{submission['id']}")["summary"]["mean"].values()
    return SimpleNamespace(
        url=deployed.url,
        users={
            "anonymous": deployed.anonymous,
            "rival": rival,
            "other_organizer": deployed.user(organizer_of=deployed.challenge(cases.references)),
            "owner": owner,
            "organizer": organizer,
        },
        identifiers=identifiers,
        requests=requests,
        reference=organizer.ok("GET", f"{test}/references")[0]["sha256"],
        scores=[repr(score)[:12] for score in scores if len(repr(score)) > 15],
    )


def call(world, role, route):
    method, template = route.split()
    for_images = any(word in route for word in ("uploads", "images", "containers", "final-runs"))
    sha256 = IMAGE_SHA256 if "/images/" in route else INPUT_SHA256
    path = template.format(
        **world.identifiers,
        phase="images" if for_images else "test",
        sha256=world.reference if "references" in route else sha256,
    )
    if route == f"DELETE {CHALLENGE}/team":  # the other routes need the owner to stay
        path = "/challenges/walk-away/team"
    if path in ("/healthz", "/readyz"):
        path = httpx.URL(world.url + path)
    headers = TUS if "uploads" in route else {}
    return world.users[role].request(method, path, headers=headers, **world.requests.get(route, {}))


@pytest.mark.parametrize("route", EXPECTED)
def test_each_role_gets_its_status_and_no_secret(world, route):
    replies = {role: call(world, role, route) for role in ROLES}

    statuses = tuple(reply.status_code for reply in replies.values())
    assert statuses == EXPECTED[route], [reply.text[:200] for reply in replies.values()]
    assert world.scores
    for role in ROLES[:-1]:
        secrets = [*world.scores, world.reference, world.identifiers["ranking_id"]]
        secrets.append(world.identifiers["run_id"])
        if role != "owner":
            secrets += [world.identifiers["submission_id"], world.users["owner"].email]
        assert [secret for secret in secrets if secret in replies[role].text] == [], role
