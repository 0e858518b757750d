"""Says in a few lines what a scored submission got."""

from collections.abc import Sequence
from typing import Any

from bratscore.cli.output import format_cell, print_table, results
from scoring_core.records import Column, Result
from scoring_core.scheme import Scheme

_RANKED_MARK = " *"


def print_summary(scheme: Scheme[Any], result: Result) -> None:
    """The mean of each metric that has a direction: a row for each, a column for each region."""
    means = result.summary["mean"]
    shown = [column for column in scheme.columns if column.better and column.name in means]
    regions = list(dict.fromkeys(column.region for column in shown))
    rows = []
    for metric in dict.fromkeys(column.metric for column in shown):
        columns = [column for column in shown if column.metric == metric]
        cells = {column.region: format_cell(means[column.name]) for column in columns}
        rows.append([_label(columns, scheme.ranked), *map(cells.get, regions)])
    missing = f"{len(result.missing_cases):,} missing (policy: {result.policy})"
    results.print(f"{scheme.name}: {result.cases_scored:,} cases scored, {missing}")
    print_table(["Mean" if result.rows else "Metric", *(each.upper() for each in regions)], rows)
    results.print(f"{_RANKED_MARK.strip()} ranked by default")


def _label(columns: Sequence[Column], ranked: Sequence[str]) -> str:
    return columns[0].label + (_RANKED_MARK if any(c.name in ranked for c in columns) else "")
