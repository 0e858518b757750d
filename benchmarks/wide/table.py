"""Times the rows of a section at both sizes, and prints each beside its baseline."""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_ROUNDS = 3
_ONCE_FROM_SECONDS = 4  # a row that takes so long on the larger input is timed there only once
_WORST_ROWS = 10


class Timing(NamedTuple):
    seconds: float


Timer = Callable[[str], Timing]  # does the row of that name once


@dataclass(frozen=True)
class Section:
    title: str
    baselines: Mapping[str, str | None]  # each row's baseline is another row, which may have none
    timer_at: Callable[[int], AbstractContextManager[Timer]]  # for 1 or 10 times the small input
    untimed: Mapping[str, str] = field(default_factory=dict)  # with the reason


class Row(NamedTuple):
    name: str
    small_seconds: float
    large_seconds: float
    baseline: str | None
    in_baselines: float  # at the larger size

    @property
    def growth(self) -> float:
        return self.large_seconds / self.small_seconds

    @property
    def failed(self) -> bool:
        return math.isnan(self.growth)

    def __str__(self) -> str:
        times = f"{self.small_seconds * 1000:9,.1f}{self.large_seconds * 1000:11,.1f}"
        against = f"{self.in_baselines:7.2f}× {self.baseline}" if self.baseline else ""
        return f"{times}{self.growth:7.1f}×  {self.name:<72}{against}".rstrip()


def timed(call: Callable[[], object]) -> Timing:
    start = time.perf_counter()
    call()
    return Timing(time.perf_counter() - start)


def _measure(section: Section, names: Sequence[str]) -> list[Row]:
    """The rows and sizes take turns, so that a drift in the machine's speed touches all alike."""
    small, large = ({name: list[Timing]() for name in names} for _ in range(2))
    with section.timer_at(1) as time_small, section.timer_at(10) as time_large:
        for name in [*names] * _ROUNDS:
            small[name].append(_attempt(time_small, name))
            if not large[name] or large[name][0].seconds < _ONCE_FROM_SECONDS:
                large[name].append(_attempt(time_large, name))
    rows = []
    for name in names:
        seconds, baseline = _median(large[name]), section.baselines[name]
        ratio = seconds / _median(large[baseline or name])
        rows.append(Row(name, _median(small[name]), seconds, baseline, ratio))
    return rows


def _attempt(timer: Timer, name: str) -> Timing:
    """A row that fails has no time, and the others go on."""
    try:
        return timer(name)
    except Exception as error:
        print(f"FAILED: {name}: {error}", flush=True)
        return Timing(math.nan)


def _median(timings: Sequence[Timing]) -> float:
    return float(np.median([each.seconds for each in timings]))  # NaN if any is


def print_table(section: Section, pattern: str) -> list[Row]:
    """Time and print the rows whose names match, and their baselines."""
    wanted = {name for name in section.baselines if re.search(pattern, name)}
    for name in reversed(list(section.baselines)):  # a baseline comes before its rows
        if name in wanted:
            wanted.add(section.baselines[name] or name)
    if not wanted:
        return []
    _print_heading(section.title)
    rows = _measure(section, [name for name in section.baselines if name in wanted])
    print(*rows, sep="\n", flush=True)
    for name, reason in section.untimed.items():
        if re.search(pattern, name):
            print(f"{'not timed':>28}  {name}: {reason}")
    return rows


def print_worst(rows: Sequence[Row]) -> None:
    rows = [row for row in rows if not row.failed]
    _print_heading("The rows furthest from their baselines.")
    print(*sorted(rows, key=lambda row: -row.in_baselines)[:_WORST_ROWS], sep="\n")
    _print_heading("The rows that grow most.")
    print(*sorted(rows, key=lambda row: -row.growth)[:_WORST_ROWS], sep="\n")


def _print_heading(title: str) -> None:
    columns = f"{'small ms':>9}{'large ms':>11}{'growth':>8}{'':75}large, against its baseline"
    print(f"\n{title}\n{columns}", flush=True)
