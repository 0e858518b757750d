"""Everything that a column of a segmentation table can hold.

`MEASURES` has the measures with a fixed name. `find_measure` also knows the Hausdorff distance at
any percentile, and plug-ins.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from scoring_core.records import Cell
from scoring_core.segmentation.plugins import Plugin, run_plugin

if TYPE_CHECKING:
    from scoring_core.kernels.comparison import Comparison
    from scoring_core.segmentation.case import Case, RegionScores

Tolerance = float | Literal["finest_spacing", "by_region"]
# What sort of number a measure is. This decides its direction and its best and worst values.
Kind = Literal[
    "share",  # from 0 to 1, and higher is better
    "distance",  # in mm; the worst value is the scheme's `hd95.penalty_mm`
    "volume_error",  # in ml; the worst value is the volume of the whole grid
    "count_error",  # the worst value is the most lesions that the grid can hold
    "plugin",  # the plug-in states its best and worst values
    "count",  # This kind and those below have no direction, and cannot be ranked.
    "volume",
    "summed_volume",  # in ml; a missing case gets the most that its grid allows
    "spread",
    "distance_spread",
]

_HAUSDORFF = re.compile(r"(?:lesion_)?hd(100|[1-9]\d?(?:\.\d?[1-9])?)(?:_std)?")


class Quantity(NamedTuple):
    """Something measured on two masks, which may be whole regions or a lesion and its partners."""

    name: str
    tolerance: Tolerance | None = None
    plugin: Plugin | None = None

    @property
    def measure(self) -> "Measure":
        return find_measure(self.name, self.plugin)


class Counts(NamedTuple):
    """True positives, false positives and false negatives, of voxels or of lesions."""

    tp: int
    fp: int
    fn: int

    @property
    def f1(self) -> Cell:
        """2 TP / (2 TP + FP + FN), which for voxels is Dice. None if both sides are empty."""
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if any(self) else None

    @property
    def precision(self) -> Cell:
        """TP / (TP + FP). None if nothing was predicted."""
        return self.tp / (self.tp + self.fp) if self.tp or self.fp else None

    @property
    def ppv(self) -> Cell:
        """Like `precision`, but 0 if nothing was predicted. None only if both sides are empty."""
        return (self.precision or 0.0) if any(self) else None

    @property
    def sensitivity(self) -> Cell:
        """Like `recall`, but 0 if the reference is empty. None only if both sides are empty."""
        return self.tp / max(self.tp + self.fn, 1) if any(self) else None

    @property
    def recall(self) -> Cell:
        """TP / (TP + FN). None if the reference is empty."""
        return self.tp / (self.tp + self.fn) if self.tp or self.fn else None

    @property
    def iou(self) -> Cell:
        """TP / (TP + FP + FN). None if both sides are empty."""
        return self.tp / sum(self) if any(self) else None


# Both take the column's tolerance as their last argument.
Reader = Callable[["RegionScores", Tolerance | None], Cell]
Comparer = Callable[["Comparison", "Case", Tolerance | None], float]


@dataclass(frozen=True)
class Measure:
    """How a cell is computed and what it means. `read` gives None where it is undefined."""

    label: str
    meaning: str
    read: Reader
    kind: Kind = "share"
    scope: Literal["region", "lesions", "lesion_mean", "small_lesions"] = "region"
    takes_tolerance: bool = False
    of_each_lesion: str | None = None  # the `Quantity` that a lesion-wise mean or spread is of
    compare: Comparer | None = None  # its value for two masks, of which neither is empty
    from_dice: Callable[[float], float] | None = None  # a lesion's value, if its Dice decides it
    follows_quirks: bool = False  # whether an official scorer's habits with distances apply
    follows_form: bool = False  # whether `hd95.form` applies
    needs_reference: bool = False  # whether the reference alone makes it undefined
    case_weight: str = ""  # the measure that weighs each case in this one's mean
    plugin: Plugin | None = None

    @property
    def better(self) -> Literal["higher", "lower"] | None:
        """Which direction is better. None for counts, volumes and spreads, which are not ranked."""
        if self.plugin:
            return self.plugin.better
        if self.kind in ("distance", "volume_error", "count_error"):
            return "lower"
        return "higher" if self.kind == "share" else None

    @property
    def best(self) -> Cell:
        """The value of a perfect prediction. None if the measure has no direction."""
        if self.plugin:
            return self.plugin.best
        return {"higher": 1.0, "lower": 0.0, None: None}[self.better]

    def worst(self, penalty_mm: float) -> float:
        """The value for two masks of which one is empty, as when a lesion is missed."""
        if self.plugin:
            return self.plugin.worst
        return penalty_mm if self.kind == "distance" else 0.0


def _of_voxels(name: str) -> Reader:
    return lambda region, _: getattr(region.voxel_counts, name)


def _with_lesion_means(name: str, whole: Measure) -> dict[str, Measure]:
    """A measure of two masks, with its mean and its spread over a region's lesions."""

    def reader(statistic: str) -> Reader:
        def read(region: "RegionScores", tolerance: Tolerance | None) -> Cell:
            if statistics := region.lesion_statistics:
                mean, spread = statistics[Quantity(name, tolerance, whole.plugin)]
                return mean if statistic == "mean" else spread
            return region.mean_of_no_lesion(whole) if statistic == "mean" else None

        return read

    mean = replace(
        whole,
        label=f"Lesion-wise {whole.label}",
        meaning=f"The mean {whole.label} of the lesions, each counting the same whatever its size.",
        read=reader("mean"),
        scope="lesion_mean",
        of_each_lesion=name,
    )
    spread = replace(
        mean,
        label=f"Spread of lesion-wise {whole.label}",
        meaning=f"The population standard deviation of the lesions' {whole.label}.",
        read=reader("std"),
        kind="distance_spread" if whole.kind == "distance" else "spread",
        plugin=None,
    )
    return {name: whole, f"lesion_{name}": mean, f"lesion_{name}_std": spread}


