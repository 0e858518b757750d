"""What each release stored must open whole, and give the answers that it gave then."""

import hashlib
import json
import tarfile

import pytest

from tests.support.needs import ROOT
from tests.support.service import Service, User

RELEASES = sorted((ROOT / "tests/data/released").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def check_answers(service, release):
    answers = json.loads((release / "answers.json").read_text())
    users = {who: User(service.url, token) for who, token in answers["tokens"].items()}
    unfinished = answers["unfinished"] | {"status": "scored"}
    for expected in [*answers["submissions"], unfinished]:
        team, path = users[expected["who"]], f"/submissions/{expected['id']}"
        assert team.wait(expected["id"])["status"] == expected["status"]
        upload = team.get(f"{path}/file").content
        assert hashlib.sha256(upload).hexdigest() == expected["file_sha256"]
        if "cases_csv" in expected:
            assert users["organizer"].get(f"{path}/cases.csv").text == expected["cases_csv"]
    ranking = users["a"].get(f"/rankings/{answers['ranking']}/files/ranking.csv")
    assert ranking.text == answers["ranking_csv"]
    board = users["a"].board("mets")
    assert sorted(row["team"] for row in board["rows"]) == answers["board_teams"]
    use = users["organizer"].ok("GET", "/storage")
    assert sum(each["uploads"] for each in use) == len(users["organizer"].ok("GET", "/submissions"))
    team, me = users["a"].ok("GET", "/challenges/mets/team"), users["a"].ok("GET", "/me")
    assert (team["team"], team["lead"], team["enrolment"]) == (me["team"], me["email"], "approved")


@each_release
def test_a_data_folder_opens_and_its_unfinished_submission_is_scored(release, tmp_path):
    with tarfile.open(release / "data-folder.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with Service(tmp_path, workers=1) as service:
        check_answers(service, release)


@each_release
def test_a_backup_restores_to_the_deployed_setting(release, tmp_path, servers):
    with Service(tmp_path, servers, workers=1) as service:
        done = service.admin("restore", release / "backup.zip", "--keep-access")
        assert done.returncode == 0, done.stderr
        check_answers(service, release)
