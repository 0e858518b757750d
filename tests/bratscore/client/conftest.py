import io
import json
import os
import sys
from functools import partial

import pytest

from tests.support.entries import Dataset
from tests.support.offline import bratscore


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test may see, or replace, the login of whoever runs it."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in [name for name in os.environ if name.startswith("BRATSCORE_")]:
        monkeypatch.delenv(name)


class Terminal:
    """Runs commands in this process."""

    def __init__(self, capsys, monkeypatch):
        self._run, self._patch = partial(bratscore, capsys), monkeypatch

    def __call__(self, *arguments, stdin=""):
        self._patch.setattr(sys, "stdin", io.StringIO(stdin))
        return self._run(*arguments)

    def ok(self, *arguments, **options):
        done = self(*arguments, **options)
        assert done.status == 0, done.err
        return done.out

    def json(self, *arguments):
        return json.loads(self.ok(*arguments, "--json"), parse_constant=pytest.fail)

    def become(self, user, url=None):
        self._patch.setenv("BRATSCORE_SERVER", url or str(user.base_url))
        self._patch.setenv("BRATSCORE_TOKEN", user.token)
        return user


@pytest.fixture
def run(capsys, monkeypatch):
    return Terminal(capsys, monkeypatch)


@pytest.fixture(scope="session")
def mets(embedded, cases):
    return embedded.challenge(cases.references)


@pytest.fixture(scope="session")
def image_challenge(embedded, tmp_path_factory):
    dataset = Dataset(tmp_path_factory.mktemp("dataset"))
    return embedded.challenge(dataset.references, phase=dataset.phase())


@pytest.fixture
def team(embedded, run):
    return run.become(embedded.team())
