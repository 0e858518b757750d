"""One row for each lesion: why a case got its lesion-wise scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from scoring_core.kernels.bricks import Floats
from scoring_core.kernels.masks import Lesions
from scoring_core.kernels.runs import Integers, fields
from scoring_core.records import Cell, Grid
from scoring_core.segmentation.case import Case, RegionScores
from scoring_core.segmentation.measures import Quantity

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Lesion:
    """A reference lesion, found or missed, or a false predicted one.

    A missed lesion has partners if their Dice was too low for it to count as found.
    """

    region: str
    status: Literal["found", "missed", "false"]
    number: int  # from 1, among the region's reference lesions, or its predicted ones if false
    voxels: int
    volume_mm3: float
    centre_voxel: Point  # of mass, as (i, j, k) of the reference
    centre_mm: Point  # the same in the reference's world coordinates, RAS+
    counted: bool  # whether it enters the lesion-wise means
    partners: tuple[int, ...]  # numbers of predicted lesions
    partner_volume_mm3: float
    dice: float
    hd95_mm: float  # the scheme's penalty without a partner
    nsd: float
    nsd_tolerance_mm: float


def lesions_of(case: Case, grid: Grid, max_false: int | None = None) -> list[Lesion]:
    """The case's lesions, region by region: first the reference's, then the false ones.

    With `max_false`, each region lists only that many false lesions, the largest.
    """
    rows = case.by_region(lambda region: list(_Lister(region, grid).rows(max_false)))
    return [
        lesion if lesion.region == name else replace(lesion, region=name)
        for name, lesions in rows.items()
        for lesion in lesions
    ]


def reference_lesion(region: RegionScores, grid: Grid, lesion: int) -> Lesion:
    """One of the region's reference lesions, counted from 0. No other is measured."""
    return next(_Lister(region, grid).of_reference(np.array([lesion])))


class _Lister:
    def __init__(self, region: RegionScores, grid: Grid) -> None:
        self._name, self._region, self._matching = region.name, region, region.matching
        self._affine, self._voxel_mm3 = np.array(grid.affine), math.prod(grid.spacing_mm)
        of_scheme = [
            each for each in region.case.definition.lesion_quantities if each.name == "nsd"
        ]
        nsd = of_scheme[0] if of_scheme else Quantity("nsd", "finest_spacing")
        self._quantities = [Quantity("dice"), Quantity("hd95"), nsd]
        self._tolerance_mm = region.case.tolerance_mm(region.tolerance(nsd.tolerance))

    def rows(self, max_false: int | None) -> Iterator[Lesion]:
        yield from self.of_reference(np.arange(self._matching.reference.count))
        yield from self._false(max_false)

    def of_reference(self, chosen: Integers) -> Iterator[Lesion]:
        region, matching = self._region, self._matching
        for lesion, place in self._places(matching.reference, chosen):
            partners = matching.partners_of(lesion)
            yield Lesion(
                status="found" if region.detected[lesion] else "missed",
                counted=bool(region.counted[lesion]),
                partners=tuple((partners + 1).tolist()),
                partner_volume_mm3=int(matching.prediction.voxels[partners].sum())
                * self._voxel_mm3,
                **place,
                **self._scores(region.measure_lesion(lesion, self._quantities)),
            )

    def _false(self, max_false: int | None) -> Iterator[Lesion]:
        region, matching = self._region, self._matching
        false = np.delete(np.arange(matching.prediction.count), matching.partners)
        largest = (-matching.prediction.voxels[false]).argsort(kind="stable")[:max_false]
        penalties = self._scores([region.case.penalty(each) for each in self._quantities])
        for _, place in self._places(matching.prediction, np.sort(false[largest])):
            yield Lesion(
                status="false",
                counted=region.penalises_false_lesions,
                partners=(),
                partner_volume_mm3=0.0,
                **place,
                **penalties,
            )

    def _scores(self, values: list[float]) -> dict[str, Any]:
        scores: dict[str, Cell] = dict(
            zip(("dice", "hd95_mm", "nsd"), map(float, values), strict=True)
        )
        return scores | {"nsd_tolerance_mm": self._tolerance_mm}

    def _places(self, lesions: Lesions, chosen: Integers) -> Iterator[tuple[int, dict[str, Any]]]:
        centres = _centres(lesions)[chosen]
        in_mm = centres @ self._affine[:3, :3].T + self._affine[:3, 3]
        columns = (each.tolist() for each in (chosen, lesions.voxels[chosen], centres, in_mm))
        for lesion, voxels, centre, centre_mm in zip(*columns, strict=True):
            size = {"voxels": voxels, "volume_mm3": voxels * self._voxel_mm3}
            place = {"centre_voxel": tuple(centre), "centre_mm": tuple(centre_mm)}
            yield lesion, {"region": self._name, "number": lesion + 1, **size, **place}


def _centres(lesions: Lesions) -> Floats:
    k, j, start, stop = fields(lesions.mask.runs)
    sums = [
        np.bincount(lesions.numbers, middle * (stop - start), lesions.count)
        for middle in ((start + stop - 1) / 2, j, k)
    ]
    return np.stack(sums, axis=1) / lesions.voxels[:, None]
