import pytest

from tests.support.pages import PASSWORD, Visitor, Windows, chromium
from tests.support.provider import Provider
from tests.support.service import Service


@pytest.fixture(scope="session")
def provider():
    started = Provider()
    yield started
    started.close()


@pytest.fixture(scope="session")
def site(tmp_path_factory, provider):
    """A job's first fault is final here, so that a test can cause a failure."""
    settings = {"max_attempts": 1, "max_upload_bytes": 4 * 1024**2, **provider.settings}
    with Service(tmp_path_factory.mktemp("pages"), workers=1, **settings) as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run, because Playwright keeps an event loop running in this thread."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def windows(browser, site):
    opened = Windows(browser, site.url)
    yield opened
    opened.close()
    assert opened.faults == []
    assert opened.other_hosts == []


@pytest.fixture
def with_password():
    def make(service):
        user = service.team()
        reply = Visitor(service.url, user.token).send_form(
            "/account/password", new_password=PASSWORD
        )
        assert reply.status_code == 303
        return user

    return make
