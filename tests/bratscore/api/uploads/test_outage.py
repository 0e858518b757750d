"""Uploads that are under way while the database is away for longer than an upload's row lives."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Event

import psycopg

from bratscore.tables.submissions import Upload
from tests.bratscore.api.uploads.test_intake import CLOSING, MULTIPART, OPENING, count
from tests.support.servers import wait_for
from tests.support.service import Service, phase_path

IDLE_SECONDS = 2  # a row lives for twice as long


@contextmanager
def database_away(servers, service):
    name = service.runtime.database.engine.url.database
    with psycopg.connect(f"{servers.postgres_url}/postgres", autocommit=True) as connection:
        connection.execute(f"alter database {name} allow_connections false")
        backends = "select pg_terminate_backend(pid) from pg_stat_activity where datname = %s"
        connection.execute(backends, [name])
        yield
        connection.execute(f"alter database {name} allow_connections true")


def trickle(team, challenge, may_end):
    def body():
        yield OPENING
        while not may_end.wait(0.1):
            yield b"x"
        yield CLOSING

    return team.post(f"{phase_path(challenge)}/submissions", content=body(), headers=MULTIPART)


def test_an_outage_neither_ends_an_upload_nor_makes_it_late(tmp_path, servers, cases):
    limits = {"upload_idle_seconds": IDLE_SECONDS, "lease_seconds": 3}
    with Service(tmp_path, servers, workers=1, **limits) as service, ThreadPoolExecutor(8) as pool:
        team, challenge = service.team(), service.challenge(cases.references)
        during, after, sent = Event(), Event(), []
        try:
            # Each is kept at another moment, so a sweep would come before one of them.
            for may_end in (during, *[after] * 5):
                sent.append(pool.submit(trickle, team, challenge, may_end))
                time.sleep(IDLE_SECONDS / 10)
            wait_for(lambda: count(service, Upload) == len(sent))
            with database_away(servers, service):
                during.set()
                time.sleep(2.5 * IDLE_SECONDS)
                back_at = datetime.now(UTC)
            time.sleep(IDLE_SECONDS)
        finally:
            during.set()
            after.set()
        replies = [each.result() for each in sent]

    assert [reply.status_code for reply in replies] == [202] * len(sent)
    assert datetime.fromisoformat(replies[0].json()["arrived_at"]) < back_at