def _of_two_masks(
    name: str, label: str, meaning: str, compare: Comparer, **traits: Any
) -> dict[str, Measure]:
    """A measure that `compare` computes, for whole regions and for lesions."""

    def read(region: "RegionScores", tolerance: Tolerance | None) -> Cell:
        return region.between_masks(Quantity(name, tolerance, traits.get("plugin")))

    return _with_lesion_means(name, Measure(label, meaning, read, compare=compare, **traits))


def _hausdorff(percentile: str) -> dict[str, Measure]:
    which = {"95": "The 95th percentile", "100": "The largest"}.get(percentile)
    return _of_two_masks(
        f"hd{percentile}",
        f"HD{percentile}",
        f"{which or f'Percentile {percentile}'} of the distances between the two surfaces.",
        lambda pair, case, _: pair.hausdorff_mm(float(percentile), case.definition.hd95.form),
        kind="distance",
        follows_quirks=percentile == "95",
        follows_form=percentile != "100",
    )


def _of_plugin(plugin: Plugin) -> dict[str, Measure]:
    def compare(pair: "Comparison", case: "Case", _: Tolerance | None) -> float:
        reference, prediction = (mask.to_array(case.shape) for mask in pair.masks)
        return run_plugin(plugin, reference, prediction, case.spacing_mm)

    meaning = f"{plugin.meaning} From the plug-in {plugin.name}, version {plugin.version}.".strip()
    return _of_two_masks(plugin.name, plugin.label, meaning, compare, kind="plugin", plugin=plugin)


_OVERLAP = {
    **_with_lesion_means(
        "dice",
        Measure(
            "Dice",
            "Twice the overlap over the sum of both sizes.",
            _of_voxels("f1"),
            from_dice=lambda dice: dice,
        ),
    ),
    **_with_lesion_means(
        "iou",
        Measure(
            "IoU",
            "The overlap over the union.",
            _of_voxels("iou"),
            from_dice=lambda dice: dice / (2 - dice),
        ),
    ),
    # A case's Dice times its summed volume is twice its overlap, so the weighted mean is exact.
    "aggregated_dice": Measure(
        "Aggregated Dice",
        "Twice the overlap in all cases over both volumes in all cases. A case's row holds its "
        "own Dice, and the mean weighs each case by its summed volume.",
        _of_voxels("f1"),
        case_weight="summed_volume_ml",
    ),
    "sensitivity": Measure(
        "Sensitivity", "The share of the reference that was predicted.", _of_voxels("sensitivity")
    ),
    "specificity": Measure(
        "Specificity",
        "The share of the rest of the volume that was left out.",
        lambda region, _: region.specificity(),
        needs_reference=True,
    ),
    "precision": Measure(
        "Precision",
        "The share of the prediction that is right; blank if nothing was predicted.",
        _of_voxels("precision"),
    ),
    "ppv": Measure(
        "PPV",
        "The share of the prediction that is right; 0 if the region was missed altogether.",
        _of_voxels("ppv"),
    ),
}

_SURFACES = {
    **_hausdorff("95"),
    **_hausdorff("100"),
    **_of_two_masks(
        "nsd",
        "NSD",
        "The share of each border that lies near the other, averaged over both.",
        lambda pair, case, tolerance: pair.nsd(
            case.tolerance_mm(tolerance), case.definition.quirks.nsd_epsilon
        ),
        takes_tolerance=True,
        follows_quirks=True,
    ),
    **_of_two_masks(
        "surface_dice",
        "Surface Dice",
        "The share of both surfaces' area that lies near the other surface.",
        lambda pair, case, tolerance: pair.surface_dice(case.tolerance_mm(tolerance)),
        takes_tolerance=True,
    ),
    **_of_two_masks(
        "assd",
        "ASSD",
        "The mean distance to the other border, over the border voxels of both masks together.",
        lambda pair, *_: pair.assd_mm(),
        kind="distance",
    ),
    **_of_two_masks(
        "masd",
        "MASD",
        "Each border's mean distance to the other, averaged over both.",
        lambda pair, *_: pair.masd_mm(),
        kind="distance",
    ),
}

