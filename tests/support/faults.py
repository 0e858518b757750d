"""Ways to hurt a stack. Each lasts for its `with` block."""

import socket
import time
from contextlib import contextmanager

from tenacity import Retrying, stop_after_attempt

from tests.support.images import run
from tests.support.needs import docker
from tests.support.servers import wait_for
from tests.support.service import phase_path


@contextmanager
def paused(container):
    # runc gives up freezing a container whose processes are busy, and then leaves it running.
    for attempt in Retrying(stop=stop_after_attempt(5), reraise=True):
        with attempt:
            container.docker("pause")
    try:
        yield
    finally:
        container.docker("unpause")


@contextmanager
def stopped(container):
    container.docker("stop")
    try:
        yield
    finally:
        container.docker("start")


@contextmanager
def killed(container):
    container.docker("kill")
    container.docker("wait")
    try:
        yield
    finally:
        container.docker("start")


@contextmanager
def cut_off(container):
    """Its packets to the database, Redis and the store vanish."""
    networks = container.inspect()["NetworkSettings"]["Networks"]
    (backend,) = [name for name in networks if name.endswith("_backend")]
    container.docker("network", "disconnect", backend)
    try:
        yield
    finally:
        container.docker("network", "connect", backend)


def crash(container):
    """SIGKILL to the role's main process. Returns once Docker has restarted it by itself."""
    started = container.inspect()["State"]["StartedAt"]
    container.signal(container.children()[0])
    wait_for(lambda: container.inspect()["State"]["StartedAt"] != started, what="the restart")


@contextmanager
def scratch_full(stack):
    """From a container of its own, since any of the stack's may be killed meanwhile."""
    image, volume = stack.variables["BRATSCORE_IMAGE"], f"{stack.project}_scratch:/scratch"
    shell = [docker(), "run", "--rm", "--network=none", "-v", volume, "--entrypoint=sh", image]
    run(*shell, "-c", "! cat /dev/zero >/scratch/filler")
    try:
        yield
    finally:
        run(*shell, "-c", "rm /scratch/filler")


@contextmanager
def upload_broken_off(stack, challenge, entry, tls=None):
    """Sends 60% of an upload, and hangs up when the block ends. With `tls`, through the proxy."""
    opening = '--x\r\nContent-Disposition: form-data; name="file"; filename="a.zip"\r\n\r\n'
    body = opening.encode() + entry.content + b"\r\n--x--\r\n"
    head = [
        f"POST /api/v1{phase_path(challenge)}/submissions HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {entry.team.token}",
        f"Idempotency-Key: {entry.key}",
        "Content-Type: multipart/form-data; boundary=x",
        f"Content-Length: {len(body)}",
    ]
    plain = socket.create_connection(("127.0.0.1", stack.tls_port if tls else stack.port), 60)
    with tls.wrap_socket(plain, server_hostname="localhost") if tls else plain as connection:
        connection.sendall("\r\n".join([*head, "", ""]).encode() + body[: len(body) * 6 // 10])
        yield


class Gate:
    """Holds the worker that reaches a file named after it. See tests/deploy/traps."""

    def __init__(self, folder, word):
        self.word, self._file = word, folder / word
        self._file.touch()

    def holder(self):
        """Waits for a worker to arrive, and returns its host name and process id."""
        held = self._file.with_suffix(".held")
        wait_for(held.exists, what="a worker to reach the gate")
        host, pid = held.read_text().split()
        held.unlink()
        return host, int(pid)

    def open(self):
        self._file.unlink(missing_ok=True)


class Stopwatch:
    def __init__(self):
        self._started = time.monotonic()

    @property
    def seconds(self):
        return time.monotonic() - self._started

    def wait_until(self, seconds):
        time.sleep(max(seconds - self.seconds, 0))
