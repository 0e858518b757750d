"""The columns of a segmentation table: their order, how they rank, and a missing case's values."""

from collections.abc import Iterator
from typing import Literal

from scoring_core.records import Cell, Column, Grid
from scoring_core.segmentation.definition import Definition, Metric
from scoring_core.segmentation.measures import MEASURES


def _cells(definition: Definition) -> Iterator[tuple[Metric, str]]:
    metrics, regions = definition.metrics, definition.reported_regions
    if definition.table.order == "by_region":
        return ((metric, region) for region in regions for metric in metrics)
    return ((metric, region) for metric in metrics for region in regions)


def build_columns(definition: Definition) -> tuple[Column, ...]:
    rules = definition.hd95
    # A diagonal differs from grid to grid, so only a stated figure can stand for every case.
    stated_mm = rules.penalty_mm if isinstance(rules.penalty_mm, float) else 0.0
    worst_mm = max(stated_mm, rules.missing_at_least_mm) or None
    return tuple(
        Column(
            name=f"{metric.name}_{region}",
            metric=metric.name,
            region=region,
            label=label(metric),
            better=MEASURES[metric.measure].better,
            worst=_missing_value(definition, metric, worst_mm),
            best={"share": 1.0, "distance": 0.0}.get(MEASURES[metric.measure].kind),
            blank=_blank_rank(definition, metric),
        )
        for metric, region in _cells(definition)
    )


def ranked_columns(definition: Definition, columns: tuple[Column, ...]) -> tuple[str, ...]:
    asked = {name.lower() for name in definition.ranked}
    return tuple(
        column.name
        for column in columns
        if column.better and (column.metric.lower() in asked or not asked)
    )


def label(metric: Metric) -> str:
    at = f" at {metric.tolerance_mm:g} mm" if isinstance(metric.tolerance_mm, float) else ""
    return MEASURES[metric.measure].label + at


def missing_row(definition: Definition, grid: Grid) -> dict[str, Cell]:
    rules = definition.hd95
    worst_mm = max(rules.penalty(grid.shape, grid.spacing_mm), rules.missing_at_least_mm)
    return {
        f"{metric.name}_{region}": _missing_value(definition, metric, worst_mm)
        for metric, region in _cells(definition)
    }


def _missing_value(definition: Definition, metric: Metric, worst_mm: Cell) -> Cell:
    kind = MEASURES[metric.measure].kind
    if kind in ("spread", "distance_spread") and not definition.quirks.fill_missing_spreads:
        return None
    return worst_mm if kind in ("distance", "distance_spread") else 0.0


def _blank_rank(definition: Definition, metric: Metric) -> Literal["best", "dropped", "last"]:
    if definition.undefined_value(metric) is not None and metric.measure != "large_f1":
        return "last"  # never blank in a table of ours
    scope = MEASURES[metric.measure].scope
    blank_despite_false_lesions = definition.lesions.false_positives != "penalised"
    by_reference_alone = scope == "small_lesions" or metric.measure == "specificity"
    if by_reference_alone or (scope == "lesion_mean" and blank_despite_false_lesions):
        return "dropped"
    return "best"
