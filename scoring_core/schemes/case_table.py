"""Builds the per-case table of any case-wise task, and reviews a submission as a whole."""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import NoneType

from scoring_core.findings import Code, Finding, Severity, has_errors
from scoring_core.inputs.tables import write_csv
from scoring_core.records import CaseOutcome, CaseSpec, Cell, Column, MissingPolicy, Result

MISSING_REFUSED = Code(
    "missing-refused",
    Severity.ERROR,
    "A case has no prediction, and all are required",
    "Add a prediction for every case listed.",
)
MISSING_AS_WORST = Code(
    "missing-as-worst",
    Severity.WARNING,
    "A case has no prediction and gets the worst values",
    "Add a prediction for every case listed.",
)
MISSING_EXCLUDED = Code(
    "missing-excluded",
    Severity.WARNING,
    "A case has no prediction and is left out of the summary",
    "Add a prediction for every case listed.",
)
ALL_EMPTY = Code(
    "predictions-empty",
    Severity.WARNING,
    "Every prediction is empty",
    "Check that you saved the label map after the argmax, and not an array of zeros.",
)
LABEL_UNUSED = Code(
    "label-unused",
    Severity.WARNING,
    "A label occurs in no prediction",
    "If your model predicts this class, check its number against `bratscore schemes NAME`.",
)
_MISSING = {
    MissingPolicy.REJECT: MISSING_REFUSED,
    MissingPolicy.WORST: MISSING_AS_WORST,
    MissingPolicy.EXCLUDE: MISSING_EXCLUDED,
}
_ALL_FILES = "all files"

Values = Mapping[str, Cell]  # by column name


def _mean(ordered: Sequence[float]) -> float:
    if math.isinf(ordered[0]) or math.isinf(ordered[-1]):
        return ordered[0] + ordered[-1]
    return math.fsum(ordered) / len(ordered)


def _sample_deviation(ordered: Sequence[float]) -> float:
    mean = _mean(ordered)
    if len(ordered) < 2 or not math.isfinite(mean):
        return math.nan
    return math.sqrt(math.fsum([(x - mean) * (x - mean) for x in ordered]) / (len(ordered) - 1))


def _quantile(share: float, ordered: Sequence[float]) -> float:
    position = share * (len(ordered) - 1)
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    if math.isinf(low) or math.isinf(high):
        return low + high
    return low + (high - low) * (position % 1)


# Each takes a column's values, sorted and without blanks, and gives NaN where it is undefined.
SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {
    "mean": _mean,
    "std": _sample_deviation,
    "sd": _sample_deviation,
    "median": partial(_quantile, 0.5),
    "25quantile": partial(_quantile, 0.25),
    "75quantile": partial(_quantile, 0.75),
}


@dataclass(frozen=True)
class Layout:
    """How one year's table looks."""

    first_header: str
    summary_rows: tuple[str, ...]  # keys of SUMMARIES
    missing_last: bool = True  # otherwise a missing case keeps its place


def tabulate(
    specs: Sequence[CaseSpec],
    outcomes: Mapping[str, CaseOutcome],
    policy: MissingPolicy,
    columns: Sequence[Column],
    layout: Layout,
    missing_values: Values | Callable[[CaseSpec], Values] | None = None,
) -> Result:
    """The table in the order of `specs`. A missing case gets each column's worst by default."""
    names = [column.name for column in columns]
    if missing_values is None:
        missing_values = {column.name: column.worst for column in columns}
    missing = tuple(spec.id for spec in specs if spec.id not in outcomes)
    listed = [spec for spec in specs if spec.id in outcomes or policy is MissingPolicy.WORST]
    if layout.missing_last:
        listed.sort(key=lambda spec: spec.id not in outcomes)
    cases = []
    for spec in listed:
        values = outcomes[spec.id].values if spec.id in outcomes else missing_values
        values = values(spec) if callable(values) else values
        cases.append((spec.row_name, _row(values, names)))
    summary = summarise([row for _, row in cases], columns, ("mean", *layout.summary_rows))
    lines = [*cases, *((name, summary[name]) for name in layout.summary_rows)]
    content = write_csv(
        [name, *cells]
        for name, cells in [(layout.first_header, names), *((n, r.values()) for n, r in lines)]
    )
    return Result(
        csv=content,
        ranking_csv=content,
        rows=dict(cases),
        summary=summary,
        cases_scored=len(specs) - len(missing),
        missing_cases=missing,
        policy=policy,
    )


def _row(values: Values, names: Sequence[str]) -> dict[str, Cell]:
    # Most outcomes are rows already, and thousands of copies would show in the peak memory.
    if isinstance(values, dict) and list(values) == names:
        cells = values.values()
        if set(map(type, cells)) <= {float, NoneType} and all(map(operator.eq, cells, cells)):
            return values  # without NaN, which differs from itself
    return {name: _cell(values.get(name)) for name in names}


def _cell(value: Cell) -> Cell:
    return None if value is None or math.isnan(value) else float(value)


def summarise(
    rows: Collection[Mapping[str, Cell]], columns: Sequence[Column], statistics: Sequence[str]
) -> dict[str, dict[str, Cell]]:
    """Each statistic of each column. Blanks are skipped, and the order of rows changes no digit.

    A column's `case_weight` applies to its mean alone.
    """
    summary: dict[str, dict[str, Cell]] = {statistic: {} for statistic in statistics}
    for column in columns:
        name = column.name
        ordered = sorted([value for row in rows if (value := row.get(name)) is not None])
        for statistic, cells in summary.items():
            cells[name] = _cell(SUMMARIES[statistic](ordered)) if ordered else None
        if column.case_weight and "mean" in summary:
            summary["mean"][name] = _weighted_mean(rows, column)
    return summary


def _weighted_mean(rows: Collection[Mapping[str, Cell]], column: Column) -> Cell:
    """Blank if no case has any weight."""
    pairs = [
        (value, row.get(column.case_weight) or 0.0)
        for row in rows
        if (value := row.get(column.name)) is not None
    ]
    total = math.fsum(weight for _, weight in pairs)
    return math.fsum(value * weight for value, weight in pairs) / total if total else None


def review_missing(
    specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome], policy: MissingPolicy
) -> list[Finding]:
    """A finding for each case that has no outcome. Empty if every case was sent."""
    missing = [spec.id for spec in specs if spec.id not in outcomes]
    return missing_findings(missing, len(specs), policy)


def missing_findings(ids: Sequence[str], total: int, policy: MissingPolicy) -> list[Finding]:
    """A finding for each missing id of `total` cases: an error under `reject`, else a warning."""
    expected = f"one for each of the {total:,} cases"
    return [_MISSING[policy].at(case, found="no prediction", expected=expected) for case in ids]


def review_labels(labels: Collection[int], outcomes: Mapping[str, CaseOutcome]) -> list[Finding]:
    """Warnings from `facts["labels"]`, the labels that each prediction holds."""
    if not outcomes or any(has_errors(outcome.findings) for outcome in outcomes.values()):
        return []  # an unusable file may hold the label
    used = {label for outcome in outcomes.values() for label in outcome.facts.get("labels", ())}
    if not used:
        return [ALL_EMPTY.at(_ALL_FILES, found="only 0", expected="some labelled voxels")]
    unused = sorted(set(labels) - used - {0})
    if not unused:
        return []
    found = "no label " + " and no ".join(map(str, unused))
    if 3 in unused and 4 in used:
        found += ", but 4, which was enhancing tumour until 2021"
    expected = "the labels " + ", ".join(str(label) for label in sorted(labels) if label)
    return [LABEL_UNUSED.at(_ALL_FILES, found=found, expected=expected)]
