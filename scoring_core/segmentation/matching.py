"""The procedures that split a region into lesions and give each reference lesion its partners."""

import copy
import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.assignment import assign
from scoring_core.kernels.masks import Groups, LabelRuns, Lesions, Mask
from scoring_core.kernels.runs import NEIGHBOUR_ROWS, Integers
from scoring_core.segmentation.definition import Definition


@dataclass(frozen=True)
class Matching:
    """The pairs of a reference lesion and a predicted lesion in one region.

    `lesions`, `partners` and `overlaps` have one entry for each pair, sorted by reference lesion.
    Lesions are numbered from 0 on each side.
    """

    reference: Lesions
    prediction: Lesions
    lesions: Integers
    partners: Integers
    overlaps: Integers  # in voxels

    @cached_property
    def found(self) -> NDArray[np.bool_]:
        """Whether each reference lesion has a partner."""
        return np.bincount(self.lesions, minlength=self.reference.count) > 0

    @cached_property
    def dice(self) -> NDArray[np.float64]:
        """The Dice of each reference lesion with all its partners together; 0 without any."""
        count = self.reference.count
        overlap = np.bincount(self.lesions, self.overlaps, count)
        predicted = np.bincount(self.lesions, self.prediction.voxels[self.partners], count)
        return 2 * overlap / (self.reference.voxels + predicted)

    @cached_property
    def false_count(self) -> int:
        """The number of predicted lesions that are the partner of no reference lesion."""
        return self.prediction.count - len(set(self.partners.tolist()))

    @property
    def false_voxels(self) -> int:
        """The size of all predicted lesions that are nobody's partner."""
        return int(np.delete(self.prediction.voxels, self.partners).sum())

    @property
    def missed_voxels(self) -> int:
        """The size of all reference lesions without a partner."""
        return int(self.reference.voxels[~self.found].sum())

    def partners_of(self, lesion: int) -> Integers:
        """The numbers of a reference lesion's predicted partners. Empty if it was missed."""
        first, stop = self.lesions.searchsorted((lesion, lesion + 1))
        return self.partners[first:stop]


class Image:
    """One label map under a scheme. Regions that come to the same voxels share their work."""

    def __init__(self, labels: LabelRuns, definition: Definition, shape: tuple[int, ...]) -> None:
        self._labels, self._definition = labels, definition
        connectivity = definition.lesions.connectivity
        self._mask = cache(labels.mask)
        self._components = lru_cache(maxsize=1)(lambda mask: mask.components(connectivity))
        group = partial(Groups.of, connectivity=connectivity, shape=shape)
        self._groups = cache(group)
        self._grouped = cache(lambda mask, steps: group(mask, steps).lesions)

    def mask(self, region: str) -> Mask:
        """The voxels that have one of the region's labels."""
        return self._mask(
            self._labels.present.intersection(self._definition.regions[region].labels)
        )

    def components(self, region: str) -> Lesions:
        """The region's connected components, under the scheme's connectivity."""
        components: Lesions = self._components(self.mask(region))
        return components

    def groups(self, region: str) -> Groups:
        """The region's components, joined where they touch after the scheme's dilation."""
        return self._groups(self.mask(region), self._definition.dilation_voxels(region))

    def grouped(self, region: str) -> Lesions:
        """The groups without their dilations, which for a speckled mask take much memory."""
        return self._grouped(self.mask(region), self._definition.dilation_voxels(region))


