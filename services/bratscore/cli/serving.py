"""Starts the API and, in the embedded setting, its worker."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack

from bratscore.cli.api_processes import keep_api_processes
from bratscore.cli.embedded import embedded_worker
from bratscore.cli.local import local_runtime
from bratscore.platform.logs import configure_logs
from bratscore.platform.settings import Settings
from bratscore.web.server import address_of, allow_many_connections, run_api

log = logging.getLogger(__name__)


def serve(
    settings: Settings, listener: socket.socket, worker_processes: int, api_processes: int = 1
) -> None:
    """Until SIGTERM or Ctrl-C, which let the requests and jobs in hand finish."""
    configure_logs()
    allow_many_connections()
    # uvicorn raises the signal again once it has stopped, and by default that would skip clean-up.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        runtime = stack.enter_context(local_runtime(settings))
        if settings.data and worker_processes:
            stack.enter_context(embedded_worker(runtime, settings.data, worker_processes))
        if settings.data:  # for the links that `bratscore admin --data` prints
            (settings.data / "address").write_text(address_of(listener))
        log.info("serving at %s", address_of(listener))
        if api_processes == 1:
            run_api(runtime, listener)
        else:
            keep_api_processes(settings, listener, api_processes)
