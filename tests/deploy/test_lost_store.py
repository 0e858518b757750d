"""S3 is away for a minute. The embedded server's slow tests use that minute."""

import os
import signal
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support import faults
from tests.support.ledger import Audit
from tests.support.servers import wait_for
from tests.support.service import Service
from tests.support.stack import TRAPS


@pytest.fixture(scope="module")
def outage(stack, ledger):
    """Begins while a submission is being scored, and after another has been."""
    stack.wait_until_whole()
    earlier = ledger.send(ledger.make(stack.team()))
    assert ledger.audit([earlier]) == Audit()
    gate = faults.Gate(stack.gates, "holdstore")
    under_way = ledger.send(ledger.make(stack.team(), gate.word))
    gate.holder()
    with ExitStack() as away:
        away.enter_context(faults.killed(stack.s3))
        gate.open()
        yield SimpleNamespace(
            earlier=earlier, under_way=under_way, clock=faults.Stopwatch(), end=away.close
        )


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, entries):
    """With every limit at its default."""
    folder = tmp_path_factory.mktemp("embedded")
    (folder / "scratch").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(TRAPS), prepend=os.pathsep)
        patch.setenv("GATES", str(folder))
        service = Service(folder, scratch=folder / "scratch")
    with service:
        service.slug = service.challenge(entries.references)
        yield service


def hold_in(embedded, entries, word):
    gate = faults.Gate(embedded.folder, word)
    entry = entries.make(embedded.team(), gate.word)
    entry.id = entry.team.upload(embedded.slug, entry.content).json()["id"]
    return entry, gate, gate.holder()[1]


def assert_scored_once(embedded, entry):
    view = entry.team.wait(entry.id)
    assert (view["status"], view["progress"]["cases_done"]) == ("scored", 6)
    assert entry.team.get(f"/submissions/{entry.id}/cases.csv").content == entry.csv
    rows = entry.team.board(embedded.slug)["rows"]
    assert [row["submission_id"] for row in rows if row["team"] == entry.team.team] == [entry.id]


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_without_the_store_uploads_are_told_to_retry_and_the_rest_answers(stack, ledger, outage):
    entry = ledger.make(stack.team())

    response = entry.team.upload(ledger.challenge, entry.content)

    assert (response.status_code, "retry-after" in response.headers) == (503, True)
    assert entry.team.ok("GET", "/submissions") == []
    assert outage.under_way.view()["status"] == "running"
    assert entry.team.board(ledger.challenge)["rows"]
    readiness = stack.readiness()
    assert readiness.status_code == 503
    assert (readiness.json()["store"], readiness.json()["database"]) == (False, True)


def test_with_default_settings_work_resumes_within_a_minute_of_a_lost_worker(embedded, entries):
    entry, gate, pid = hold_in(embedded, entries, "holdchild")

    os.kill(pid, signal.SIGKILL)
    lost = faults.Stopwatch()
    gate.holder()

    assert lost.seconds < 60
    gate.open()
    assert_scored_once(embedded, entry)


def test_the_embedded_server_finishes_its_work_after_sigkill(embedded, entries):
    entry, gate, pid = hold_in(embedded, entries, "holdserver")

    embedded.api.popen.kill()
    embedded.api.popen.wait()
    wait_for(lambda: has_ended(pid), what="its worker to die with it")
    gate.open()
    abandoned = list((embedded.folder / "scratch").iterdir())
    embedded.api.start()
    embedded.wait_until_up()

    assert_scored_once(embedded, entry)
    assert abandoned
    wait_for(lambda: not any(each.exists() for each in abandoned), what="its scratch to be cleaned")


def test_work_goes_on_when_the_store_is_back_after_a_minute(stack, ledger, outage):
    outage.clock.wait_until(seconds=60)
    assert [each.health() for each in (stack.api, *stack.workers)] == ["healthy"] * 3
    assert outage.under_way.view()["status"] == "running"

    outage.end()

    stack.wait_until_whole()
    later = ledger.send(ledger.make(stack.team()))
    assert ledger.audit([outage.earlier, outage.under_way, later]) == Audit()
    assert len(ledger.faults_met(outage.under_way)) > 3  # more often than a faulty job is tried
