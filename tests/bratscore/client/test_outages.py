import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import pytest

from bratscore.client import ApiError, Client, api, retries
from bratscore.client.connection import Connection
from bratscore.client.errors import retry_after_seconds
from tests.support.relay import Relay
from tests.support.service import Service


@pytest.fixture
def pauses(monkeypatch):
    """The client's clock, on which a pause takes no time."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: 1 + sum(taken))
    monkeypatch.setattr(retries, "time", clock)
    monkeypatch.setattr(api, "time", clock)
    return taken


@pytest.fixture
def relay(embedded, run, team):
    with Relay(embedded.url) as relay:
        run.become(team, relay.url)
        yield relay


def test_one_submission_whatever_breaks(run, team, relay, pauses, mets, cases):
    relay.faults["POST"] = ["cut", (503, {"Retry-After": "40"}), "lost", (502, {}), "lost"]

    sent = run.json("submit", cases.folder / "good", "--challenge", mets, "--no-check")

    keys = relay.headers("Idempotency-Key", "POST")
    assert len(keys) == 6 and len(set(keys)) == 1 and keys[0]
    assert pauses[1] == 40
    assert [each["id"] for each in team.ok("GET", "/submissions")] == [sent["id"]]
    assert team.wait(sent["id"])["status"] == "scored"


def test_after_giving_up_the_printed_key_finds_the_submission(
    embedded, run, relay, pauses, cases, team
):
    slug = embedded.challenge(cases.references, phase={"quota": {"total": 1}})
    command = ["submit", cases.folder / "good", "--challenge", slug, "--no-check"]
    relay.faults["POST"] = ["lost", *[(503, {"Retry-After": "200"})] * 3]

    given_up = run(*command)

    key = relay.headers("Idempotency-Key", "POST")[0]
    assert given_up.status == 1 and f"--key {key}" in given_up.err
    assert run.json(*command, "--key", key)["id"] == run.json("status")[0]["id"]
    assert len(run.json("status")) == 1


def test_a_refusal_is_not_repeated(embedded, relay, pauses, cases):
    slug = embedded.challenge(cases.references, phase={"quota": {"per_day": 1}})
    with Client(patience_seconds=10**6) as client:
        client.submit(cases.folder / "good", slug, check=False)
        with pytest.raises(ApiError) as refused:
            client.submit(cases.folder / "good", slug, check=False)

    assert (refused.value.code, pauses) == ("quota-day", [])
    assert refused.value.retry_at


def test_polling_keeps_the_pace_that_it_is_given(embedded, team, mets, cases, pauses):
    view = team.submit(mets, cases.good)
    running = view | {"status": "running"}
    answers = [
        httpx.Response(200, json=running, headers={"Retry-After": "7"}),
        httpx.Response(429, headers={"Retry-After": "11"}),
        httpx.Response(200, json=running),
        httpx.Response(200, json=view),
    ]
    transport = httpx.MockTransport(lambda request: answers.pop(0))

    ended = Client(Connection(embedded.url, transport=transport)).wait(view["id"])

    assert (ended.status, pauses) == ("scored", [7, 11, 1])


def test_retry_after_may_be_a_date_or_nonsense():
    def seconds(text):
        return retry_after_seconds(httpx.Response(503, headers={"Retry-After": text}))

    assert 3500 < seconds(format_datetime(datetime.now(UTC) + timedelta(hours=1), True)) <= 3600
    assert seconds("soon") == seconds("-5") == seconds("Mon, 01 Jan 2001 00:00:00 GMT") == 0


def test_waiting_survives_a_restart(tmp_path, cases):
    with Service(tmp_path, workers=0) as service:
        slug, team = service.challenge(cases.references), service.team()
        noticed = threading.Event()

        def restart(line):
            if not noticed.is_set():
                noticed.set()
                service.api.command[service.api.command.index("--workers") + 1] = "1"
                service.api.start()

        def kill(submission):
            if not noticed.is_set():
                service.api.kill()

        with Client(service.url, team.token, say=restart) as client:
            sent = client.submit(cases.folder / "good", slug, check=False)
            ended = client.wait(sent, watch=kill, timeout_seconds=300)

    assert noticed.is_set() and ended.status == "scored"


def test_a_look_fails_at_once_and_names_the_server(run, relay, pauses):
    relay.faults["GET"] = ["cut", (200, {"Content-Type": "text/html"})]

    assert f"{relay.url.removeprefix('http://')} did not answer" in run("leaderboard").err
    assert "does not answer as a bratscore service" in run("leaderboard").err
    assert pauses == []
