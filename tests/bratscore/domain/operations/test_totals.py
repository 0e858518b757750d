"""The sums that are kept agree with the submissions, and reading them reads no submission."""

import pytest
from sqlalchemy import update

from bratscore.contract.storage import Pruning
from bratscore.domain.access.caller import OPERATOR
from bratscore.domain.operations import storage, totals
from bratscore.platform.database.columns import utcnow
from bratscore.tables.submissions import Submission
from bratscore.tables.totals import StoredTotals
from tests.support.crowd import add_crowd, recorded_queries
from tests.support.servers import wait_for
from tests.support.service import Service

TOKEN = "a-token-for-the-metrics"


def test_storage_use_follows_each_change_of_an_upload(service, cases):
    challenge, team = service.challenge(cases.references), service.team()
    first, second = (team.submit(challenge, content)["id"] for content in (b"a", b"bcd"))

    def use():
        with recorded_queries(service.runtime) as queries, service.runtime.database.read() as own:
            found = storage.use_by_team(own, OPERATOR, challenge)
        assert not [each for each in queries if "submissions" in each]
        return [(each.uploads, each.size_bytes) for each in found]

    assert use() == [(2, 4)]
    with service.runtime.database.write() as session:  # as a runner does when it pulls an image
        session.get_one(Submission, first).size_bytes = 100
    assert use() == [(2, 103)]
    for _ in range(2):
        team.ok("DELETE", f"/submissions/{first}/file")
    assert use() == [(1, 3)]
    team.ok("DELETE", f"/submissions/{second}/file")
    assert use() == []


@pytest.mark.parametrize(("limit", "listed"), [("LISTED_UPLOADS", 2), ("_LISTED_TEAMS", 6)])
def test_a_pruning_lists_a_part_and_deletes_the_whole(embedded, cases, monkeypatch, limit, listed):
    challenge = embedded.challenge(cases.references)
    for team in (embedded.team() for _ in range(3)):
        for content in (b"a", b"b", b"c"):
            team.submit(challenge, content)
    monkeypatch.setattr(storage, limit, 2)

    found = storage.prune(embedded.runtime.database, OPERATOR, challenge, Pruning(dry_run=False))

    assert (found.count, len(found.uploads), found.more) == (listed, listed, True)
    wait_for(lambda: embedded.organizer.ok("GET", f"/challenges/{challenge}/storage") == [])


def test_a_large_site_is_counted_after_the_scrape_and_not_for_it(tmp_path, cases):
    with Service(tmp_path, workers=1, metrics_token=TOKEN) as service:
        first = service.team().submit(service.challenge(cases.references), cases.good)["id"]
        copies, bearer = totals.MOST_COUNTED_AT_ONCE, {"Authorization": f"Bearer {TOKEN}"}

        def scrape():
            lines = service.anonymous.get(f"{service.url}/metrics", headers=bearer).text
            return float(lines.partition('bratscore_submissions{status="scored"}')[2].split()[0])

        assert scrape() == 1
        add_crowd(service.runtime, first, 2, copies)
        assert scrape() == 1 + copies
        add_crowd(service.runtime, first, 1, 5)
        with service.runtime.database.write() as session:
            session.execute(update(StoredTotals).values(counted_at=utcnow() - totals.FRESH_FOR))

        assert scrape() == 1 + copies
        wait_for(lambda: scrape() == 6 + copies)
