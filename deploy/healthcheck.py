"""The image's health check: a worker has a fresh heartbeat, and the API answers.

Neither depends on the database, Redis or the object store, whose outage a restart would not mend.
With `--wait`, it waits instead until the API and all three are ready.
"""

import os
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

STALE_SECONDS = 30
WAIT_SECONDS = 180


def api_answers(path: str) -> bool:
    with suppress(OSError, HTTPException):
        connection = HTTPConnection("127.0.0.1", 8000, timeout=5)
        connection.request("GET", path)
        return b'"status":"ok"' in connection.getresponse().read()
    return False


def is_healthy() -> bool:
    heartbeat = os.environ["BRATSCORE_HEARTBEAT_FILE"]
    if os.path.exists(heartbeat):
        return time.time() - os.path.getmtime(heartbeat) < STALE_SECONDS
    return api_answers("/healthz")


def becomes_ready() -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    while not (ready := api_answers("/readyz")) and time.monotonic() < deadline:
        time.sleep(0.5)
    return ready


if __name__ == "__main__":
    sys.exit(not (becomes_ready() if sys.argv[1:] == ["--wait"] else is_healthy()))
