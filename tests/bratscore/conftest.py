"""The whole run shares its services. A test keeps apart with its own challenge and teams."""

import os
from pathlib import Path

import pytest

from tests.support.joining import mailing_site
from tests.support.servers import Servers
from tests.support.service import Service, small_cases


@pytest.fixture(scope="session")
def servers():
    started = Servers()
    yield started
    started.close()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("embedded"), batch_cases=2) as service:
        yield service


@pytest.fixture(scope="session")
def deployed(tmp_path_factory, servers):
    with Service(tmp_path_factory.mktemp("deployed"), servers, batch_cases=2) as service:
        yield service


@pytest.fixture(scope="session")
def mailing(tmp_path_factory):
    """Embedded, with a real mail server, so that people can sign up."""
    with mailing_site(tmp_path_factory.mktemp("mailing")) as service:
        yield service


@pytest.fixture(params=["embedded", "deployed"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    return small_cases(tmp_path_factory.mktemp("cases"), 6)


@pytest.fixture
def spawning(monkeypatch):
    """Workers that start from now on spawn their processes, which then inherit nothing."""
    folder = Path(__file__).parents[1] / "support/spawning"
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
