"""One 200-case submission on PostgreSQL, Redis and SeaweedFS, by the wall clock."""

import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path
from statistics import median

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


def _until_scored(team: User, challenge: str, archive: bytes) -> float:
    """From the first byte sent to the moment that the service records as the end."""
    start = time.time()
    submission = team.upload(challenge, archive).json()
    while submission["status"] in ("queued", "running"):
        time.sleep(0.25)
        submission = team.ok("GET", f"/submissions/{submission['id']}")
    if submission["cases_scored"] != _CASES:
        raise RuntimeError(submission)
    return datetime.fromisoformat(submission["finished_at"]).timestamp() - start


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
) -> tuple[float, float]:
    """Each repeat is a new team's, as a team's own results would be reused."""
    teams = [service.team() for _ in range(_REPEATS)]
    first = median(_until_scored(team, challenge, archive) for team in teams)
    return first, median(_until_scored(team, challenge, changed) for team in teams)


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

    def against(first: float, second: float) -> str:
        return f"{first:.2f} s against {second:.2f} s"

    report = Report()
    report.at_least("Two workers against one", one / two, 1.7, 1.9, against(two, one))
    label = "Upload to scored against `bratscore score`"
    report.at_most(label, two / offline, 1.5, 1, against(two, offline))
    label = "Resubmission with 5% changed, one worker"
    report.at_least(label, one / again_one, 5, 10, against(again_one, one))
    report.note("The same with two workers", f"{two / again_two:.2f}×  {against(again_two, two)}")
    return report.passed
