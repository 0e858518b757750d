"""Older years and related challenges against `2026-mets`, with both files read cold."""

from functools import partial
from typing import Any

from benchmarks.support.cases import all_pairs
from benchmarks.support.measuring import cpu_seconds
from benchmarks.support.report import Report
from scoring_core.scheme import Scheme
from scoring_core.schemes import build_scheme, bundled_names, load_scheme
from scoring_core.segmentation.scheme import SegmentationScheme

# Regions restated so that every scheme reads the same files.
_REGIONS = {
    "2021-gli": {"ET": [3], "TC": [1, 3], "WT": [1, 2, 3]},
    "menrt": {"GTV": [1, 2, 3]},
    "isles22": {"lesion": [1, 2, 3]},
    "autopet": {"lesion": [1, 2, 3]},
}
# No bundled scheme has both dilation and pooled HD95, but an organizer's own may.
_POOLED = ("2023-gli, pooled", "2025-gli, pooled")


def on_common_labels(name: str) -> Scheme[Any]:
    """A bundled scheme. A form of HD95 may follow its name, after a comma."""
    name, _, form = name.partition(", ")
    regions = _REGIONS.get(name) or _REGIONS.get(name.partition("-")[2])
    changes = {"hd95": {"form": form}} if form else {}
    return build_scheme({"extends": name, "labels": [1, 2, 3, 4], "regions": regions} | changes)


def _seconds(name: str) -> float:
    scheme, pairs = on_common_labels(name), all_pairs()
    scheme.warm_up()
    return sum(cpu_seconds(partial(pair.score_cold, scheme), 3) for pair in pairs) / len(pairs)


def run() -> bool:
    report, base = Report(), _seconds("2026-mets")
    report.note("2026-mets", f"{1000 * base:.1f} ms a case")
    for name in (*bundled_names(), *_POOLED):
        is_wanted = "2021" <= name[:4] <= "2025" or not name[0].isdigit()
        if is_wanted and isinstance(load_scheme(name.partition(",")[0]), SegmentationScheme):
            seconds = _seconds(name)
            report.at_most(name, seconds / base, 4, 2, f"{1000 * seconds:.1f} ms")
    return report.passed
