"""Several API processes on one listening socket, so that the API can use more than one core."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from bratscore.platform.logs import configure_logs
from bratscore.platform.runtime import Runtime
from bratscore.platform.settings import Settings
from bratscore.web.server import run_api

_RESTART_PAUSE_SECONDS = 1

log = logging.getLogger(__name__)


def keep_api_processes(settings: Settings, listener: socket.socket, count: int) -> None:
    """Replace each process that dies. When an exception ends this, let all of them finish."""

    def start() -> BaseProcess:
        # A forked child would share this process's database connections.
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=_serve, args=(settings, listener))
        process.start()
        return process

    processes: list[BaseProcess] = []
    try:
        while True:
            while len(processes) < count:
                processes.append(start())
            wait([process.sentinel for process in processes])
            time.sleep(_RESTART_PAUSE_SECONDS)
            for dead in [process for process in processes if not process.is_alive()]:
                log.error("an API process ended with status %s; starting another", dead.exitcode)
                processes.remove(dead)
    finally:
        listener.close()
        for process in processes:
            process.terminate()
        for process in processes:
            process.join()


def _serve(settings: Settings, listener: socket.socket) -> None:
    configure_logs()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C would end it with a traceback
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    run_api(Runtime(settings), listener)


def _stop_with_parent() -> None:
    """An orphan would keep the port from the next server."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
