"""Starts the API and, in the embedded setting, its worker."""

import signal
import socket
import sys
from contextlib import ExitStack

from bratscore.api.app import create_app
from bratscore.api.server import make_server
from bratscore.database.migrate import migrate
from bratscore.embedded import embedded_worker
from bratscore.logs import configure_logs
from bratscore.runtime import Runtime
from bratscore.settings import Settings


def serve(settings: Settings, listener: socket.socket, worker_processes: int) -> None:
    """Until SIGTERM or Ctrl-C, which let the requests and jobs in hand finish."""
    configure_logs()
    # uvicorn raises the signal again once it has stopped, and by default that would skip clean-up.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    runtime = Runtime(settings)
    migrate(runtime.database)
    with ExitStack() as stack:
        if settings.data and worker_processes:
            stack.enter_context(embedded_worker(runtime, settings.data, worker_processes))
        make_server(create_app(runtime)).run([listener])
