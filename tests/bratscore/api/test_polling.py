from tests.support.crowd import add_crowd, count_queries
from tests.support.service import phase_path


def test_the_number_of_queries_does_not_grow_with_the_challenge(deployed, cases):
    challenge, team = deployed.challenge(cases.references), deployed.team()
    submission = team.submit(challenge, cases.good)["id"]
    paths = [f"/submissions/{submission}", f"{phase_path(challenge)}/leaderboard", "/submissions"]
    alone = count_queries(deployed.runtime, deployed.organizer.token, paths)

    add_crowd(deployed.runtime, submission, teams=30, submissions=150)

    assert len(team.board(challenge)["rows"]) == 31
    assert count_queries(deployed.runtime, deployed.organizer.token, paths) == alone
    assert all(0 < count < 10 for count in alone)


def test_an_unchanged_etag_gets_304_and_a_change_gets_the_new_board(service, cases):
    challenge, team = service.challenge(cases.references), service.team()
    submission = team.submit(challenge, cases.good)["id"]
    poll, board = f"/submissions/{submission}", f"{phase_path(challenge)}/leaderboard"
    held = {path: {"If-None-Match": team.get(path).headers["ETag"]} for path in (poll, board)}
    assert [team.get(path, headers=held[path]).status_code for path in held] == [304, 304]

    team.submit(challenge, cases.poor)

    assert [team.get(path, headers=held[path]).status_code for path in held] == [304, 200]
