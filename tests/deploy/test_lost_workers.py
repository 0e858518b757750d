"""Workers that die, vanish, stop or meet a case that kills them."""

import pytest

from tests.support import faults
from tests.support.ledger import Audit
from tests.support.servers import wait_for
from tests.support.service import phase_path

DOUBLE_MESSAGES = """
for _, message in ipairs(redis.call('lrange', KEYS[1], 0, -1)) do
  redis.call('lpush', KEYS[1], message)
end
"""


def test_a_killed_worker_and_a_killed_child_lose_nothing(stack, ledger, held):
    first = held()
    faults.crash(first.worker)
    first.gate.open()
    second = held()
    second.worker.signal(second.pid)
    second.gate.open()

    assert ledger.audit([first.entry, second.entry]) == Audit()
    for each in (first, second):
        assert "crashed, was killed" in ledger.faults_met(each.entry)[0]
    wait_for(lambda: not stack.api.exec("ls", "/scratch"), what="their scratch folders to go")


@pytest.mark.parametrize("fault", [faults.cut_off, faults.paused])
def test_a_worker_that_returns_after_its_lease_changes_nothing(stack, ledger, held, fault):
    late = held()
    with fault(late.worker):
        late.gate.holder()  # another worker has the batch now
        late.gate.open()
        assert ledger.audit([late.entry]) == Audit()

    def has_let_go():
        lines = [line for line in late.worker.logs() if late.entry.id in line]
        return any("taken over" in line or "outage" in line for line in lines)

    wait_for(has_let_go, what="the late worker to try to finish")
    assert ledger.audit([late.entry]) == Audit()


def test_a_worker_told_to_stop_finishes_the_batch_in_hand(stack, ledger, held):
    busy = held()
    busy.worker.docker("kill", "--signal=TERM")
    busy.worker.docker("update", "--restart=no")
    host = busy.worker.inspect()["Config"]["Hostname"]
    slots = f"select name from worker_slots where name like '{host}:%'"
    wait_for(lambda: len(stack.rows(slots)) == 1, what="its idle process to leave")
    assert busy.worker.inspect()["State"]["Running"]

    busy.gate.open()

    assert busy.worker.docker("wait").strip() == "0"
    assert stack.rows(slots) == []
    busy.worker.docker("update", "--restart=unless-stopped")
    busy.worker.docker("start")
    assert ledger.audit([busy.entry]) == Audit()
    assert ledger.faults_met(busy.entry) == []


def test_without_workers_the_status_says_so_and_tasks_sent_twice_count_once(stack, ledger):
    stack.wait_until_whole()
    with faults.killed(stack.workers[0]), faults.killed(stack.workers[1]):
        entry = ledger.send(ledger.make(stack.team()))
        wait_for(lambda: "No worker is alive" in entry.view()["message"])
        assert (entry.view()["status"], entry.view()["workers_alive"]) == ("queued", 0)
        metrics = stack.metrics()
        assert metrics["bratscore_workers scoring"] == 0
        assert metrics["bratscore_jobs_waiting scoring"] >= 1
        assert metrics["bratscore_oldest_wait_seconds scoring"] > 0
        messages = wait_for(lambda: int(stack.in_redis("llen", "scoring")))
        stack.in_redis("eval", DOUBLE_MESSAGES, "1", "scoring")
        assert int(stack.in_redis("llen", "scoring")) == 2 * messages

    wait_for(lambda: stack.in_redis("llen", "scoring") == "0", what="the tasks to be delivered")
    assert ledger.audit([entry]) == Audit()


def test_cases_that_crash_or_hang_their_worker_fail_alone(stack, ledger):
    stack.wait_until_whole()
    failures_before = stack.metrics()["bratscore_failures_total"]
    poisoned = [ledger.send(ledger.make(stack.team(), trap)) for trap in ("crash", "hang")]
    wait_for(lambda: all(ledger.faults_met(entry) for entry in poisoned))

    bystander = ledger.send(ledger.make(stack.team()))

    assert ledger.audit([bystander]) == Audit()
    assert poisoned[1].view()["status"] == "running"
    for entry in poisoned:
        view = entry.team.wait(entry.id)
        assert (view["status"], view["error"]) == ("failed", None)
        quota = entry.team.ok("GET", f"{phase_path(ledger.challenge)}/quota")
        assert quota["left_in_total"] == 100_000
        failures = stack.organizer.ok("GET", "/failures")
        (why,) = [each["error"] for each in failures if each["submission"] == entry.id]
        assert "Gave up after 3 attempts" in why
        assert "scoring case BraTS-SYN-00001-000" in why
    quota = bystander.team.ok("GET", f"{phase_path(ledger.challenge)}/quota")
    assert quota["left_in_total"] == 100_000 - 1
    metrics = stack.metrics()
    assert metrics["bratscore_failures_total"] == failures_before + 2
    assert metrics["bratscore_open_failures"] == failures_before + 2
