"""The uncertainty task behind the interface that every task shares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.findings import Code, Finding, Refused, Severity
from scoring_core.inputs.documents import validate
from scoring_core.inputs.labels import THREE_FOR_FOUR
from scoring_core.inputs.names import INCOMPLETE
from scoring_core.inputs.volumes import LabelMap
from scoring_core.kernels import compiled
from scoring_core.records import (
    CaseFiles,
    CaseOutcome,
    CaseSpec,
    Cell,
    Column,
    Explanation,
    Figure,
    MissingPolicy,
)
from scoring_core.schemes import case_table
from scoring_core.tasks import region_maps
from scoring_core.tasks.region_maps import (
    LABELS,
    REGION_NAMES,
    RegionPrediction,
    RegionReference,
    RegionRules,
    RegionScheme,
    flat,
    in_region,
)
from scoring_core.tasks.uncertainty import metrics

STRAY_LABEL = 3

OUT_OF_RANGE = Code(
    "uncertainty-range",
    Severity.ERROR,
    "An uncertainty lies outside 0 to 100",
    "Scale each map to run from 0 (certain) to 100 (uncertain).",
)
UNIT_SCALE = Code(
    "uncertainty-scale",
    Severity.WARNING,
    "The uncertainties seem to run from 0 to 1",
    "Multiply them by 100: the lowest threshold above 0 is 2.5.",
)
STRAY = Code(
    "label-3-stray",
    Severity.WARNING,
    "Label 3 counts in the whole tumour only",
    "If 3 is your enhancing tumour, state `--pred-labels current`, or `nnunet` if oedema is 1.",
)

COLUMNS = tuple(
    column
    for region in REGION_NAMES
    for column in (
        Column(f"DICE_AUC_{region}", "DICE_AUC", region, "Dice AUC", "higher", 0.0, 1.0),
        Column(f"FTP_RATIO_AUC_{region}", "FTP_RATIO_AUC", region, "FTP AUC", "lower", 1.0, 0.0),
        Column(f"FTN_RATIO_AUC_{region}", "FTN_RATIO_AUC", region, "FTN AUC", "lower", 1.0, 0.0),
        Column(f"SCORE_{region}", "SCORE", region, "Uncertainty score", "higher", 0.0, 3.0),
    )
)


def build(definition: Mapping[str, Any], file: str) -> "UncertaintyScheme":
    """The scheme of an uncertainty definition. Raises `Refused`, with findings that name `file`."""
    return UncertaintyScheme(validate(RegionRules, definition, file), file)


class UncertaintyScheme(RegionScheme):
    """Scores each region's uncertainty map by what happens as uncertain voxels are removed."""

    prediction_roles = region_maps.prediction_roles("unc", "uncertainty")

    def __init__(self, rules: RegionRules, file: str) -> None:
        super().__init__(rules, COLUMNS, file)
        self._proper_labels = rules.regions["WT"]
        self.labels = tuple(sorted({*self._proper_labels, STRAY_LABEL}))
        self.pred_numbering = replace(self.pred_numbering, allowed=self.labels)
        self._regions = rules.regions | {"WT": self.labels}

    def read_reference(self, case: CaseFiles) -> RegionReference:
        reference = RegionReference.read(case, self.ref_numbering)
        if reference.brain is None:
            file, expected = case.files[LABELS].name, f"{case.id}_t1.nii.gz"
            raise Refused([INCOMPLETE.at(file, found="no T1 or brain mask", expected=expected)])
        return reference

    def _read(self, spec: CaseSpec, case: CaseFiles) -> tuple[RegionPrediction, CaseOutcome]:
        top = metrics.MAX_UNCERTAINTY
        prediction = RegionPrediction.read(spec, case, self.pred_numbering, top, OUT_OF_RANGE)
        findings, file = list(prediction.findings), case.files[LABELS].name
        if not set(prediction.labels.labels) <= set(self._proper_labels):
            findings.append(STRAY.at(file, found="label 3", expected="the labels 0, 1, 2, 4"))
        if 0 < prediction.highest <= 1:
            found = f"no uncertainty above {prediction.highest:.4g}"
            findings.append(UNIT_SCALE.at(file, found=found, expected=f"0 to {top}"))
        facts = region_maps.facts_of(prediction.labels)
        return prediction, CaseOutcome(findings=tuple(findings), facts=facts)

    def score_case(self, reference: RegionReference, case: CaseFiles) -> CaseOutcome:
        prediction, checked = self._read(reference.spec, case)
        curves = self._curves(reference, prediction)
        values: dict[str, Cell] = {}
        for region, each in curves.items():
            dice, positives, negatives = map(metrics.area, each)
            values[f"DICE_AUC_{region}"] = dice
            values[f"FTP_RATIO_AUC_{region}"] = positives
            values[f"FTN_RATIO_AUC_{region}"] = negatives
            values[f"SCORE_{region}"] = dice + (1 - positives) + (1 - negatives)
        details = {region: np.round(each, 8).tolist() for region, each in curves.items()}
        return CaseOutcome(values, checked.findings, checked.facts, {"curves": details})

    def _curves(
        self, reference: RegionReference, prediction: RegionPrediction
    ) -> dict[str, metrics.Curves]:
        from scoring_core.tasks.uncertainty.counting import kept_in_runs

        assert reference.brain is not None
        box = _common_box(reference.labels, prediction.labels)
        truth, predicted = (flat(each.labels.full()[box]) for each in (reference, prediction))
        tumour = np.flatnonzero((truth | predicted) != 0)
        in_volume = _flat_indices(box, reference.labels.grid.shape)[tumour]
        truth, predicted = truth[tumour], predicted[tumour]
        brain = np.searchsorted(reference.brain, in_volume, side="right") % 2 == 1
        return {
            region: metrics.curves(
                in_region(truth, labels),
                in_region(predicted, labels),
                brain,
                prediction.maps[region][in_volume],
                kept_in_runs(prediction.maps[region], reference.brain),
            )
            for region, labels in self._regions.items()
        }

    def review(
        self, specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome], policy: MissingPolicy
    ) -> list[Finding]:
        unused = case_table.review_labels(self._proper_labels, outcomes)
        return [*super().review(specs, outcomes, policy), *unused, *self._three_for_four(outcomes)]

    def _three_for_four(self, outcomes: Mapping[str, CaseOutcome]) -> list[Finding]:
        """A few stray voxels of 3 are scored, but a set with 3 and no 4 is in today's numbers."""
        used = {label for each in outcomes.values() for label in each.facts.get("labels", ())}
        if STRAY_LABEL in self._proper_labels or STRAY_LABEL not in used or 4 in used:
            return []
        found, expected = "label 3, and 4 in no file", "the labels 0, 1, 2, 4"
        return [THREE_FOR_FOUR.at("all files", found=found, expected=expected)]

    def figures(self, outcomes: Mapping[str, CaseOutcome], *, reveal: bool) -> list[Figure]:
        from scoring_core.tasks.pictures import threshold_curves

        cases = [each.details["curves"] for _, each in sorted(outcomes.items()) if each.details]
        if not cases:
            return []
        means = {r: np.mean([case[r] for case in cases], axis=0) for r in REGION_NAMES}
        named = {REGION_NAMES[region]: curves for region, curves in means.items()}
        return [threshold_curves(metrics.THRESHOLDS, named, len(cases))]

    def warm_up(self) -> None:
        compiled.load("scoring_core.kernels.histograms")

    def explain(self) -> Explanation:
        files = [
            ("ID.nii.gz", "The label map: " + ", ".join(map(str, self._proper_labels)) + "."),
            (
                "ID_unc_whole, ID_unc_core, ID_unc_enhance",
                "An uncertainty map for each region, from 0 (certain) to 100.",
            ),
        ]
        regions = region_maps.describe(self._regions)
        scores = [
            ("Thresholds", "0, 2.5, ..., 100. At each, the more uncertain voxels are removed."),
            ("DICE_AUC", "The area under the Dice of the voxels that are kept. Worst: 0."),
            ("FTP_RATIO_AUC", "The area under the share of true positives removed. Worst: 1."),
            ("FTN_RATIO_AUC", "The same for true negatives inside the brain. Worst: 1."),
            ("SCORE", "DICE_AUC + (1 − FTP_RATIO_AUC) + (1 − FTN_RATIO_AUC), from 0 to 3."),
        ]
        sections = {"Files": files, "Regions": regions, "Scores": scores}
        return Explanation(self.description or self.title, sections)


def _flat_indices(box: Sequence[slice], shape: Sequence[int]) -> NDArray[np.intp]:
    """Where each of the box's voxels stands in the flat volume."""
    i, j, k = (np.arange(part.start, part.stop) for part in box)
    indices: NDArray[np.intp] = i + shape[0] * (j[:, None] + shape[1] * k[:, None, None])
    return indices.ravel()


def _common_box(*maps: LabelMap) -> tuple[slice, ...]:
    filled = [each for each in maps if each.voxels.size] or maps
    starts = np.min([each.offset for each in filled], axis=0)
    stops = np.max([np.add(each.offset, each.voxels.shape) for each in filled], axis=0)
    return tuple(map(slice, starts, stops))