class Matcher:
    """Matches the lesions of one case, region by region."""

    def __init__(
        self,
        definition: Definition,
        reference: LabelRuns,
        prediction: LabelRuns,
        shape: tuple[int, ...],
        spacing_mm: tuple[float, ...],
    ) -> None:
        self._definition, self._shape, self._voxel_mm3 = definition, shape, math.prod(spacing_mm)
        self._reference = Image(reference, definition, shape)
        self._prediction = Image(prediction, definition, shape)
        self._kept: dict[str, Lesions] = {}

    def with_prediction(self, prediction: LabelRuns) -> "Matcher":
        """A matcher for another prediction, which reuses the work done on the reference."""
        other = copy.copy(self)
        other._prediction, other._kept = Image(prediction, self._definition, self._shape), {}
        return other

    def with_size_limits_of(self, definition: Definition) -> "Matcher":
        """A matcher for rules that form the same lesions, but may drop other predicted ones."""
        other = copy.copy(self)
        other._definition, other._kept = definition, {}
        return other

    def masks(self, region: str) -> tuple[Mask, Mask]:
        """The reference's and the prediction's masks for the whole-region metrics.

        Under `grouped` matching, the prediction lacks the groups that are under the size limit.
        """
        if self._definition.lesions.matching == "grouped":
            return self._reference.mask(region), self._kept_groups(region).mask
        return self._reference.mask(region), self._prediction.mask(region)

    def match(self, region: str) -> Matching:
        """Split the region into lesions on both sides, and pair them by the scheme's procedure."""
        procedures = {
            "one_to_one": self._one_to_one,
            "any_overlap": self._any_overlap,
            "dilation": self._by_dilation,
            "grouped": self._grouped,
        }
        return procedures[self._definition.lesions.matching](region)

    def _one_to_one(self, region: str) -> Matching:
        reference = self._reference.components(region)
        prediction = self._prediction.components(region)
        lesions, partners, overlaps = reference.meet(prediction)
        if not len(lesions):
            return Matching(reference, prediction, lesions, partners, overlaps)
        dice = 2 * overlaps / (reference.voxels[lesions] + prediction.voxels[partners])
        (fit,) = (dice >= self._definition.lesions.match_dice).nonzero()
        shape = reference.count, prediction.count
        chosen = fit[assign(lesions[fit], partners[fit], dice[fit], shape)]
        return Matching(reference, prediction, lesions[chosen], partners[chosen], overlaps[chosen])

    def _any_overlap(self, region: str) -> Matching:
        reference = self._reference.components(region)
        prediction = self._prediction.components(region)
        return Matching(reference, prediction, *reference.meet(prediction))

    def _by_dilation(self, region: str) -> Matching:
        return _collect(self._reference.groups(region), self._prediction.components(region))

    def _grouped(self, region: str) -> Matching:
        reference, prediction = self._reference.groups(region), self._kept_groups(region)
        for tissue in self._definition.regions[region].merge_through:
            if reference.lesions.count > 1:
                bridges = self._reference.groups(tissue).lesions
                reference = reference.renumber(_merged_numbers(reference.lesions, bridges))
            if prediction.count > 1:
                bridges = self._kept_groups(tissue)
                prediction = prediction.renumber(_merged_numbers(prediction, bridges))
        return _collect(reference, prediction)

    def _kept_groups(self, region: str) -> Lesions:
        if region not in self._kept:
            threshold = self._definition.min_volume_mm3(region)
            if not self._definition.quirks.drop_predictions_by_voxel_count:
                threshold /= self._voxel_mm3
            groups = self._prediction.grouped(region)
            self._kept[region] = groups.keep(self._definition.is_large(groups.voxels, threshold))
        return self._kept[region]


def _collect(reference: Groups, prediction: Lesions) -> Matching:
    """Give each lesion every predicted one that reaches into its dilation."""
    lesions, partners, _ = reference.dilated.meet(prediction)
    hit_lesions, hit_partners, voxels = reference.lesions.meet(prediction)
    overlaps = np.zeros(len(lesions), np.int64)
    overlaps[(lesions << 32 | partners).searchsorted(hit_lesions << 32 | hit_partners)] = voxels
    return Matching(reference.lesions, prediction, lesions, partners, overlaps)


def _merged_numbers(lesions: Lesions, bridges: Lesions) -> Integers:
    """Join lesions whose first touching bridge is the same, and number them after the rest."""
    numbers = np.arange(lesions.count)
    touching, touched, _ = lesions.meet(bridges, NEIGHBOUR_ROWS[18])
    if len(touching) < 2:
        return numbers
    distinct, first_seen = np.unique(touched, return_index=True)
    merged, first_pair = np.unique(touching, return_index=True)
    numbers[merged] = lesions.count + first_seen[distinct.searchsorted(touched[first_pair])]
    return np.unique(numbers, return_inverse=True)[1]
