"""Whether one set of predictions is better than another, and where they differ."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from scoring_core.findings import Code, Finding, Refused, Severity, with_owner
from scoring_core.inputs.sources import local_file, memory_file
from scoring_core.inputs.tables import write_csv
from scoring_core.pictures.slices import Viewable, compare_files
from scoring_core.presentation.tabular import Rows, Tabular
from scoring_core.ranking.cases import CaseTask
from scoring_core.ranking.change import Change, compare, compare_costs
from scoring_core.ranking.columns import Selection, choose_columns
from scoring_core.ranking.options import RankingOptions
from scoring_core.ranking.reading import Tables, read_tasks
from scoring_core.ranking.scoring import Scoring
from scoring_core.ranking.subjects import SubjectScheme
from scoring_core.records import CaseOutcome, Cell
from scoring_core.scheme import Scheme
from scoring_core.segmentation.case import Case
from scoring_core.segmentation.lesion_list import Lesion, reference_lesion
from scoring_core.segmentation.reference import LabelReference
from scoring_core.segmentation.scheme import ROLE, outcome_of
from scoring_core.workflows import arguments
from scoring_core.workflows.arguments import PathLike, SchemeLike
from scoring_core.workflows.parallel import Progress
from scoring_core.workflows.score import Outcomes, Scored, Sides, score_each, score_side_by_side

_TABLE_ENDINGS = (".csv", ".tsv", ".json")

TOO_FEW = Code(
    "diff-cases-too-few",
    Severity.ERROR,
    "A and B have too few cases in common to be compared",
    "Give predictions or tables of the same cases.",
)


class LesionChange(NamedTuple):
    """A reference lesion that only B finds (gained), or only A (lost)."""

    case: str
    change: Literal["gained", "lost"]
    lesion: Lesion  # as the side that finds it has it


# A case's lesions that one side alone finds, and the number of false ones by side and region.
_LesionChanges = tuple[list[LesionChange], Counter[tuple[str, str]]]


@dataclass(frozen=True)
class Difference(Tabular):
    """B against A. Its table has a row for each column, with the difference B − A."""

    change: Change
    lesions: tuple[LesionChange, ...] = ()
    false_lesions: dict[str, tuple[int, int]] | None = (
        None  # by region, of A and B; None for tables
    )
    findings: tuple[Finding, ...] = ()

    def table_rows(self) -> tuple[str, Rows]:
        return "column", {
            each.column.name: {
                "mean_a": each.before,
                "mean_b": each.now,
                "difference": each.difference,
                **dict(zip(("low", "high"), each.interval or (None, None), strict=True)),
                "p": each.unadjusted_p,
                "p_holm": each.p,
            }
            for each in self.change.columns
        }

    def to_csv(self) -> bytes:
        """The table that `bratscore diff --out` writes, with a row for each compared column."""
        rows = cast(dict[str, dict[str, Cell]], self.table_rows()[1])
        header = ["column", "mean_a", "mean_b", "difference", "low", "high", "p", "p_holm"]
        return write_csv([header, *([name, *row.values()] for name, row in rows.items())])

    def lesions_csv(self) -> bytes:
        """A CSV table of the gained and lost lesions, with each centre as a voxel index."""
        header = [
            "case",
            "region",
            "change",
            "lesion",
            "volume_mm3",
            *(f"centre_{a}" for a in "ijk"),
        ]
        rows: list[list[str | float]] = [
            [
                case,
                one.region,
                change,
                f"R{one.number}",
                one.volume_mm3,
                *(round(at) for at in one.centre_voxel),
            ]
            for case, change, one in self.lesions
        ]
        return write_csv([header, *rows])


def is_result_table(scheme: Scheme[Any] | None, path: Path) -> bool:
    """Whether the path holds scores. A CSV task's tables are its predictions."""
    return not isinstance(scheme, SubjectScheme) and path.name.lower().endswith(_TABLE_ENDINGS)


