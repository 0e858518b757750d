"""No route makes more queries on a larger site, and every list can be read in pages.

The routes, their identifiers and their bodies are those of the two walks over every route. Those
fail for a route that they do not list, so a new route is counted here too.
"""

from collections import Counter

import pytest

from bratscore.client import connection
from tests.bratscore.api import test_every_route as rest
from tests.bratscore.web import test_every_route as pages
from tests.support.crowd import recorded_queries
from tests.support.pages import text_of
from tests.support.service import Service, phase_path
from tests.support.sizes import Snapshot, grow_walks, page_request, rest_request, served_here

rest_world, page_world = rest.world, pages.world
SMALL, LARGE = 2, 5
# These lead elsewhere, or need a provider, an image or a run that the walk's site does not have.
WITHOUT_CONTENT = {
    "GET /challenges/{challenge}",
    "GET /challenges/{challenge}/images/{sha256}",
    "GET /series/{series}/images/{sha256}",
    "GET /sign-in/oidc",
    "GET /sign-up",
    "GET /sign-up/confirm/{secret}",
    "GET /password-reset/confirm/{secret}",
    "GET /sign-in/oidc/callback",
    "GET /sign-in/oidc/confirm/{secret}",
    f"GET {pages.P}/papers/{{team_id}}/paper.pdf",
    "GET /runs/{run_id}/log",
    "GET /runs/{run_id}/output.zip",
}
METRICS_TOKEN = "a-token-for-the-metrics"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    settings = {"metrics_token": METRICS_TOKEN, "requests_per_second": 10**6}
    with Service(tmp_path_factory.mktemp("sizes"), workers=1, **settings) as service:
        yield service


@pytest.fixture(scope="module")
def deployed(site):
    """Both walks are set up on one embedded site, whose state is quick to save and put back."""
    return site


@pytest.fixture(scope="module")
def sizes(site, rest_world, page_world, tmp_path_factory):
    """The small site and the large one."""
    with served_here(site):
        snapshots = []
        for count in (SMALL, LARGE - SMALL):
            grow_walks(site, rest_world, page_world, count)
            snapshots.append(Snapshot(site, tmp_path_factory.mktemp("snapshot")))
        yield snapshots


def assert_no_growth(site, sizes, send, changes):
    """Returns the status of the answer, which is the same at both sizes."""
    counts, statuses = [], []
    for snapshot in sizes:
        snapshot.restore()
        if not changes:
            send()  # what a process reads once and then keeps is not counted
        with recorded_queries(site.runtime) as queries:
            statuses.append(send().status_code)
        counts.append(Counter(" ".join(each.split())[:200] for each in queries))
    assert statuses[0] == statuses[1] < 500
    assert counts[1].total() <= counts[0].total(), (counts[1] - counts[0]).most_common(3)
    return statuses[0]


@pytest.mark.parametrize("route", rest.EXPECTED)
def test_the_queries_of_a_rest_route_do_not_grow(site, sizes, rest_world, route):
    send = rest_request(site, rest_world, route)
    assert assert_no_growth(site, sizes, send, changes=not route.startswith("GET")) != 401


@pytest.mark.parametrize("route", pages.ROUTES)
def test_the_queries_of_a_page_do_not_grow(site, sizes, page_world, route):
    changes = not route.startswith("GET")
    status = assert_no_growth(site, sizes, page_request(page_world, route), changes)
    assert status == 200 or changes or route in WITHOUT_CONTENT


def test_the_queries_of_the_metrics_do_not_grow(site, sizes):
    headers = {"Authorization": f"Bearer {METRICS_TOKEN}"}

    def scrape():
        return site.anonymous.get(f"{site.url}/metrics", headers=headers).raise_for_status()

    assert_no_growth(site, sizes, scrape, changes=False)


@pytest.mark.parametrize(
    ("path", "key"),
    [
        *((each, None) for each in ("/users", "/teams", "/tokens?everyone=true", "/invitations")),
        *((each, None) for each in ("/challenges", "/challenges/walk/enrolments", "/failures")),
        *((f"{phase_path('walk', 'test')}/{each}", None) for each in ("rankings", "versions")),
        *((f"/challenges/walk/{each}", None) for each in ("roster", "terms/acceptances")),
        (f"{phase_path('walk', 'test')}/references", None),
        (f"{phase_path('walk', 'images')}/final-runs", "entries"),
        ("/queue", "jobs"),
        (f"{phase_path('walk', 'test')}/submissions", None),
    ],
)
def test_the_pages_of_a_list_add_up_to_the_whole(site, sizes, path, key):
    sizes[1].restore()

    def rows(response):
        body = response.raise_for_status().json()
        return body[key] if key else body

    whole = site.organizer.get(path)
    replies = [site.organizer.get(whole.url.copy_add_param("limit", 4))]
    while onward := replies[-1].links.get("next"):
        replies.append(site.organizer.get(site.url + onward["url"]))

    assert "next" not in whole.links
    assert len(rows(replies[0])) == 4 < len(rows(whole))
    assert [row for reply in replies for row in rows(reply)] == rows(whole)


def test_the_client_follows_a_list_to_its_end(site, sizes, monkeypatch):
    sizes[1].restore()
    monkeypatch.setattr(connection, "_PAGE_ROWS", 4)

    found = list(connection.Connection(site.url, site.organizer.token).pages("/failures"))

    assert len(found) > 2
    assert [row for page in found for row in page] == site.organizer.ok("GET", "/failures")


def test_each_table_on_a_page_is_paged_by_itself(site, sizes, page_world):
    sizes[1].restore()
    first, second = (each["email"] for each in site.organizer.ok("GET", "/invitations?limit=2"))

    page = page_world.visitors["site organizer"].get("/organize/people?invitations=1")

    assert (first in text_of(page), second in text_of(page)) == (False, True)
    assert 'href="/organize/people?invitations=0"' in page.text
    assert "Pages of teams" not in page.text
