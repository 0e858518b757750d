"""The values of one case: what each measure of a scheme reads."""

import copy
import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.bricks import Floats, Spacing
from scoring_core.kernels.comparison import Comparison
from scoring_core.kernels.masks import LabelRuns, Mask
from scoring_core.records import Cell
from scoring_core.segmentation.definition import Definition, Metric
from scoring_core.segmentation.matching import Matcher, Matching
from scoring_core.segmentation.measures import Counts, Measure, Quantity, Tolerance

ValueT = TypeVar("ValueT")

_MAX_LISTED_PENALTIES = 100_000


class Case:
    """A reference and a prediction on one grid, whose shape and spacing are in (i, j, k) order."""

    def __init__(
        self,
        definition: Definition,
        reference: LabelRuns,
        prediction: LabelRuns,
        shape: tuple[int, ...],
        spacing_mm: tuple[float, ...],
    ) -> None:
        self.definition: Definition = definition
        self.shape, self.spacing_mm = shape, spacing_mm
        self.prediction = prediction
        self.matcher = Matcher(definition, reference, prediction, shape, spacing_mm)
        self._penalty_mm = definition.hd95.penalty(shape, spacing_mm)
        # The kernels' axes run (k, j, i), so the right spacing is the header's reversed.
        quirks = definition.quirks
        self._region_spacing = (1.0,) * 3 if quirks.whole_region_in_voxels else spacing_mm[::-1]
        self._lesion_spacing = spacing_mm if quirks.swap_lesion_axes else spacing_mm[::-1]

    def with_prediction(self, prediction: LabelRuns) -> "Case":
        """The case with another prediction, which reuses the work done on the reference."""
        other = copy.copy(self)
        other.prediction, other.matcher = prediction, self.matcher.with_prediction(prediction)
        return other

    def with_size_limits_of(self, definition: Definition) -> "Case":
        """The case under rules that differ only in their lesion size limits and their metrics.

        It reuses the masks and the lesions of both label maps.
        """
        other = copy.copy(self)
        other.definition, other.matcher = definition, self.matcher.with_size_limits_of(definition)
        return other

    def by_region(self, read: Callable[["RegionScores"], ValueT]) -> dict[str, ValueT]:
        """Read each reported region. Those with the same voxels and rules are read once."""
        definition = self.definition
        known: dict[object, ValueT] = {}
        values = {}
        for name in definition.reported_regions:
            masks, merges = self.matcher.masks(name), definition.regions[name].merge_through
            sizes = definition.dilation_voxels(name), definition.min_volume_mm3(name)
            key = masks, merges, sizes, definition.regions[name].tolerance_mm
            if key not in known:
                known[key] = read(RegionScores(self, name))
            values[name] = known[key]
            for mask in masks:  # a speckled prediction's surfaces take much memory
                mask.forget_surfaces()
        return values

    def values(self) -> dict[str, Cell]:
        """The value of every metric in every reported region, by column name. None is a blank."""
        metrics = self.definition.metrics
        rows = self.by_region(lambda region: [region.cell(metric) for metric in metrics])
        return {
            f"{metric.name}_{name}": cell
            for name, cells in rows.items()
            for metric, cell in zip(metrics, cells, strict=True)
        }

    def tolerance_mm(self, tolerance: Tolerance | None) -> float:
        """The tolerance if it is a number, and otherwise the grid's finest spacing."""
        return tolerance if isinstance(tolerance, float) else min(self.spacing_mm)

    def volume_ml(self, voxels: int) -> float:
        """The volume of so many voxels of this grid."""
        return voxels * math.prod(self.spacing_mm) / 1000

    def penalty(self, quantity: Quantity) -> float:
        """The worst value of a quantity, which a mask gets when the other mask is empty."""
        return quantity.measure.worst(self._penalty_mm)

    def spacing_for(self, quantity: Quantity, *, of_lesion: bool) -> Spacing:
        """The spacing in mm with which a quantity is measured, in the kernels' order (k, j, i).

        The quirks that swap the axes or ignore the spacing apply only to the measures that the
        official scorers compute.
        """
        if not quantity.measure.follows_quirks:
            return self.spacing_mm[::-1]
        return self._lesion_spacing if of_lesion else self._region_spacing


