"""One site that holds both walks over every route, to be called again and again at any size."""

import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from bratscore.web.app import create_app
from bratscore.web.server import listen, make_server
from tests.bratscore.api import test_every_route as rest
from tests.bratscore.web import test_every_route as pages
from tests.support.growth import grow


@contextmanager
def served_here(site):
    """Takes over the site's port, so that its queries are made in this process and by no worker."""
    site.close()
    site.runtime.publisher.request = lambda picker: None  # its thread would add queries at random
    server = make_server(create_app(site.runtime))
    thread = threading.Thread(target=server.run, args=([listen("127.0.0.1", site.port)],))
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


class Snapshot:
    def __init__(self, site, folder):
        self._data, self._objects = site.runtime.settings.data, folder / "objects"
        self._rows = sqlite3.connect(":memory:")
        shutil.copytree(self._data / "objects", self._objects)
        files = filter(Path.is_file, self._objects.rglob("*"))
        self._names = [each.relative_to(self._objects) for each in files]
        with closing(sqlite3.connect(self._data / "bratscore.db")) as live:
            live.backup(self._rows)

    def restore(self):
        with closing(sqlite3.connect(self._data / "bratscore.db")) as live:
            live.execute("pragma synchronous = off")
            self._rows.backup(live)
            live.execute("pragma wal_checkpoint(truncate)")  # or the next request would do it
        for name in self._names:
            if not (live_object := self._data / "objects" / name).exists():
                live_object.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self._objects / name, live_object)


def grow_walks(site, rest_world, page_world, count):
    organizer = rest_world.users["organizer"].email
    grow(site.runtime, rest_world.identifiers["submission_id"], count, organizer)
    organizer = page_world.visitors["organizer"].signed_in_as
    grow(site.runtime, page_world.names["submission_id"], count, organizer)


def rest_request(site, world, route):
    """A function that calls the route as the role that gets furthest, or of equals sees most."""
    by_role = dict(zip(rest.ROLES, rest.EXPECTED[route], strict=True))
    role = min(reversed(by_role), key=lambda each: (by_role[each] >= 400, by_role[each] < 405))
    if set(by_role.values()) == {401, 403}:
        role, world.users["site"] = "site", site.organizer
    return lambda: rest.call(world, role, route)


def page_request(world, route):
    """A function that asks for the page, or sends its form, as the visitor who may do most."""
    method, template = route.split()
    allowed = pages.ALLOWED.get(route, {"site organizer"})
    visitor = world.visitors["site organizer" if "site organizer" in allowed else "member"]
    address = template.format(**world.names, run_id="none")
    form = {**pages.FORM, "team": world.team, "csrf": visitor.csrf()}
    content = {"params": world.query} if method == "GET" else {"data": form}
    cookies = dict(visitor.cookies)

    def send():
        try:
            return visitor.request(method, address, **content)
        finally:
            visitor.cookies = cookies  # the request may have signed the visitor out

    return send
