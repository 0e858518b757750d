from functools import partial

import pytest

from bratscore.domain.submissions.answers import answer_poll
from bratscore.domain.submissions.views import submission_view
from tests.support.crowd import recorded_queries
from tests.support.service import phase_path
from tests.support.slabs import preview


def test_an_unchanged_etag_gets_304_and_a_change_gets_the_new_board(service, cases):
    challenge, team = service.challenge(cases.references), service.team()
    submission = team.submit(challenge, cases.good)["id"]
    poll, board = f"/submissions/{submission}", f"{phase_path(challenge)}/leaderboard"
    held = {path: {"If-None-Match": team.get(path).headers["ETag"]} for path in (poll, board)}
    assert [team.get(path, headers=held[path]).status_code for path in held] == [304, 304]

    team.submit(challenge, cases.poor)

    assert [team.get(path, headers=held[path]).status_code for path in held] == [304, 200]


@pytest.mark.parametrize(
    "phase",
    [
        {"kind": "test", "requires_paper": True},
        {"feedback": "guarded"},
        {"entry": "best"},
        {"entry": "picked"},
    ],
)
def test_a_repeated_poll_takes_two_queries_and_misses_no_change(service, cases, phase):
    challenge = service.challenge(cases.references, phase=phase)
    team, organizer, database = service.team(), service.organizer, service.runtime.database
    first, path = team.submit(challenge, cases.poor)["id"], phase_path(challenge)

    def assert_current():
        for token in (team.token, organizer.token):
            poll = partial(answer_poll, sender=token, submission_id=first)
            fresh = database.glance(partial(submission_view, sender=token, submission_id=first))
            assert database.glance(poll).body == fresh.model_dump_json().encode()
            with recorded_queries(service.runtime) as queries:
                database.glance(poll)
            assert len([each for each in queries if each != "BEGIN"]) == 2

    assert_current()
    later = team.submit(challenge, cases.good)["id"]
    assert_current()
    if phase.get("requires_paper"):
        team.ok("PUT", f"{path}/paper", json={"url": "https://example.org/paper"})
        assert_current()
    for picked in (later, first):
        team.post(f"/submissions/{picked}/final")  # refused where nothing is picked
        assert_current()
    service.end_phases(challenge)
    ranking = preview(service, challenge)["id"]
    assert_current()
    organizer.ok("POST", f"/rankings/{ranking}/publish")
    assert_current()
    decision = {"team": team.team, "status": "disqualified", "reason": "Copied"}
    organizer.ok("PUT", f"/challenges/{challenge}/enrolments", json=decision)
    assert_current()