class RegionScores:
    """One region of a case. A value is None where it is undefined, such as 0/0."""

    def __init__(self, case: Case, name: str) -> None:
        self.case: Case = case
        self.name = name
        self._rules, self._quirks = case.definition.lesions, case.definition.quirks
        masks = case.matcher.masks(name)
        self.reference: Mask = masks[0]
        self.prediction: Mask = masks[1]
        self._comparisons: dict[Spacing, Comparison] = {}
        self._last_partners: tuple[bytes, Mask] | None = None

    def cell(self, metric: Metric) -> Cell:
        """The metric's value here.

        Where it is undefined, the scheme's `undefined_value` applies.
        """
        if metric.only_with_reference and not self.reference.voxels:
            return None
        value = metric.traits.read(self, metric.tolerance_mm)
        if value is None:
            return self.case.definition.undefined_value(metric)
        return float(value)

    def tolerance(self, stated: Tolerance | None) -> Tolerance | None:
        """A metric's tolerance, with `by_region` replaced by this region's number."""
        own = self.case.definition.regions[self.name].tolerance_mm
        return own if stated == "by_region" else stated

    def _measure(self, pair: Comparison, quantity: Quantity) -> float:
        compare = quantity.measure.compare
        assert compare is not None
        return compare(pair, self.case, self.tolerance(quantity.tolerance))

    @cached_property
    def voxel_counts(self) -> Counts:
        """The true positive, false positive and false negative voxels of the whole region."""
        shared = int(self.reference.whole().meet(self.prediction.whole())[2].sum())
        return Counts(shared, self.prediction.voxels - shared, self.reference.voxels - shared)

    def specificity(self) -> Cell:
        """The share of the background that was not predicted. None if there is no background."""
        background = math.prod(self.case.shape) - self.reference.voxels
        return (background - self.voxel_counts.fp) / background if background else None

    @property
    def volume_difference_ml(self) -> float:
        """Positive if the prediction is the larger."""
        return self.case.volume_ml(self.prediction.voxels - self.reference.voxels)

    def between_masks(self, quantity: Quantity) -> Cell:
        """The value for the whole region: the penalty if one mask is empty, None if both are."""
        measure, sizes = quantity.measure, (self.reference.voxels, self.prediction.voxels)
        if not all(sizes) and not (measure.plugin and measure.plugin.takes_empty):
            return self.case.penalty(quantity) if any(sizes) else None
        if measure.follows_quirks and self._quirks.no_overlap_is_worst and not self.voxel_counts.tp:
            return self.case.penalty(quantity)
        spacing = self.case.spacing_for(quantity, of_lesion=False)
        if spacing not in self._comparisons:
            self._comparisons[spacing] = Comparison(self.reference, self.prediction, spacing)
        return self._measure(self._comparisons[spacing], quantity)

    @cached_property
    def matching(self) -> Matching:
        """The region's lesions, paired by the scheme's procedure."""
        return self.case.matcher.match(self.name)

    @cached_property
    def large(self) -> NDArray[np.bool_]:
        """Which reference lesions reach the size limit."""
        volumes_mm3 = self.matching.reference.voxels * math.prod(self.case.spacing_mm)
        definition = self.case.definition
        return np.asarray(definition.is_large(volumes_mm3, definition.min_volume_mm3(self.name)))

    @cached_property
    def counted(self) -> NDArray[np.bool_]:
        """Which reference lesions enter the lesion-wise means."""
        if self._quirks.lesion_means_of_pairs_only:
            return self.large & self.matching.found
        return self.large

    def mean_of_no_lesion(self, measure: Measure) -> Cell:
        """The lesion-wise mean when there is nothing to average, which is normally None.

        A scheme that averages only matched pairs gives the worst value if the region has lesions
        but none of them is matched.
        """
        if self._quirks.lesion_means_of_pairs_only and any(self.lesion_counts):
            return measure.worst(math.inf)
        return None

    @cached_property
    def detected(self) -> NDArray[np.bool_]:
        """Which reference lesions have partners with a Dice of at least `detection_dice`."""
        return self.matching.found & (self.matching.dice >= self._rules.detection_dice)

    @cached_property
    def lesion_counts(self) -> Counts:
        """The found, false and missed lesions, of any size."""
        return self._count(self.matching.found)

    @cached_property
    def large_counts(self) -> Counts | None:
        """The large reference lesions that were detected or missed, with all false lesions.

        None if there is no large lesion and the scheme leaves these columns blank.
        """
        if self._quirks.blank_without_large_lesions and not self.large.any():
            return None
        return self._count(self.detected[self.large])

    @cached_property
    def small_counts(self) -> Counts | None:
        """Like `large_counts`, for the lesions under the size limit. None if there are none."""
        return None if self.large.all() else self._count(self.detected[~self.large])

    def _count(self, found: NDArray[np.bool_]) -> Counts:
        hits = int(np.count_nonzero(found))
        return Counts(hits, self.matching.false_count, len(found) - hits)

    def panoptic_quality(self) -> Cell:
        """The lesion F1 times the mean IoU of the found lesions, at any size."""
        found, false, missed = self.lesion_counts
        if not (found or false or missed):
            return None
        dice = self.matching.dice[self.matching.found]
        return float((dice / (2 - dice)).sum()) / (found + (false + missed) / 2)

    def measure_lesion(self, lesion: int, quantities: Iterable[Quantity]) -> list[float]:
        """The values of a reference lesion with its partners, or the penalties without any."""
        if not self.matching.found[lesion]:
            return [self.case.penalty(quantity) for quantity in quantities]
        reference = self.matching.reference.pick(np.array([lesion]))
        prediction = self._partners(lesion)
        # A region that is one lesion in both files shares its work with the whole-region measures.
        is_whole = (reference, prediction) == (self.reference, self.prediction)
        pairs, values = self._comparisons if is_whole else {}, []
        for quantity in quantities:
            if from_dice := quantity.measure.from_dice:
                values.append(from_dice(self.matching.dice[lesion]))
                continue
            spacing = self.case.spacing_for(quantity, of_lesion=True)
            if spacing not in pairs:
                pairs[spacing] = Comparison(reference, prediction, spacing)
            values.append(self._measure(pairs[spacing], quantity))
        return values

    def _partners(self, lesion: int) -> Mask:
        """The mask of a lesion's partners.

        The last one is kept, because one huge component may be the partner of many lesions.
        """
        numbers = self.matching.partners_of(lesion)
        if self._last_partners is None or self._last_partners[0] != numbers.tobytes():
            self._last_partners = numbers.tobytes(), self.matching.prediction.pick(numbers)
        return self._last_partners[1]

    @cached_property
    def penalises_false_lesions(self) -> bool:
        """Whether each false lesion adds a penalty to this region's lesion-wise means."""
        if self._quirks.lesion_means_of_pairs_only:
            return False
        if self._rules.false_positives == "penalised_beside_lesions":
            return bool(self.large.any())
        return self._rules.false_positives == "penalised"

    @cached_property
    def lesion_statistics(self) -> dict[Quantity, tuple[float, float]]:
        """The mean and the standard deviation of each lesion-wise quantity. Empty without lesions.

        They are of the found lesions' values, and of a penalty for each other lesion that counts.
        """
        quantities = self.case.definition.lesion_quantities
        count = int(np.count_nonzero(self.counted))
        if self.penalises_false_lesions:
            count += self.matching.false_count
        if not count:
            return {}
        lesions = (self.large & self.matching.found).nonzero()[0].tolist()
        # Lesions with the same partners come in a row, so those partners' surface is built once.
        partners = [self.matching.partners_of(lesion).tobytes() for lesion in lesions]
        found = np.empty((len(quantities), len(lesions)))
        for place in sorted(range(len(lesions)), key=partners.__getitem__):
            found[:, place] = self.measure_lesion(lesions[place], quantities)
        penalties = np.array([[self.case.penalty(quantity)] for quantity in quantities])
        return dict(zip(quantities, _means_and_spreads(found, penalties, count), strict=True))


def _means_and_spreads(found: Floats, penalties: Floats, count: int) -> list[tuple[float, float]]:
    """NumPy's `mean` and `std` of each row of `found`, filled up to `count` with its penalty.

    Millions of false lesions are not listed one by one. Their sum is a product, which may differ
    from NumPy's sum in the last bits.
    """
    listed = min(count, found.shape[1] + _MAX_LISTED_PENALTIES)
    values = penalties.repeat(listed, axis=1)
    values[:, : found.shape[1]] = found

    def average(terms: Floats) -> Floats:
        sums = np.add.reduce(terms, axis=1, keepdims=True)
        return (sums if listed == count else sums + (count - listed) * terms[:, -1:]) / count

    means = average(values)
    spreads = np.sqrt(average(np.square(values - means)))
    return list(zip(means.ravel().tolist(), spreads.ravel().tolist(), strict=True))
