"""Dice and HD95 of three regions in memory: against the fastest rivals, and in either order.

Everyone starts from two label maps of uint8. Each figure is the median of the cases' own ratios.
"""

from collections.abc import Sequence
from functools import partial
from operator import truediv
from statistics import median
from typing import Any

import numpy as np

from benchmarks.peers.scripts import REGIONS, WAYS, load
from benchmarks.support.cases import Pair, all_pairs
from benchmarks.support.measuring import disagreements, in_turns, run_peer
from benchmarks.support.report import Report
from scoring_core import load_scheme, score_arrays
from scoring_core.kernels.masks import LabelRuns
from scoring_core.kernels.selection import select
from scoring_core.kernels.shells import Direction
from scoring_core.schemes import build_scheme

DICE_AND_HD95 = {"labels": [1, 2, 3], "regions": REGIONS, "metrics": ["dice", "hd95"]}
_FLOAT32_TOLERANCE = 1e-4


def run(pairs: Sequence[Pair] = ()) -> bool:
    pairs, report = pairs or all_pairs(), Report()
    answers = run_peer("rivals", [{"pair": pair.paths} for pair in pairs])[0]
    schemes = {"Dice and HD95": build_scheme(DICE_AND_HD95), "2026-goat": load_scheme("2026-goat")}
    differences: dict[str, list[str]] = {way: [] for way in WAYS}
    seconds: dict[str, list[list[float]]] = {name: [] for name in schemes}
    for pair, answer in zip(pairs, answers, strict=True):
        *in_f, (i, j, k) = load(pair.paths)
        in_c = [np.ascontiguousarray(each) for each in in_f]
        score = partial(score_arrays, spacing_mm=(i, j, k))
        ours = score(in_c[0], in_c[1], schemes["Dice and HD95"])
        differences["k-d tree"] += disagreements(ours, answer["k-d tree"]["values"])
        theirs = answer["mikan-rs"]["values"]
        own_hd95 = _hd95_as_in_mikan(in_f, (i, j, k), theirs)
        differences["mikan-rs"] += disagreements(ours | own_hd95, theirs, _FLOAT32_TOLERANCE)
        for name, scheme in schemes.items():
            calls = [partial(score, *arrays, scheme) for arrays in (in_f, in_c)]
            seconds[name].append(in_turns(calls, 7))
    own = [in_f for in_f, _ in seconds["Dice and HD95"]]
    for way in WAYS:
        report.agreement(way, differences[way])
        others = [answer[way]["seconds"] for answer in answers]
        ratios = list(map(truediv, others, own))
        detail = f"{1000 * median(own):.1f} ms against {1000 * median(others):.0f} ms"
        detail += f"; the worst case {min(ratios):.1f}×"
        report.at_least(f"Dice and HD95 against {way}", median(ratios), 8, 12, detail)
    for name, times in seconds.items():
        ratio = median(in_c / in_f for in_f, in_c in times)
        report.at_most(f"C order against Fortran order, {name}", ratio, 1.2, 1)
    return report.passed


def _hd95_as_in_mikan(
    volumes: list[Any], spacing_mm: tuple[float, ...], theirs: dict[str, float]
) -> dict[str, float]:
    """Our HD95 of each region as mikan-rs defines it.

    It takes the larger of the two directions' percentiles, and each of those is the nearest
    rank's distance, without interpolation.
    """
    values, spacing = {}, spacing_mm[::-1]
    for name, labels in REGIONS.items():
        if f"hd95_{name}" in theirs:
            one, other = (LabelRuns.of(each).mask(labels).solid(spacing).border for each in volumes)
            distances_mm = []
            for source, target in ((one, other), (other, one)):
                rank = ((source.total - 1) * 19 + 9) // 20 + 1  # the nearest, with halves down
                distances_mm += select([Direction(source, target, spacing)], rank, rank)
            values[f"hd95_{name}"] = max(distances_mm)
    return values
