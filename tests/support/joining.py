"""A service that sends mail, and strangers who sign up to it."""

import itertools
from contextlib import contextmanager

from tests.support.mail import Inbox
from tests.support.service import Service, User

_numbers = itertools.count(1)


@contextmanager
def mailing_site(folder, servers=None, **settings):
    """The service, with its mail server as `inbox`. Keywords are settings."""
    with (
        Inbox() as inbox,
        Service(
            folder, servers, workers=1, public_url="{url}", **inbox.settings, **settings
        ) as service,
    ):
        service.inbox = inbox
        yield service


def new_address():
    return f"person{next(_numbers)}@example.org"


def new_network():
    """The header of a proxy on loopback, so that tests do not share one rate limit."""
    return {"X-Forwarded-For": f"2001:db8:{next(_numbers):x}::1"}


def secret_of(site, email, count=1):
    return site.inbox.link(email, count).rpartition("/")[2]


def sign_up(site, email=None, **more):
    """A stranger with a proved address, and no team."""
    email = email or new_address()
    person = {"email": email, "name": "A Person", "affiliation": "A Lab", **more}
    earlier = len(site.inbox.to(email))
    site.anonymous.ok("POST", "/sign-up", json=person, headers=new_network())
    confirmation = {"secret": secret_of(site, email, earlier + 1)}
    token = site.anonymous.ok("POST", "/sign-up/confirm", json=confirmation)["token"]
    return User(site.url, token, email)


def register(user, challenge, team=None):
    """Let the user create a team."""
    user.team = team or f"Registered {next(_numbers)}"
    user.ok("POST", f"/challenges/{challenge}/team", json={"name": user.team})
    return user


def open_challenge(site, cases, **keys):
    return site.challenge(cases.references, **{"enrolment": None, "registration": "open"} | keys)
