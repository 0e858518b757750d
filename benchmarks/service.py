"""One 200-case submission on PostgreSQL, Redis and SeaweedFS, by the wall clock."""

import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.support.cases import BRATS_SHAPE, as_folders, pairs_of_shape, scratch
from benchmarks.support.report import Report
from scoring_core.schemes import load_scheme
from tests.support.servers import Servers, wait_for
from tests.support.service import BRATSCORE, Service, User, zipped

_SCHEME, _CASES, _REPEATS = "2026-mets", 200, 5


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


class Times(NamedTuple):
    """Seconds until the moment that the service records as the end."""

    from_first_byte: float
    from_reply: float  # all that workers can shorten


def _until_scored(team: User, challenge: str, archive: bytes) -> Times:
    start = time.time()
    submission = team.upload(challenge, archive).json()
    replied = time.time()
    while submission["status"] in ("queued", "running"):
        time.sleep(1)  # as Retry-After asks
        submission = team.ok("GET", f"/submissions/{submission['id']}")
    if submission["cases_scored"] != _CASES:
        raise RuntimeError(submission)
    end = datetime.fromisoformat(submission["finished_at"]).timestamp()
    return Times(end - start, end - replied)


def _medians(runs: Iterable[Times]) -> Times:
    return Times(*map(median, zip(*runs, strict=True)))


def _with_changes(predictions: Path) -> bytes:
    """Every twentieth file gets another time in its gzip header: new content, the same work."""
    for path in sorted(predictions.iterdir())[::20]:
        content = bytearray(path.read_bytes())
        content[4] ^= 1
        path.write_bytes(content)
    return bytes(zipped(predictions))


def _add_worker(service: Service) -> None:
    wanted = len(service.organizer.ok("GET", "/queue")["workers"]) + 1
    service.start_worker()
    wait_for(lambda: len(service.organizer.ok("GET", "/queue")["workers"]) == wanted)


def _first_and_again(
    service: Service, challenge: str, archive: bytes, changed: bytes
) -> tuple[Times, Times]:
    """Each repeat is a new team's, as a team's own results would be reused."""
    teams = [service.team() for _ in range(_REPEATS)]
    first = _medians(_until_scored(team, challenge, archive) for team in teams)
    return first, _medians(_until_scored(team, challenge, changed) for team in teams)


def run() -> bool:
    load_scheme(_SCHEME).warm_up()
    references, predictions = as_folders(list(islice(cycle(pairs_of_shape(BRATS_SHAPE)), _CASES)))
    folder = scratch("service")
    archive = zipped(predictions)
    (folder / "predictions.zip").write_bytes(archive)
    changed = _with_changes(predictions)
    command = [*BRATSCORE, "score", "--scheme", _SCHEME, "--jobs", "2"]
    command += ["--ref", str(references), "--pred", str(folder / "predictions.zip")]
    offline = median(
        _seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        for _ in range(_REPEATS)
    )
    with closing(Servers()) as servers, Service(folder, servers, workers=0) as service:
        challenge = service.challenge(references, _SCHEME)
        _add_worker(service)
        one, again_one = _first_and_again(service, challenge, archive, changed)
        _add_worker(service)
        two, again_two = _first_and_again(service, challenge, archive, changed)
    report = Report()
    label, shared = "Two workers against one, from the 202", one.from_reply / two.from_reply
    report.at_least(label, shared, 1.7, 1.9, _against(two.from_reply, one.from_reply))
    report.note("  the upload included", _speed_up(two, one))
    label, online = "Upload to scored against `bratscore score`", two.from_first_byte
    report.at_most(label, online / offline, 1.5, 1, _against(online, offline))
    first, again = one.from_first_byte, again_one.from_first_byte
    label = "Resubmission with 5% changed, the upload included"
    report.at_least(label, first / again, 5, 10, _against(again, first))
    report.note("  with two workers", _speed_up(again_two, two))
    return report.passed


def _against(seconds: float, other_seconds: float) -> str:
    return f"{seconds:.2f} s against {other_seconds:.2f} s"


def _speed_up(fast: Times, slow: Times) -> str:
    ratio = slow.from_first_byte / fast.from_first_byte
    return f"{ratio:.2f}×".ljust(18) + _against(fast.from_first_byte, slow.from_first_byte)
