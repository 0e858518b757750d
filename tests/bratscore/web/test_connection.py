"""A deadline goes by when a request reached the machine, however late the API gets to read it."""

import json
import random
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.client import HTTPResponse

import httpx
import pytest
from sqlalchemy import select

from bratscore.tables.challenges import Phase
from tests.support.service import Service, phase_path


def upload_bytes(team, challenge, content):
    request = httpx.Request(
        "POST", "http://localhost", files={"file": ("a.zip", content)}, headers={"Accept": "*/*"}
    )
    body = request.read()
    head = (
        f"POST /api/v1{phase_path(challenge)}/submissions HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {team.token}\r\nContent-Type: {request.headers['content-type']}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says when bytes were received.")
def test_a_stalled_api_accepts_what_came_before_the_deadline_and_nothing_later(tmp_path, cases):
    with Service(tmp_path) as service, ExitStack() as stack, ThreadPoolExecutor() as pool:
        challenge = service.challenge(cases.references)
        too_large_to_buffer = random.Random(0).randbytes(12 * 1024**2)
        small, large, unfinished, late = (
            upload_bytes(service.team(), challenge, content)
            for content in (cases.good, too_large_to_buffer, cases.good, cases.good)
        )
        service.api.popen.send_signal(signal.SIGSTOP)
        try:
            address = "127.0.0.1", service.port
            senders = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(4)]
            for sender, sent in zip(senders, (small, large, unfinished[:-20]), strict=False):
                pool.submit(sender.sendall, sent)
            time.sleep(2)
            closes = datetime.now(UTC).isoformat()
            time.sleep(0.1)
            senders[2].sendall(unfinished[-20:])
            senders[3].sendall(late)
            time.sleep(0.5)
            with service.runtime.database.write() as session:
                phase = session.scalars(select(Phase)).one()
                phase.definition = phase.definition | {"closes": closes}
        finally:
            service.api.popen.send_signal(signal.SIGCONT)
        statuses = [int(sender.recv(1000).split()[1]) for sender in senders]

    assert statuses == [202, 202, 403, 403]


def test_waiting_behind_its_own_earlier_request_gains_an_upload_no_time(tmp_path, cases):
    with Service(tmp_path, workers=0) as service:
        challenge, team = service.challenge(cases.references), service.team()
        queued = team.upload(challenge, cases.good).json()["id"]
        poll = (
            f"GET /api/v1/submissions/{queued}?wait=3 HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {team.token}\r\n\r\n"
        )
        upload = upload_bytes(team, challenge, random.Random(0).randbytes(50_000))
        with socket.create_connection(("127.0.0.1", service.port), 60) as sender:
            # The server stops reading once a second request has begun behind the first.
            for piece in (poll.encode(), upload[:1], upload[1:2], upload[2:-1000]):
                sender.sendall(piece)
                time.sleep(0.2)
            assert answer_from(sender)["status"] == "queued"
            time.sleep(0.5)
            finished_at = datetime.now(UTC)
            sender.sendall(upload[-1000:])
            arrived_at = datetime.fromisoformat(answer_from(sender)["arrived_at"])

    assert arrived_at > finished_at - timedelta(seconds=1)


def answer_from(sender):
    response = HTTPResponse(sender)
    response.begin()
    return json.load(response)
