"""Every REST route and every page, asked as the walks of the tests ask them.

A status beside a name says that the walk's request is refused, so that only the refusal is timed.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

import httpx

from benchmarks.wide.site import SIZE, Site, served
from benchmarks.wide.table import Section, Timer, Timing
from tests.bratscore.api.test_every_route import EXPECTED
from tests.bratscore.web.test_every_route import ROUTES
from tests.support.sizes import page_request, rest_request

_PROBE = "GET /healthz"
Request = Callable[[], httpx.Response]


def _rest(site: Site, route: str) -> Request:
    request: Request = rest_request(site.service, site.rest_world, route)
    return request


def _page(site: Site, route: str) -> Request:
    request: Request = page_request(site.page_world, route)
    return request


@contextmanager
def _timer_at(request_for: Callable[[Site, str], Request], scale: int) -> Iterator[Timer]:
    with served(scale) as site:
        prepared = cache(partial(request_for, site))

        def timer(route: str) -> Timing:
            request, changes = prepared(route), not route.startswith("GET")
            if not changes:
                request()  # what a process reads once and then keeps is not timed
            start = time.perf_counter()
            reply = request()
            seconds = time.perf_counter() - start
            if reply.is_server_error:
                reply.raise_for_status()
            if changes and not reply.is_error:
                site.snapshot.restore()
            return Timing(seconds, f" ({reply.status_code})" if reply.is_error else "")

        yield timer


REST = Section(
    f"REST routes, with {SIZE}.",
    {_PROBE: None} | {route: _PROBE for route in EXPECTED if route != _PROBE},
    partial(_timer_at, _rest),
)
PAGES = Section(
    f"Pages and their forms, with {SIZE}.",
    {_PROBE: None} | dict.fromkeys(ROUTES, _PROBE),
    partial(_timer_at, _page),
)
