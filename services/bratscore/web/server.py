"""Runs the application under uvicorn."""

import gc
import resource
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from bratscore.api.waiting import Watcher
from bratscore.domain.access.caller import OPERATOR
from bratscore.platform.runtime import Runtime
from bratscore.web.app import create_app
from bratscore.web.connection import Connection

_DRAIN_SECONDS = 20
_OPEN_FILES = 24_576  # older versions of macOS allow no more
_KEEP_ALIVE_SECONDS = 75  # longer than a proxy's, which must not reuse a connection as it closes


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    # Accepted connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, watcher: Watcher) -> None:
        super().__init__(config)
        self._watcher = watcher

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watcher.close()
        await super().shutdown(sockets)


def allow_many_connections() -> None:
    """Each waiting client holds a file descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def make_server(app: FastAPI) -> uvicorn.Server:
    """A server that, when told to stop, answers the requests in hand first."""
    config = uvicorn.Config(
        app,
        loop="asyncio",
        http=Connection,
        log_config=None,
        access_log=False,  # an invitation's path holds its secret
        server_header=False,
        forwarded_allow_ips=app.state.runtime.settings.trusted_proxies,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    return _Server(config, app.state.watcher)


def run_api(runtime: Runtime, listener: socket.socket) -> None:
    """Serve until told to stop, in a process that is there for nothing else."""
    server = make_server(create_app(runtime))
    gc.freeze()  # Or each full collection would stop all requests to search the application.
    server.run([listener])


@contextmanager
def operator_socket(runtime: Runtime) -> Iterator[str]:
    """Serves the API to this user alone, as a site organizer, on a socket in a private folder.

    So `bratscore admin` takes the same routes whether the service is local or remote.
    """
    server = make_server(create_app(runtime, caller_without_token=OPERATOR))
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/api"
        listener = socket.create_server(path, family=socket.AF_UNIX)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield path
        finally:
            server.should_exit = True
            thread.join()
