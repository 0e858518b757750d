"""One compose stack for the whole run. Its limits are short, so that faults pass quickly."""

import itertools
import ssl
from types import SimpleNamespace

import pytest

from tests.support.faults import Gate
from tests.support.ledger import Entries, Ledger
from tests.support.stack import Stack, stand_in_images

_gate_numbers = itertools.count()


@pytest.fixture(scope="session")
def entries(tmp_path_factory):
    return Entries(tmp_path_factory.mktemp("entries"), cases=6)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    limits = {"lease_seconds": 6, "case_seconds": 8, "max_attempts": 3, "upload_idle_seconds": 4}
    folder = tmp_path_factory.mktemp("stack")
    with Stack(folder, stand_in_images(), processes=2, batch_cases=2, **limits) as started:
        started.wait_until_whole()
        yield started


@pytest.fixture(scope="session")
def ledger(stack, entries):
    return Ledger(stack, entries)


@pytest.fixture
def held(stack, ledger):
    """Sends an entry, and returns once a worker is in the middle of one of its batches."""
    stack.wait_until_whole()
    gates = []

    def send():
        gates.append(gate := Gate(stack.gates, f"hold{next(_gate_numbers)}"))
        entry = ledger.send(ledger.make(stack.team(), gate.word))
        host, pid = gate.holder()
        (worker,) = [each for each in stack.workers if each.inspect()["Id"].startswith(host)]
        return SimpleNamespace(entry=entry, gate=gate, worker=worker, pid=pid)

    yield send
    for gate in gates:
        gate.open()


@pytest.fixture(scope="session")
def tls(stack):
    """Trusts the proxy's own certificate authority, and no other."""
    root = "/data/caddy/pki/authorities/local/root.crt"
    return ssl.create_default_context(cadata=stack.proxy.exec("cat", root))
