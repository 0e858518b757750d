"""In a large phase, no request chooses the entries unless they may have changed."""

import pytest

from bratscore.contract.problems import Conflict
from bratscore.contract.rankings import Publication
from bratscore.domain.access.caller import OPERATOR
from bratscore.domain.access.phases import PhaseName
from bratscore.domain.leaderboard import stored
from bratscore.domain.rankings import previews
from bratscore.domain.rankings.publishing import publish
from bratscore.domain.submissions.deletion import delete_upload
from bratscore.tables.leaderboard import StoredBoard
from bratscore.tables.submissions import Submission
from scoring_core.ranking.options import RankingOptions
from tests.support.crowd import recorded_queries
from tests.support.servers import wait_for
from tests.support.slabs import QUICK, cubes, slabs

CHOOSES, LOCKS = "row_number()", "FOR NO KEY UPDATE"


@pytest.fixture
def entered(deployed, tmp_path, monkeypatch):
    """A challenge whose two teams count as many, one of them, and its earlier submission."""
    monkeypatch.setattr(previews, "_MOST_TEAMS_IN_A_REQUEST", 1)
    challenge, team = deployed.challenge(cubes(tmp_path, 2), "2023-gli"), deployed.team()
    earlier = team.submit(challenge, slabs(2, 2))["id"]
    team.submit(challenge, slabs(3, 3))
    deployed.team().submit(challenge, slabs(5, 5))
    return challenge, team, earlier


def ranked(service, challenge):
    name, options = PhaseName(challenge, "validation"), RankingOptions(**QUICK)
    with recorded_queries(service.runtime) as queries:
        path = f"/rankings/{previews.preview(service.runtime, OPERATOR, name, options).id}"
    assert not [each for each in queries if CHOOSES in each]
    wait_for(lambda: service.organizer.ok("GET", path)["status"] != "running")
    return service.organizer.ok("GET", path)


def steps_of_publishing(service, ranking):
    with recorded_queries(service.runtime) as queries, service.runtime.database.write() as session:
        assert publish(session, OPERATOR, ranking["id"], Publication()).published_at
    chooses_entries = (CHOOSES in each and "enrolments" in each for each in queries)
    steps = zip(chooses_entries, (LOCKS in each for each in queries), strict=True)
    return ["choose" if chooses else "lock" for chooses, locks in steps if chooses or locks]


def test_an_unchanged_phase_is_published_without_choosing_again(deployed, entered):
    challenge, team, earlier = entered
    ranking = ranked(deployed, challenge)
    team.board(challenge)  # building it is no change

    assert steps_of_publishing(deployed, ranking) == ["lock"]

    database, entry = deployed.runtime.database, ranking["entries"][0]["submission_id"]
    with database.write() as session, pytest.raises(Conflict):  # which reads the ranking, once
        delete_upload(session, OPERATOR, entry)
    with recorded_queries(deployed.runtime) as queries, database.write() as session:
        delete_upload(session, OPERATOR, earlier)
    assert not [each for each in queries if "rankings.entries" in each]


def test_after_a_change_the_entries_are_chosen_before_the_lock(deployed, entered):
    challenge, team, _ = entered
    ranking = ranked(deployed, challenge)
    team.submit(challenge, b"junk")

    steps = steps_of_publishing(deployed, ranking)

    assert steps[0] == "choose" and steps[-1] == "lock"


def test_a_new_entry_outdates_the_preview_although_the_board_has_taken_it_in(deployed, entered):
    challenge, team, _ = entered
    team.board(challenge)
    ranking = ranked(deployed, challenge)
    team.submit(challenge, slabs(9, 9))
    team.board(challenge)

    refusal = deployed.organizer.post(f"/rankings/{ranking['id']}/publish")

    assert refusal.json()["code"] == "preview-outdated"


def test_the_job_refuses_what_the_request_would_have(deployed, entered, tmp_path):
    challenge, _, _ = entered
    with_paper = {"kind": "test", "requires_paper": True}
    deployed.challenge(tmp_path, "2023-gli", slug=challenge, phase=with_paper)

    ranking = ranked(deployed, challenge)

    assert ranking["status"] == "failed" and "has sent its paper" in ranking["error"]


def test_a_job_builds_a_board_that_has_changed_much_unseen(deployed, entered, monkeypatch):
    database = deployed.runtime.database

    def board():
        with database.read() as session:
            return session.get(StoredBoard, session.get_one(Submission, entered[2]).phase_id)

    stored.catch_up_boards(database)
    assert board() is None
    monkeypatch.setattr(stored, "MOST_CHANGES_UNSEEN", 3)
    stored.catch_up_boards(database)
    assert wait_for(board).changes_included > 3


def test_a_large_board_takes_in_one_change_although_nobody_asks(deployed, entered):
    challenge, team, earlier = entered
    database = deployed.runtime.database
    assert team.board(challenge)["teams"] == 2
    with database.write() as session:
        phase_id = session.get_one(Submission, earlier).phase_id
        session.get_one(StoredBoard, phase_id).is_large = True
    decision = {"team": team.team, "status": "disqualified", "reason": "Two accounts."}
    deployed.organizer.ok("PUT", f"/challenges/{challenge}/enrolments", json=decision)

    stored.catch_up_boards(database)

    def lists_the_team():
        with database.read() as session:
            return team.team.encode() in session.get_one(StoredBoard, phase_id).content

    wait_for(lambda: not lists_the_team(), 30, "the board to drop the team")
