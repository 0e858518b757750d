"""The site on which routes and commands are timed: that of the tests that walk every route.

It is embedded, and has no worker once it is set up, so that its state can be put back at any time.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sqlalchemy import delete, select

from benchmarks.support.cases import scratch
from bratscore.client.apply import apply_file
from bratscore.client.connection import Connection
from bratscore.domain.submissions.runs import output_prefix
from bratscore.tables.challenges import Phase
from bratscore.tables.contents import PhaseContent, Use
from bratscore.tables.jobs import WorkerSlot
from tests.bratscore.api import test_every_route as rest
from tests.bratscore.web import test_every_route as pages
from tests.support.growth import grow
from tests.support.joining import mailing_site, register, secret_of, sign_up
from tests.support.pages import PASSWORD, Visitor
from tests.support.provider import Provider
from tests.support.service import Service, User, phase_path, small_cases
from tests.support.site import site_keys, site_names
from tests.support.sizes import Snapshot, grow_walks, served_here

TEAMS, CASES = 5, 6
SIZE = f"{TEAMS} teams in each of three challenges, and {CASES} cases in each phase"


@dataclass(frozen=True)
class Site:
    service: Service
    rest_world: Any
    page_world: Any
    values: dict[str, Any]  # of the challenge `open`, for the commands and requests
    snapshot: Snapshot


@contextmanager
def served(scale: int) -> Iterator[Site]:
    with served_here((site := _site(scale)).service):
        gc.freeze()  # or a request might wait for a search through all of this process's objects
        yield site


@cache
def _site(scale: int) -> Site:
    cases = small_cases(scratch("cases"), CASES * scale)
    provider = Provider()  # its thread ends with the process
    with mailing_site(scratch("site"), **provider.settings, requests_per_second=10**6) as service:
        rest_world = rest.make_world(service, cases, scratch("walk"))
        page_world = pages.make_world(service, cases)
        values = _open_challenge(service, cases)
        values |= _mailed_links(service, values["mate"]) | _of_the_walk(service, rest_world, cases)
        values |= {"provider": provider, "application": _application(service, values["file"])}
        with served_here(service):
            grow_walks(service, rest_world, page_world, TEAMS * scale)
            grow(service.runtime, values["fair"], TEAMS * scale, service.organizer.email)
            _record_contents(service)
            _forget_worker(service)
            values |= _last_steps(service, rest_world.users["owner"], cases)
    return Site(service, rest_world, page_world, values, Snapshot(service, scratch("snapshot")))


def _record_contents(service: Service) -> None:
    """The copied phases have no files, which `admin apply` would look for without such a record."""
    with service.runtime.database.write() as session:
        for phase_id in session.scalars(select(Phase.id)).all():
            session.add(PhaseContent(phase_id=phase_id, fingerprint=phase_id, use=Use.HANDED_OUT))


def _forget_worker(service: Service) -> None:
    """While it seems alive, a ranking of over 50 teams is left to it, and so is never made."""
    with service.runtime.database.write() as session:
        session.execute(delete(WorkerSlot))


def _application(service: Service, file: Path) -> Any:
    """The body with which `admin apply` ends."""
    connection = Connection(service.url, service.organizer.token)
    with patch.object(connection, "json", wraps=connection.json) as sent:
        apply_file(connection, file, "", lambda items, _: items)
    return sent.call_args.kwargs["json"]


def _mailed_links(service: Any, mate: User) -> dict[str, Any]:
    """The secrets of links that are still unused, and a user who has a password."""
    returning, newcomer = sign_up(service), {"name": "A Person", "affiliation": "A Lab"}
    Visitor(service.url, returning.token).send_form("/account/password", new_password=PASSWORD)
    service.anonymous.ok("POST", "/sign-up", json={"email": "newcomer@b.org", **newcomer})
    service.anonymous.ok("POST", "/password-reset", json={"email": returning.email})
    earlier = len(service.inbox.to(mate.email))
    Visitor(service.url).send_form("/sign-in/oidc/address", email=mate.email)
    return {
        "returning": returning,
        "sign_up_secret": secret_of(service, "newcomer@b.org"),
        "reset_secret": secret_of(service, returning.email, 2),
        "provider_secret": secret_of(service, mate.email, earlier + 1),
        "invitation_secret": secret_of(service, "new@b.org"),
    }


def _of_the_walk(service: Service, walk: Any, cases: Any) -> dict[str, Any]:
    """The walk's run is given an output, as it has none to download."""
    part = f"{output_prefix(walk.identifiers['run_id'])}/0-{len(cases.good)}"
    service.runtime.store.put(part, cases.good)
    organizer = walk.users["organizer"]
    return {
        "walk": walk.identifiers,
        "walk_organizer": organizer.email,
        "walk_organizer_id": organizer.ok("GET", "/me")["id"],
    }


