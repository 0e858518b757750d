"""CPU time and peak memory, of a call or of another process."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from scoring_core.records import Cell

ROOT = Path(__file__).resolve().parents[2]
PEERS_PYTHON = ROOT / ".venv-peers/bin/python"

# A child inherits its parent's peak, so a small process in between starts it and reports.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
_MAXRSS_PER_MIB = 1024**2 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    peak_mib: float


def cpu_seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """The median CPU time of a few calls."""
    return in_turns([call], repeats)[0]


def in_turns(calls: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """Each call's median CPU time. They take turns, so that a drift in speed touches all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for call, own in zip(calls, times, strict=True):
            start = time.process_time()
            call()
            own.append(time.process_time() - start)
    return list(map(median, times))


def wall_seconds(
    command: Sequence[object], environment: Mapping[str, str], text: str = ""
) -> float:
    """How long someone waits for a command that must succeed. The text is its standard input."""
    start = time.perf_counter()
    words = list(map(str, command))
    done = subprocess.run(
        words, env=environment, input=text, capture_output=True, text=True, cwd=ROOT
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return time.perf_counter() - start


def usage(command: Sequence[object], text: str = "") -> Usage:
    """Run a command to its end, with the text as its standard input."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, input=text, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    seconds, peak = done.stdout.split()
    return Usage(float(seconds), int(peak) / _MAXRSS_PER_MIB)


def peak_mib(process_id: int) -> float:
    """The most memory that a running process has held so far. Needs Linux."""
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def score_command(scheme: str, references: Path, predictions: Path) -> list[object]:
    options = ["--scheme", scheme, "--ref", references, "--pred", predictions, "--jobs", 1]
    return [sys.executable, "-m", "bratscore", "score", *options]


def run_peer(
    script: str, jobs: Sequence[Mapping[str, object]], python: Path = PEERS_PYTHON
) -> tuple[list[Any], Usage]:
    """The answer to each job from a script in `benchmarks/peers`, and what its process used."""
    with tempfile.NamedTemporaryFile() as out:
        command = [python, "-m", f"benchmarks.peers.{script}", out.name]
        used = usage(command, json.dumps(jobs, default=str))
        return json.load(out), used


def disagreements(
    ours: Mapping[str, Cell], theirs: Mapping[str, Cell], tolerance: float = 1e-9
) -> list[str]:
    """Each of their cells that ours does not match."""
    return [
        f"{name}: {own} against {other}"
        for name, other in theirs.items()
        if (own := ours[name]) != other
        and (own is None or other is None or not abs(own - other) <= tolerance)
    ]
