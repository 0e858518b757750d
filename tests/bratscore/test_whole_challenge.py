"""One challenge on the deployed setting, from invitations to a published report."""

import io
import json
import shlex
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta

from tests.support.servers import wait_for
from tests.support.service import BRATSCORE, User, phase_path

TEAMS = ("=cmd|' /C calc'!A0", "<b>R&D</b> 100%", "Plain", "Cheats")
TEST = phase_path("whole", "test")
QUICK = {"seed": 7, "permutations": 2000, "bootstraps": 100}


def apply(service, cases, test_closes_in_hours):
    closes = datetime.now(UTC) + timedelta(hours=test_closes_in_hours)
    references = str(cases.references)
    phases = [
        {"slug": "validation", "references": references},
        {"slug": "test", "references": references, "closes": closes, "quota": {"total": 2}},
    ]
    keys = {"slug": "whole", "title": "Whole", "scheme": "2026-mets", "enrolment": "approval"}
    service.apply({**keys, "phases": phases})


def join(service, inviter, **roles):
    secret = inviter.ok("POST", "/invitations", json=roles)["secret"]
    token = service.anonymous.ok("POST", "/invitations/accept", json={"secret": secret})["token"]
    return User(service.url, token, roles["email"], roles.get("team"))


def decide(organizer, team, status, reason=""):
    decision = {"team": team.team, "status": status, "reason": reason}
    organizer.ok("PUT", "/challenges/whole/enrolments", json=decision)


def reproduce(export, folder):
    zipfile.ZipFile(io.BytesIO(export)).extractall(folder)
    _, *arguments = shlex.split((folder / "reproduce.sh").read_text())
    subprocess.run([*BRATSCORE, *arguments], cwd=folder, check=True, capture_output=True)
    return folder / "reproduced"


def test_a_whole_challenge(deployed, cases, tmp_path):
    apply(deployed, cases, test_closes_in_hours=1)
    organizer = join(deployed, deployed.organizer, email="chair@example.org", organizer_of="whole")
    teams = [
        join(deployed, organizer, email=f"whole{number}@example.org", team=name)
        for number, name in enumerate(TEAMS)
    ]
    best, middle, last, cheats = teams
    for team in teams:
        assert team.ok("POST", "/challenges/whole/enrolment")["status"] == "pending"
        decide(organizer, team, "approved")

    # Validation shows results at once.
    assert best.submit("whole", cases.fair)["summary"]["mean"]
    assert f"'{best.team}" in last.get(f"{phase_path('whole')}/leaderboard.csv").text

    # The test phase: one team picks an earlier entry, and the others count with their latest.
    entry = best.submit("whole", cases.good, "test")
    best.submit("whole", cases.poor, "test")
    assert best.upload("whole", cases.good, "test").json()["code"] == "quota-total"
    assert best.ok("POST", f"/submissions/{entry['id']}/final")["final"]
    middle.submit("whole", cases.fair, "test")
    last.submit("whole", cases.poor, "test")
    cheats.submit("whole", cases.good, "test")
    assert (entry["status"], entry["sealed"], entry["summary"]) == ("scored", True, None)
    assert best.get(f"{TEST}/leaderboard").json()["code"] == "sealed"

    early = organizer.ok("POST", f"{TEST}/rankings", json=QUICK)
    assert organizer.post(f"/rankings/{early['id']}/publish").json()["code"] == "phase-open"
    assert best.ok("GET", f"{TEST}/rankings") == []

    # It closes. A team is disqualified and a case excluded, which outdates that preview.
    apply(deployed, cases, test_closes_in_hours=0)
    assert middle.upload("whole", cases.good, "test").json()["code"] == "phase-closed"
    assert best.post(f"/submissions/{entry['id']}/final").json()["code"] == "phase-closed"
    decide(organizer, cheats, "disqualified", "Used the test labels")
    first, second = (f"BraTS-SYN-0000{number}-000" for number in (1, 2))
    organizer.ok("POST", f"{TEST}/versions", json={"exclude": [first], "reason": "Mislabelled"})
    wait_for(lambda: organizer.board("whole", "test")["version"] == 2)
    assert organizer.post(f"/rankings/{early['id']}/publish").json()["code"] == "preview-outdated"

    ranking = organizer.ok("POST", f"{TEST}/rankings", json=QUICK)
    path = f"/rankings/{ranking['id']}"
    assert best.get(f"{path}/files/report.html").status_code == 404
    published = organizer.ok("POST", f"{path}/publish")

    assert [(each["team"], each["rank"]) for each in published["entries"]] == [
        (best.team, 1),
        (middle.team, 2),
        (last.team, 3),
    ]
    assert published["entries"][0]["submission_id"] == entry["id"]
    board, result = last.board("whole", "test"), best.ok("GET", f"/submissions/{entry['id']}")
    assert [row["final_rank"] for row in board["rows"]] == [1, 2, 3]
    assert (result["sealed"], result["cases_scored"]) == (False, 5)
    report = last.get(f"{path}/files/report.html").text
    assert "&lt;b&gt;R&amp;D" in report and "<b>R&D" not in report

    export = organizer.get(f"{path}/export.zip").content
    reproduced = reproduce(export, tmp_path)
    for name in ("ranking.csv", "permutation.csv"):
        assert (reproduced / name).read_bytes() == last.get(f"{path}/files/{name}").content
    snapshot = json.loads((tmp_path / "snapshot.json").read_text())
    assert (len(snapshot["reference_sha256"]), snapshot["options"]["seed"]) == (5, 7)

    # Later rescoring changes nothing that was published, and stays sealed.
    organizer.ok("POST", f"{TEST}/versions", json={"exclude": [second], "reason": "Duplicate"})
    wait_for(lambda: organizer.board("whole", "test")["version"] == 3)
    assert last.board("whole", "test") == board
    assert best.ok("GET", f"/submissions/{entry['id']}") == result
    assert best.get(f"/submissions/{entry['id']}/cases.csv?version=3").status_code == 403
    assert last.ok("GET", path) == published
    assert organizer.get(f"{path}/export.zip").content == export

    log = organizer.ok("GET", "/audit", params={"challenge": "whole"})
    assert {event["action"] for event in log if event["actor"] == organizer.email} == {
        "invitation.accepted",
        "team.approved",
        "team.disqualified",
        "version.created",
        "ranking.previewed",
        "ranking.published",
        "ranking.exported",
    }
