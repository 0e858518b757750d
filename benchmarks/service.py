"""One 200-case submission on PostgreSQL, Redis and SeaweedFS, by the wall clock.

A machine's speed drifts, so each round measures every setting, and a figure is the median of the
rounds' own ratios.
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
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

_SCHEME, _CASES, _ROUNDS = "2026-mets", 200, 15
_WARMING_ROUNDS = 3  # in which each worker fetches its references


class Times(NamedTuple):
    """Seconds until the moment that the service records as the end."""

    from_first_byte: float
    from_reply: float  # all that workers can shorten


class Round(NamedTuple):
    one: Times
    one_again: Times
    two: Times
    two_again: Times
    offline_seconds: float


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


def _with_changes(predictions: Path) -> bytes:
    """Every twentieth file gets another time in its gzip header: new content, the same work."""
    for path in sorted(predictions.iterdir())[::20]:
        content = bytearray(path.read_bytes())
        content[4] ^= 1
        path.write_bytes(content)
    return bytes(zipped(predictions))


class _Setting:
    """A service with some workers. It is frozen between its turns, so that it disturbs no other."""

    def __init__(self, service: Service, references: Path) -> None:
        self._service, self._challenge = service, service.challenge(references, _SCHEME)
        self._signal(signal.SIGSTOP)

    def first_and_again(self, archive: bytes, changed: bytes) -> tuple[Times, Times]:
        """By a new team, as a team's own results would be reused."""
        with self._thawed():
            team = self._service.team()
            first = _until_scored(team, self._challenge, archive)
            return first, _until_scored(team, self._challenge, changed)

    @contextmanager
    def _thawed(self) -> Iterator[None]:
        service = self._service
        self._signal(signal.SIGCONT)
        wait_for(
            lambda: len(service.organizer.ok("GET", "/queue")["workers"]) == len(service.workers)
        )
        time.sleep(0.3)  # for the housekeeping that fell due
        yield
        self._signal(signal.SIGSTOP)

    def _signal(self, number: int) -> None:
        for process in self._service.processes:
            os.killpg(process.popen.pid, number)


def _offline_seconds(references: Path, archive: Path) -> float:
    command = [*BRATSCORE, "score", "--scheme", _SCHEME, "--jobs", "2"]
    start = time.perf_counter()
    subprocess.run(
        [*command, "--ref", references, "--pred", archive], check=True, capture_output=True
    )
    return time.perf_counter() - start


def _measure() -> list[Round]:
    load_scheme(_SCHEME).warm_up()
    references, predictions = as_folders(list(islice(cycle(pairs_of_shape(BRATS_SHAPE)), _CASES)))
    archive, saved = zipped(predictions), scratch("archive") / "predictions.zip"
    saved.write_bytes(archive)
    changed = _with_changes(predictions)
    with closing(Servers()) as servers, ExitStack() as stack:
        one, two = (
            _Setting(stack.enter_context(Service(scratch("service"), servers, workers)), references)
            for workers in (1, 2)
        )
        rounds = [
            Round(
                *one.first_and_again(archive, changed),
                *two.first_and_again(archive, changed),
                _offline_seconds(references, saved),
            )
            for _ in range(_WARMING_ROUNDS + _ROUNDS)
        ]
    return rounds[_WARMING_ROUNDS:]


def run() -> bool:
    rounds, report = _measure(), Report()

    def compare(pick: Callable[[Round], tuple[float, float]]) -> tuple[float, str]:
        pairs = list(map(pick, rounds))
        ratios = sorted(first / second for first, second in pairs)
        first, second = map(median, zip(*pairs, strict=True))
        spread = f"rounds {ratios[0]:.2f} to {ratios[-1]:.2f}"
        return median(ratios), f"{first:.2f} s and {second:.2f} s; {spread}"

    ratio, detail = compare(lambda each: (each.one.from_reply, each.two.from_reply))
    report.at_least("Two workers against one, from the 202", ratio, 1.7, 1.9, detail)
    ratio, detail = compare(lambda each: (each.one.from_first_byte, each.two.from_first_byte))
    report.note("  the upload included", f"{ratio:.2f}×".ljust(18) + detail)
    ratio, detail = compare(lambda each: (each.two.from_first_byte, each.offline_seconds))
    report.at_most("Upload to scored against `bratscore score`", ratio, 1.5, 1, detail)
    ratio, detail = compare(lambda each: (each.one.from_first_byte, each.one_again.from_first_byte))
    report.at_least("Resubmission with 5% changed, the upload included", ratio, 5, 10, detail)
    ratio, detail = compare(lambda each: (each.two.from_first_byte, each.two_again.from_first_byte))
    report.note("  with two workers", f"{ratio:.2f}×".ljust(18) + detail)
    return report.passed
