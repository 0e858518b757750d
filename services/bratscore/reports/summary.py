"""Each column's mean with its interval, laid out by metric and region."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bratscore.reports import samples
from bratscore.reports.scoring import Scoring
from scoring_core.records import Cell, Column


@dataclass(frozen=True)
class Estimate:
    column: Column
    value: Cell  # as in the result's `mean` row
    interval: tuple[float, float] | None
    count: int  # the cases or subjects that it rests on


@dataclass(frozen=True)
class Summary:
    estimates: list[Estimate]
    size: int
    samples: int


@dataclass(frozen=True)
class Matrix:
    """Metrics that have the same regions: one row a metric."""

    regions: tuple[str, ...]
    rows: list[list[Estimate]]


def summarise(scoring: Scoring) -> Summary:
    columns = scoring.scheme.columns
    if scoring.by_subject:
        population = samples.of_subjects([scoring], columns)
        counts = [population.size] * len(columns)
    else:
        values = scoring.values(list(scoring.row_names), columns)
        population = samples.of_cases(values[..., None])
        counts = np.count_nonzero(~np.isnan(values), axis=0).tolist()
    ends = [(math.nan, math.nan)] * len(columns)
    if population.size > 1:
        ends = samples.interval(population.bootstrap()[..., 0]).T.tolist()
    means = scoring.result.summary["mean"]
    estimates = [
        Estimate(column, means.get(column.name), _known(low, high, count), count)
        for column, (low, high), count in zip(columns, ends, counts, strict=True)
    ]
    return Summary(estimates, population.size, population.samples)


def _known(low: float, high: float, count: int) -> tuple[float, float] | None:
    """Resampling one value would claim certainty."""
    return (low, high) if count > 1 and not math.isnan(low) else None


def by_metric(columns: Iterable[Column]) -> list[list[Column]]:
    groups: dict[str, list[Column]] = {}
    for column in columns:
        groups.setdefault(column.metric, []).append(column)
    return list(groups.values())


def matrices(summary: Summary, columns: Sequence[Column]) -> list[Matrix]:
    estimates = {each.column: each for each in summary.estimates}
    tables: dict[tuple[str, ...], list[list[Estimate]]] = {}
    for group in by_metric(columns):
        regions = tuple(column.region for column in group)
        tables.setdefault(regions, []).append([estimates[column] for column in group])
    return [Matrix(regions, rows) for regions, rows in tables.items()]