def _last_steps(service: Service, walker: User, cases: Any) -> dict[str, Any]:
    """What needs the site at its full size, or the worker gone."""
    backup, organizer = cases.folder / "backup.zip", service.organizer
    ranking = organizer.ok("POST", f"{phase_path('open')}/rankings", json={"bootstraps": 20})
    service.admin("backup", backup).check_returncode()
    failed = organizer.ok("GET", f"{phase_path('open')}/submissions?status=failed")
    queued = walker.upload("walk-away", cases.poor).raise_for_status().json()
    return {
        "backup": backup,
        "walker": walker,
        "ranking": ranking["id"],
        "failed": failed[0]["id"],
        "queued": queued["id"],
    }


def _open_challenge(service: Any, cases: Any) -> dict[str, Any]:
    """A challenge that anyone may join, with people and submissions at every step of the way."""
    organizer, inputs = service.organizer, cases.folder / "poor"
    keys = site_keys(service.folder, "opens", inputs) | {"terms": "Cite us."}
    keys |= {"enrolment": None, "registration": "open"}
    phase = {"inputs": str(inputs), "entry": "picked"}
    service.challenge(cases.references, slug="open", phase=phase, **keys)
    exclusion = "exclude", "open/validation", "BraTS-SYN-00002-000", "--reason=To be included"
    service.admin(*exclusion).check_returncode()
    people = {name: sign_up(service) for name in ("lead", "mate", "applicant", "stranger")}
    lead = register(people["lead"], "open")
    for person in people.values():
        person.ok("POST", "/challenges/open/terms/acceptances", json={"version": 1})
    for name in ("mate", "applicant"):
        people[name].ok("PUT", "/challenges/open/join-request", json={"name": lead.team})
    answer = {"email": people["mate"].email, "accept": True}
    lead.ok("POST", "/challenges/open/team/answers", json=answer)
    sent = {name: lead.submit("open", getattr(cases, name))["id"] for name in ("fair", "good")}
    organizer.ok("POST", f"{phase_path('open')}/rankings", json={"bootstraps": 20})
    invitation = lead.ok("POST", "/invitations", json={"email": "new@b.org", "team": lead.team})
    (cases.folder / "paper.pdf").write_bytes(b"%PDF-1.7")
    (cases.folder / "poor.zip").write_bytes(cases.poor)
    rows = (f"listed{n}@example.org,Listed {n}\n" for n in range(len(list(inputs.iterdir()))))
    (cases.folder / "people.csv").write_text("".join(["email,team\n", *rows]))
    return {
        **site_names(organizer, "open", "opens"),
        **people,
        **sent,
        "organizer": organizer,
        "cases": cases.folder,
        "file": max(service.folder.glob("challenge*.yaml"), key=lambda path: path.stat().st_mtime),
        "invitation": invitation,
        "link": service.inbox.link("new@b.org"),
        "token": lead.ok("GET", "/tokens")[0]["id"],
    }