def diff(
    scheme: SchemeLike | None,
    references: PathLike | None,
    a: PathLike,
    b: PathLike,
    *,
    metrics: Sequence[str] = (),
    missing: str | None = None,
    ref_labels: str | None = None,
    pred_labels: str | None = None,
    ref_name: str | None = None,
    meant: str | Iterable[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Difference:
    """Compare B with A on the ranked columns, or on the named `metrics` or columns.

    Each side is predictions, or a table that `bratscore score` wrote. Two tables need neither a
    scheme nor references. The other arguments and the refusals are those of `score_submission`.
    """
    loaded = None if scheme is None else arguments.scheme(scheme)
    paths = {"A": arguments.path(a), "B": arguments.path(b)}
    selection = Selection(
        tuple((name, None) for name in ([metrics] if isinstance(metrics, str) else metrics))
    )
    sent = {side: path for side, path in paths.items() if not is_result_table(loaded, path)}
    if not sent:
        return _of_tables(loaded, paths, {}, selection)
    if loaded is None or references is None:
        raise ValueError("predictions need a scheme and references")
    loaded = loaded.stating(ref_labels=ref_labels, pred_labels=pred_labels, meant=meant)
    has_lesions = len(sent) == len(paths) and isinstance(loaded, Viewable)
    scored, lesions = score_side_by_side(
        loaded,
        references,
        sent,
        _score_with_lesions if has_lesions else score_each,
        missing=missing,
        ref_name=ref_name,
        jobs=jobs,
        progress=progress,
    )
    findings = tuple(f for side, each in scored.items() for f in with_owner(side, each.findings))
    if len(scored) == 1:
        found = _of_tables(loaded, paths, scored, selection)
        return replace(found, findings=(*findings, *found.findings))
    before, now = (Scoring(loaded, s.specs, s.outcomes, s.result.policy) for s in scored.values())
    columns = choose_columns(loaded.columns, loaded, selection, loaded.name).columns
    difference = Difference(_required(compare(now, before, columns)), findings=findings)
    if not has_lesions:
        return difference
    by_case = [lesions[case] for case in difference.change.cases]
    false = sum((counts for _, counts in by_case), Counter[tuple[str, str]]())
    regions = dict.fromkeys(column.region for column in loaded.columns)
    return replace(
        difference,
        lesions=tuple(each for changes, _ in by_case for each in changes),
        false_lesions={region: (false["A", region], false["B", region]) for region in regions},
    )


def _required(change: Change | None) -> Change:
    if change is None:
        raise Refused([TOO_FEW.at("A and B", found="one case or none", expected="two or more")])
    return change


def _of_tables(
    scheme: Scheme[Any] | None,
    paths: dict[str, Path],
    scored: dict[str, Scored],
    selection: Selection,
) -> Difference:
    files = [
        (side, memory_file(side, scored[side].result.csv) if side in scored else local_file(path))
        for side, path in paths.items()
    ]
    (task, *others), findings = read_tasks([Tables(files, scheme)], selection)
    if others or list(task.teams) != ["A", "B"] or not isinstance(task, CaseTask):
        fix = "Give each side's own table. `bratscore rank` compares the teams of a long table."
        found = "a column of teams or tasks"
        raise Refused([TOO_FEW.at("A and B", found=found, expected="one row a case", fix=fix)])
    costs = task.numbers(RankingOptions())[..., ::-1]
    weights = None if task.case_weights is None else task.case_weights[..., ::-1]
    change = compare_costs(costs, [name for _, name in task.cases], task.columns, weights)
    return Difference(_required(change), findings=tuple(findings))


def _score_with_lesions(
    scheme: Scheme[Any], reference: LabelReference, predictions: Sides
) -> tuple[Outcomes, _LesionChanges | None]:
    """The outcomes of A and B and, unless a file is unusable, how their lesions differ."""
    viewable, cases, outcomes = cast(Viewable, scheme), [], list[CaseOutcome | None]()
    for files in predictions:
        if files is None:
            cases.append(compare_files(viewable, reference, None))
            outcomes.append(None)
            continue
        try:
            labels = viewable.read_labels(files.files[ROLE], reference.grid)
        except Refused as refusal:
            outcomes.append(CaseOutcome(findings=refusal.findings))
            continue
        cases.append(case := viewable.compare(reference, labels))
        outcomes.append(outcome_of(case, labels))
    return outcomes, _lesion_changes(reference, *cases) if len(cases) == len(outcomes) else None


def _lesion_changes(reference: LabelReference, a: Case, b: Case) -> _LesionChanges:
    changes, false = list[LesionChange](), Counter[tuple[str, str]]()
    regions_a, regions_b = (case.by_region(lambda region: region) for case in (a, b))
    for name, of_a in regions_a.items():
        of_b = regions_b[name]
        for number in np.flatnonzero(of_a.detected != of_b.detected).tolist():
            is_lost = of_a.detected[number]
            lesion = reference_lesion(of_a if is_lost else of_b, reference.grid, number)
            named = replace(lesion, region=name)  # regions with the same voxels are read once
            changes.append(LesionChange(reference.spec.id, "lost" if is_lost else "gained", named))
        false["A", name], false["B", name] = of_a.matching.false_count, of_b.matching.false_count
    return changes, false
