"""The API, Redis, PostgreSQL and the scratch disk fail in the middle of the work."""

import re

import httpx
import pytest

from tests.support import faults
from tests.support.ledger import Audit
from tests.support.servers import wait_for

LARGE_BYTES = 16 * 1024**2  # 60% of it is more than one stored part


def wait_for_first_part(stack):
    """Returns the prefix of the one upload that is under way."""
    (upload,) = wait_for(lambda: stack.rows("select id from uploads"), what="the upload")
    prefix = f"uploads/{upload['id']}"
    wait_for(lambda: stack.objects(prefix), what="a part of the upload")
    return prefix


def assert_that_a_retry_makes_one_submission(stack, ledger, entry, prefix):
    first_id = ledger.send(entry).id
    assert ledger.send(entry).id == first_id
    assert ledger.audit([entry]) == Audit()
    wait_for(lambda: not stack.objects(prefix), what="the broken upload to be deleted")
    wait_for(lambda: not stack.rows("select id from uploads"), what="its row to be deleted")


@pytest.mark.parametrize("route", ["direct", "through the proxy"])
def test_an_upload_that_breaks_off_leaves_nothing(stack, ledger, tls, route):
    """A part is stored before the sender has finished, so the proxy streams."""
    entry = ledger.make(stack.team(), padding_bytes=LARGE_BYTES)
    with faults.upload_broken_off(stack, ledger.challenge, entry, route != "direct" and tls):
        prefix = wait_for_first_part(stack)

    assert entry.team.ok("GET", "/submissions") == []
    assert_that_a_retry_makes_one_submission(stack, ledger, entry, prefix)


def test_a_killed_api_loses_nothing_that_it_accepted(stack, ledger, held):
    accepted, unlucky = held(), ledger.make(stack.team(), padding_bytes=LARGE_BYTES)
    cases_before = stack.metrics()["bratscore_cases_total"]
    with faults.upload_broken_off(stack, ledger.challenge, unlucky):
        prefix = wait_for_first_part(stack)
        faults.crash(stack.api)
    accepted.gate.open()

    assert_that_a_retry_makes_one_submission(stack, ledger, unlucky, prefix)
    assert ledger.audit([accepted.entry]) == Audit()
    # A new process reports the whole count, as any other replica would.
    assert 6 + 2 <= stack.metrics()["bratscore_cases_total"] - cases_before <= 6 + 6


def celery_delivers(stack, ledger):
    """Every worker listens, the API's wake-up call reaches Redis, and a worker takes it."""

    def pushes():
        found = re.search(r"cmdstat_lpush:calls=(\d+)", stack.in_redis("info", "commandstats"))
        return int(found[1]) if found else 0

    if stack.in_redis("client", "list").count("cmd=brpop") < len(stack.workers):
        return False
    before = pushes()
    stack.team().submit(ledger.challenge, b"refused at once")
    return pushes() > before and stack.in_redis("llen", "scoring") == "0"


@pytest.mark.parametrize("fault", [faults.killed, faults.paused])
def test_uploads_are_taken_and_scored_while_redis_is_away(stack, ledger, held, fault):
    under_way, new = held(), ledger.make(stack.team())
    with fault(stack.redis):
        response = new.team.upload(ledger.challenge, new.content)
        assert response.status_code == 202
        new.id = response.json()["id"]
        under_way.gate.open()
        assert ledger.audit([under_way.entry, new]) == Audit()
        wait_for(lambda: not stack.readiness().json()["broker"])
        readiness = stack.readiness()
        assert (readiness.status_code, readiness.json()["status"]) == (200, "degraded")

    wait_for(lambda: celery_delivers(stack, ledger), what="Celery to resume")


def test_flushing_redis_loses_no_queued_work(stack, ledger):
    stack.wait_until_whole()
    entries = [ledger.make(stack.team()) for _ in range(4)]
    with faults.paused(stack.workers[0]), faults.paused(stack.workers[1]):
        for entry in entries:
            ledger.send(entry)
        wait_for(lambda: stack.in_redis("llen", "scoring") != "0", what="queued tasks")
        stack.in_redis("flushall")

    assert ledger.audit(entries) == Audit()
    wait_for(lambda: celery_delivers(stack, ledger), what="Celery to resume")


def test_a_database_that_is_away_for_longer_than_a_lease_costs_no_attempt(stack, ledger, held):
    working, finishing, refused = held(), held(), ledger.make(stack.team())
    with faults.killed(stack.postgres):
        away = faults.Stopwatch()
        finishing.gate.open()
        response = refused.team.upload(ledger.challenge, refused.content)
        assert (response.status_code, "retry-after" in response.headers) == (503, True)
        wait_for(lambda: not stack.readiness().json()["database"])
        assert stack.readiness().status_code == 503
        assert httpx.get(f"{stack.url}/healthz").status_code == 200
        away.wait_until(seconds=7)
    stack.wait_until_whole()

    assert ledger.audit([finishing.entry, ledger.send(refused)]) == Audit()
    working.gate.open()
    assert ledger.audit([working.entry]) == Audit()
    causes = ledger.faults_met(working.entry) + ledger.faults_met(finishing.entry)
    assert causes and all(cause.startswith("OperationalError") for cause in causes)


def test_work_waits_for_a_full_scratch_disk(stack, ledger):
    with faults.scratch_full(stack):
        entry = ledger.send(ledger.make(stack.team(), as_tar_gz=True))
        # More often than a faulty job may be tried.
        wait_for(lambda: len(ledger.faults_met(entry)) > 3, what="four tries")
        (job,) = [
            job
            for job in stack.organizer.ok("GET", "/queue")["jobs"]
            if job["submission"] == entry.id
        ]
        assert "No space left" in job["error"]
        assert stack.metrics()["bratscore_jobs_retrying scoring"] == 1

    assert ledger.audit([entry]) == Audit()
