"""The order in which mail and deletions are done while every team waits for its scoring."""

import pytest

from bratscore.domain.jobs.mail import LETTER
from tests.bratscore.domain.versions.test_rescoring import do_next_job, drain
from tests.support.mail import Inbox
from tests.support.service import Service


@pytest.fixture(scope="module")
def inbox():
    with Inbox() as started:
        yield started


@pytest.fixture(scope="module")
def idle(tmp_path_factory, inbox):
    settings = {**inbox.settings, "public_url": "{url}", "batch_cases": 1}
    with Service(tmp_path_factory.mktemp("turns"), workers=0, **settings) as service:
        yield service


def test_a_link_that_a_person_waits_for_goes_before_all_scoring(idle, inbox, cases):
    challenge, teams = idle.challenge(cases.references), [idle.team() for _ in range(3)]
    for team in teams[:2]:
        team.upload(challenge, cases.good)
    idle.anonymous.ok("POST", "/password-reset", json={"email": teams[0].email})
    latecomer = teams[2].upload(challenge, cases.good).json()["id"]

    done = [do_next_job(idle) for _ in range(4)]

    assert [lease.kind for lease in done] == [LETTER, "plan", "plan", "plan"]
    assert done[-1].submission_id == latecomer
    assert inbox.to(teams[0].email)
    drain(idle)


def test_mail_and_deletions_keep_pace_with_the_scoring(idle, cases):
    challenge, busy = idle.challenge(cases.references), idle.team()
    for team in (idle.team() for _ in range(4)):
        refused = team.upload(challenge, b"junk").json()["id"]
    busy.upload(challenge, cases.good)
    while do_next_job(idle).kind != "batch":
        pass
    team.ok("DELETE", f"/submissions/{refused}/file")

    kinds = [lease.kind for lease in iter(lambda: do_next_job(idle), None)]

    before_the_third_batch = kinds[: [n for n, kind in enumerate(kinds) if kind == "batch"][1]]
    assert "discard" in before_the_third_batch
    assert before_the_third_batch.count(LETTER) == kinds.count(LETTER) - 1 > 0