_VOLUMES = {
    "reference_volume_ml": Measure(
        "Reference volume (ml)",
        "The size of the region in the reference.",
        lambda region, _: region.case.volume_ml(region.reference.voxels),
        "volume",
    ),
    "predicted_volume_ml": Measure(
        "Predicted volume (ml)",
        "The size of the region in the prediction.",
        lambda region, _: region.case.volume_ml(region.prediction.voxels),
        "volume",
    ),
    "summed_volume_ml": Measure(
        "Summed volume (ml)",
        "The size of the region in the reference plus that in the prediction.",
        lambda region, _: region.case.volume_ml(region.reference.voxels + region.prediction.voxels),
        "summed_volume",
    ),
    "signed_volume_difference_ml": Measure(
        "Signed volume difference (ml)",
        "The predicted volume minus the reference's.",
        lambda region, _: region.volume_difference_ml,
        "volume",
    ),
    "volume_difference_ml": Measure(
        "Volume difference (ml)",
        "The absolute difference of the two volumes.",
        lambda region, _: abs(region.volume_difference_ml),
        "volume_error",
    ),
}


def _detection(group: str, which: str, prefix: str) -> dict[str, Measure]:
    counts_in = attrgetter(f"{group}_counts")

    def reader(name: str) -> Reader:
        return lambda region, _: getattr(counts_in(region), name, None)

    def precision(region: "RegionScores", tolerance: Tolerance | None) -> Cell:
        may_be_blank = region.case.definition.quirks.blank_precision_without_prediction
        return reader("precision" if may_be_blank and group == "lesion" else "ppv")(
            region, tolerance
        )

    scope: Any = "small_lesions" if group == "small" else "lesions"
    named = which.capitalize()
    false_label = "False lesions" if group == "lesion" else f"False lesions, in the {group} F1"
    counts = {
        "tp": (f"{named} found", f"Reference {which} that were found."),
        "fp": (false_label, "Predicted lesions of any size that are nobody's partner."),
        "fn": (f"{named} missed", f"Reference {which} that were not found."),
    }
    return {
        f"{group}_{name}": Measure(label, meaning, reader(name), "count", scope)
        for name, (label, meaning) in counts.items()
    } | {
        f"{group}_f1": Measure(
            f"{prefix} F1",
            f"2 found / (2 found + false + missed), of {which}.",
            reader("f1"),
            scope=scope,
        ),
        # A blank for predicting nothing would let a team take its hard cases out of the mean.
        f"{group}_precision": Measure(
            f"{prefix} precision",
            f"Found / (found + false), of {which}; 0 if all were missed and none is false.",
            precision,
            scope=scope,
        ),
        f"{group}_recall": Measure(
            f"{prefix} recall",
            f"Found / (found + missed), of {which}.",
            reader("recall"),
            scope=scope,
            needs_reference=True,
        ),
    }


MEASURES: dict[str, Measure] = {
    **_OVERLAP,
    **_SURFACES,
    **_VOLUMES,
    **_detection("lesion", "lesions", "Lesion"),
    **_detection("large", "large lesions", "Large-lesion"),
    **_detection("small", "small lesions", "Small-lesion"),
    "lesion_count_difference": Measure(
        "Lesion count difference",
        "The absolute difference between the numbers of predicted and reference lesions.",
        lambda region, _: abs(region.matching.prediction.count - region.matching.reference.count),
        "count_error",
        "lesions",
    ),
    "false_volume_ml": Measure(
        "False volume (ml)",
        "The volume of the predicted lesions that are nobody's partner.",
        lambda region, _: region.case.volume_ml(region.matching.false_voxels),
        "volume_error",
        "lesions",
    ),
    "missed_volume_ml": Measure(
        "Missed volume (ml)",
        "The volume of the reference lesions that have no partner.",
        lambda region, _: region.case.volume_ml(region.matching.missed_voxels),
        "volume_error",
        "lesions",
    ),
    "panoptic_quality": Measure(
        "Panoptic quality",
        "The summed IoU of the found lesions, over found + half of false + half of missed.",
        lambda region, _: region.panoptic_quality(),
        scope="lesions",
    ),
}


def is_built_in(name: str) -> bool:
    """Whether the name is in `MEASURES`, or is a Hausdorff distance such as `lesion_hd99.5`."""
    return name in MEASURES or _percentile_in(name) is not None


def _percentile_in(name: str) -> str | None:
    found = _HAUSDORFF.fullmatch(name)
    return found[1] if found and name in _hausdorff(found[1]) else None


@lru_cache(maxsize=1024)
def find_measure(name: str, plugin: Plugin | None = None) -> Measure:
    """A built-in measure, or one of a plug-in's three. Raises `KeyError` for any other name."""
    if plugin:
        return _of_plugin(plugin)[name]
    percentile = None if name in MEASURES else _percentile_in(name)
    return (_hausdorff(percentile) if percentile else MEASURES)[name]
