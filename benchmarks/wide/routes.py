"""Every REST route and every page, asked as the walks of the tests ask them, or by a stand-in.

A row fails if its request is refused, so that none is quick for having done nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.wide.requests import PAGE_CALLS, REST_CALLS, Request, page_call, rest_call
from benchmarks.wide.site import SIZE, Site, served
from benchmarks.wide.table import Section, Timer, Timing
from tests.bratscore.api.test_every_route import EXPECTED
from tests.bratscore.web.test_every_route import ROUTES
from tests.support.sizes import page_request, rest_request

_PROBE = "GET /healthz"


def _rest(site: Site, route: str) -> Request:
    if route in REST_CALLS:
        return rest_call(site, route)
    request: Request = rest_request(site.service, site.rest_world, route)
    return request


def _page(site: Site, route: str) -> Request:
    if route in PAGE_CALLS:
        return page_call(site, route)
    request: Request = page_request(site.page_world, route)
    return request


def _time(request: Request) -> Timing:
    start = time.perf_counter()
    reply = request()
    seconds = time.perf_counter() - start
    if reply.is_error or reply.headers.get("Location", "").startswith("/sign-in?"):
        raise RuntimeError(f"It answers with the status {reply.status_code}.")
    return Timing(seconds)


@contextmanager
def _timer_at(request_for: Callable[[Site, str], Request], scale: int) -> Iterator[Timer]:
    with served(scale) as site:

        def timer(route: str) -> Timing:
            reads = route.startswith("GET")
            try:
                if reads:  # what a process reads once and then keeps is not timed
                    request_for(site, route)()
                return _time(request_for(site, route))
            finally:
                if not reads:
                    site.snapshot.restore()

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
