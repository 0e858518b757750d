"""The change from an earlier result, on the cases or subjects that both have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bratscore.reports import samples
from bratscore.reports.scoring import Scoring
from scoring_core.ranking import resampling, wilcoxon
from scoring_core.ranking.cells import judge_cells
from scoring_core.ranking.pairs import bootstrap_p
from scoring_core.ranking.ranks import Array
from scoring_core.records import Column

Verdict = Literal["better", "worse", "mixed", "unclear", "same"]


@dataclass(frozen=True)
class ColumnChange:
    column: Column
    before: float
    now: float
    difference: float
    interval: tuple[float, float] | None  # of the difference
    p: float  # two-sided, with Holm's adjustment over the columns
    verdict: Verdict  # "mixed": the test and the mean point in opposite directions
    counts: tuple[int, int, int] | None  # cases that got better, stayed and got worse


@dataclass(frozen=True)
class Change:
    size: int
    columns: list[ColumnChange]


@dataclass(frozen=True)
class _Pairing:
    """Results are in the order (now, before)."""

    values: Array  # (columns, 2)
    samples: Array  # (samples, columns, 2)
    p: Array  # (columns, 2): one-sided, for that result being the better one
    counts: list[tuple[int, int, int]] | None


def compare(now: Scoring, before: Scoring, columns: Sequence[Column]) -> Change | None:
    """None under another scheme, or with fewer than two cases in common."""
    if now.scheme.fingerprint != before.scheme.fingerprint:
        return None
    signs = np.array([[-1.0 if column.better == "higher" else 1.0] for column in columns])
    if now.by_subject:
        costs, population = None, samples.of_subjects([now, before], columns)
    else:
        costs = _shared_costs(now, before, columns)
        population = samples.of_cases(costs * signs)
    if population.size < 2:
        return None
    drawn = population.bootstrap()
    p = _bootstrap_test(drawn * signs) if costs is None else _signed_rank_test(costs)
    counts = None if costs is None else _counts(costs)
    pairing = _Pairing(population.observed(), drawn, p, counts)
    return Change(population.size, _by_column(pairing, columns))


def _shared_costs(now: Scoring, before: Scoring, columns: Sequence[Column]) -> Array:
    """(cases, columns, 2) as a ranking of the two would average them; NaN where undefined."""
    cases = [case for case in now.row_names if case in before.row_names]
    values = np.stack([each.values(cases, columns) for each in (now, before)], axis=-1)
    cells = judge_cells(values, np.array(True), columns)
    return np.where(np.isnan(cells.numbers) & cells.kept[..., None], cells.fills, cells.numbers)


def _signed_rank_test(costs: Array) -> Array:
    once = resampling.each_once(len(costs))
    p = np.stack([wilcoxon.signed_rank_p(each, once)[0] for each in np.moveaxis(costs, 1, 0)])
    return p[:, [0, 1], [1, 0]]


def _bootstrap_test(costs: Array) -> Array:
    """A sample in which the metric is undefined speaks for neither result."""
    by_column = np.moveaxis(np.where(np.isnan(costs).any(axis=-1, keepdims=True), 0, costs), 1, 0)
    return np.array(
        [[bootstrap_p(c, samples.OPTIONS)[0, 1] for c in (two, two[:, ::-1])] for two in by_column]
    )


def _counts(costs: Array) -> list[tuple[int, int, int]]:
    now, before = costs[..., 0], costs[..., 1]
    counts = np.stack([now < before, now == before, now > before], axis=-1).sum(axis=0)
    return [tuple(each) for each in counts.tolist()]


def _difference(values: Array) -> Array:
    """Two infinite values have not changed."""
    now, before = values[..., 0], values[..., 1]
    return np.subtract(now, before, out=np.zeros_like(now), where=now != before)


def _by_column(pairing: _Pairing, columns: Sequence[Column]) -> list[ColumnChange]:
    defined = np.flatnonzero(~np.isnan(pairing.values).any(axis=1)).tolist()
    adjusted = wilcoxon.holm((2 * pairing.p[defined].min(axis=1)).clip(max=1)).tolist()
    differences = _difference(pairing.values).tolist()
    intervals = samples.interval(_difference(pairing.samples)).T.tolist()
    changes = []
    for at, p in zip(defined, adjusted, strict=True):
        now, before = pairing.values[at].tolist()
        counts = pairing.counts[at] if pairing.counts else None
        interval = None if counts and sum(counts) < 2 else tuple(intervals[at])
        gain = differences[at] if columns[at].better == "higher" else -differences[at]
        unchanged = not (counts[0] or counts[2]) if counts else intervals[at] == [0, 0]
        verdict = "same" if unchanged and not gain else _verdict(gain, pairing.p[at], p)
        changes.append(
            ColumnChange(columns[at], before, now, differences[at], interval, p, verdict, counts)
        )
    return changes


def _verdict(gain: float, one_sided: Array, p: float) -> Verdict:
    if p > samples.OPTIONS.alpha:
        return "unclear"
    if one_sided[0] < one_sided[1]:
        return "mixed" if gain < 0 else "better"
    return "mixed" if gain > 0 else "worse"
