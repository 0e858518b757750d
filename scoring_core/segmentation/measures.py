"""Everything that a column of a segmentation table can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from scoring_core.records import Cell

if TYPE_CHECKING:
    from scoring_core.segmentation.case import RegionScores

Tolerance = float | Literal["finest_spacing"]
Kind = Literal["dice", "hd95", "nsd"]


class Quantity(NamedTuple):
    """Something measured on two masks."""

    kind: Kind
    tolerance: Tolerance | None = None


class Counts(NamedTuple):
    """True positives, false positives and false negatives, of voxels or of lesions."""

    tp: int
    fp: int
    fn: int

    @property
    def f1(self) -> Cell:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if any(self) else None

    @property
    def precision(self) -> Cell:
        return self.tp / (self.tp + self.fp) if self.tp or self.fp else None

    @property
    def ppv(self) -> Cell:
        return (self.precision or 0.0) if any(self) else None

    @property
    def sensitivity(self) -> Cell:
        return self.tp / max(self.tp + self.fn, 1) if any(self) else None


Reader = Callable[["RegionScores", Tolerance | None], Cell]  # takes the column's tolerance too


@dataclass(frozen=True)
class Measure:
    label: str
    meaning: str
    read: Reader
    kind: Literal["share", "distance", "count", "spread", "distance_spread"] = "share"
    scope: Literal["region", "lesions", "lesion_mean", "small_lesions"] = "region"
    takes_tolerance: bool = False
    of_each_lesion: Kind | None = None

    @property
    def better(self) -> Literal["higher", "lower"] | None:
        return "higher" if self.kind == "share" else "lower" if self.kind == "distance" else None


def _of_voxels(name: str) -> Reader:
    return lambda region, _: getattr(region.voxel_counts, name)


_WHOLE_REGION = {
    "dice": Measure("Dice", "Twice the overlap over the sum of both sizes.", _of_voxels("f1")),
    "hd95": Measure(
        "HD95",
        "The 95th percentile of the distances between the two surfaces.",
        lambda region, _: region.between_surfaces(Quantity("hd95")),
        "distance",
    ),
    "nsd": Measure(
        "NSD",
        "The share of each border that lies near the other, averaged over both.",
        lambda region, tolerance: region.between_surfaces(Quantity("nsd", tolerance)),
        takes_tolerance=True,
    ),
    "sensitivity": Measure(
        "Sensitivity", "The share of the reference that was predicted.", _of_voxels("sensitivity")
    ),
    "specificity": Measure(
        "Specificity",
        "The share of the rest of the volume that was left out.",
        lambda region, _: region.specificity(),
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


def _lesion_means(kind: Kind, label: str) -> dict[str, Measure]:
    def reader(statistic: str) -> Reader:
        def read(region: "RegionScores", tolerance: Tolerance | None) -> Cell:
            values = region.lesion_lists[Quantity(kind, tolerance)]
            return getattr(values, statistic)() if len(values) else None

        return read

    return {
        f"lesion_{kind}": Measure(
            f"Lesion-wise {label}",
            f"The mean {label} of the lesions, each counting the same whatever its size.",
            reader("mean"),
            "distance" if kind == "hd95" else "share",
            "lesion_mean",
            kind == "nsd",
            kind,
        ),
        f"lesion_{kind}_std": Measure(
            f"Spread of lesion-wise {label}",
            f"The population standard deviation of the lesions' {label}.",
            reader("std"),
            "distance_spread" if kind == "hd95" else "spread",
            "lesion_mean",
            kind == "nsd",
            kind,
        ),
    }


def _detection(group: str, which: str, score_label: str) -> dict[str, Measure]:
    def reader(name: str) -> Reader:
        return lambda region, _: getattr(getattr(region, f"{group}_counts"), name, None)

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
            score_label,
            f"2 found / (2 found + false + missed), of {which}.",
            reader("f1"),
            scope=scope,
        )
    }


MEASURES: dict[str, Measure] = {
    **_WHOLE_REGION,
    **_lesion_means("dice", "Dice"),
    **_lesion_means("hd95", "HD95"),
    **_lesion_means("nsd", "NSD"),
    **_detection("lesion", "lesions", "Lesion F1"),
    **_detection("large", "large lesions", "Large-lesion F1"),
    **_detection("small", "small lesions", "Small-lesion F1"),
}
