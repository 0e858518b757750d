"""The image's health check: a worker has a fresh heartbeat, and the API answers.

Neither depends on the database, Redis or the object store, whose outage a restart would not mend.
"""

import os
import sys
import time
from http.client import HTTPConnection

STALE_SECONDS = 30


def is_healthy() -> bool:
    heartbeat = os.environ["BRATSCORE_HEARTBEAT_FILE"]
    if os.path.exists(heartbeat):
        return time.time() - os.path.getmtime(heartbeat) < STALE_SECONDS
    connection = HTTPConnection("127.0.0.1", 8000, timeout=5)
    connection.request("GET", "/healthz")
    return connection.getresponse().status == 200


if __name__ == "__main__":
    try:
        sys.exit(None if is_healthy() else "unhealthy")
    except OSError as error:
        sys.exit(f"no heartbeat of a worker, and no answer from the API: {error}")
