"""Serves in this process, so that nothing outlives it, while a thread gives the tour."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bratscore.cli import serving
from bratscore.cli.demo.material import claim_folder
from bratscore.cli.demo.tour import give_tour
from bratscore.cli.output import errors
from bratscore.cli.remote import explained, say
from bratscore.platform.settings import Settings
from bratscore.web.server import address_of
from scoring_core.workflows.parallel import usable_cores

_MOST_WORKERS = 4


def run_demo(settings: Settings, data: Path, listener: socket.socket, browser: bool) -> None:
    folder, address = claim_folder(data).resolve(), address_of(listener)
    failures: list[Exception] = []
    stopped = threading.Event()

    def tour() -> None:
        try:
            with explained():
                give_tour(settings, address, folder, browser)
        except Exception as error:
            if not stopped.is_set():
                failures.append(error)
                os.kill(os.getpid(), signal.SIGTERM)

    say(f"Starting the service. Its log is {data / 'service.log'}.")
    threading.Thread(target=tour, daemon=True).start()
    with _logging_to(data / "service.log"), suppress(SystemExit):
        try:
            serving.serve(settings, listener, min(usable_cores(), _MOST_WORKERS))
        finally:
            stopped.set()
    if failures:
        raise failures[0]


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """The service and its workers log to standard error. Only our own lines stay on it."""
    descriptor = sys.stderr.fileno()
    with os.fdopen(os.dup(descriptor), "w") as terminal, path.open("ab") as log:
        errors.redirected_to = terminal
        os.dup2(log.fileno(), descriptor)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), descriptor)
            errors.redirected_to = None
