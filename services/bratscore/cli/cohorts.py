"""Says what each cohort of a scored submission got."""

from typing import Any

from bratscore.cli.output import format_cell, print_table, results
from scoring_core.records import Result
from scoring_core.scheme import Scheme
from scoring_core.schemes.cohorts import HasCohorts, summary_row


def print_cohorts(scheme: Scheme[Any], result: Result) -> None:
    """The means of the ranked metrics. Prints nothing for a scheme without cohorts."""
    if not isinstance(scheme, HasCohorts):
        return
    ranked = [column for column in scheme.columns if column.name in scheme.ranked]
    regions = list(dict.fromkeys(column.region for column in ranked))
    rows = []
    for metric, label in {column.metric: column.label for column in ranked}.items():
        for cohort in scheme.cohorts:
            if means := result.summary.get(summary_row("mean", cohort)):
                cells = {c.region: format_cell(means[c.name]) for c in ranked if c.metric == metric}
                rows.append([label, cohort, *map(cells.get, regions)])
    results.print()
    print_table(["Mean", "Cohort", *map(str.upper, regions)], rows)
