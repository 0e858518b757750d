"""The surface metrics of two masks, of which neither is empty."""

from functools import cached_property
from typing import Literal

from scoring_core.kernels import distances
from scoring_core.kernels.bricks import Spacing
from scoring_core.kernels.masks import Mask
from scoring_core.kernels.shells import Direction
from scoring_core.kernels.surfaces import Surface

HausdorffForm = Literal["pooled", "larger_directed", "area_weighted"]


class Comparison:
    """Two masks on one grid, with `spacing` in mm along k, j and i. Costly results are kept."""

    def __init__(self, reference: Mask, prediction: Mask, spacing: Spacing) -> None:
        self.masks, self._spacing = (reference, prediction), spacing
        self._hausdorff_mm: dict[tuple[float, HausdorffForm], float] = {}

    @cached_property
    def _borders(self) -> tuple[Direction, Direction]:
        """Between the border voxels: from the reference's, and from the prediction's."""
        return self._both_ways(*(mask.solid(self._spacing).border for mask in self.masks))

    @cached_property
    def _corners(self) -> tuple[Direction, Direction]:
        """Likewise between the surface corners, which have areas."""
        return self._both_ways(*(mask.solid(self._spacing).corners for mask in self.masks))

    def _both_ways(self, one: Surface, other: Surface) -> tuple[Direction, Direction]:
        """The directions from the first surface and from the second."""
        return Direction(one, other, self._spacing), Direction(other, one, self._spacing)

    def hausdorff_mm(self, percentile: float, form: HausdorffForm) -> float:
        """The Hausdorff distance at a percentile above 0 and up to 100.

        `pooled` takes one percentile of both directions' distances between border voxels, and
        `larger_directed` the larger of two. `area_weighted` is the larger of two between voxel
        corners, weighted by surface area. At 100 it is the largest distance between border
        voxels, whatever the form.
        """
        key = percentile, "pooled" if percentile == 100 else form
        if key not in self._hausdorff_mm:
            self._hausdorff_mm[key] = self._percentile_mm(percentile / 100, key[1])
        return self._hausdorff_mm[key]

    def _percentile_mm(self, share: float, form: HausdorffForm) -> float:
        """`hausdorff_mm` for the percentile over 100."""
        if form == "area_weighted":
            small, large = sorted(self._corners, key=lambda each: each.source.total)
            # The larger surface usually decides, and the other then needs no exact answer.
            first_mm = distances.area_percentile_mm(large, share, 0.0)
            return distances.area_percentile_mm(small, share, first_mm)
        if form == "pooled":
            return distances.percentile_mm(self._borders, share)
        return max(distances.percentile_mm([each], share) for each in self._borders)

    @cached_property
    def _sums_mm(self) -> tuple[float, float]:
        """The summed distances from the reference's border, and from the prediction's."""
        one, other = self._borders
        return distances.sum_mm(one), distances.sum_mm(other)

    def assd_mm(self) -> float:
        """The mean distance of the border voxels of both masks together."""
        return sum(self._sums_mm) / sum(each.source.total for each in self._borders)

    def masd_mm(self) -> float:
        """The mean of the two borders' own mean distances."""
        (one, other), (one_mm, other_mm) = self._borders, self._sums_mm
        return (one_mm / one.source.total + other_mm / other.source.total) / 2

    def nsd(self, tolerance_mm: float, epsilon: float) -> float:
        """The mean of the two borders' shares that lie within the tolerance of the other."""
        one, other = (each.source for each in self._borders)
        far_one, far_other = (distances.weight_beyond(each, tolerance_mm) for each in self._borders)
        near = (one.total - far_one) / one.total + (other.total - far_other) / other.total
        # The divisor is 2, summed so that it rounds as the 2026 scorer's does.
        return near / (near + far_one / one.total + far_other / other.total + epsilon)

    def surface_dice(self, tolerance_mm: float) -> float:
        """The share of both surfaces' area that lies within the tolerance of the other surface."""
        far_mm2 = sum(distances.weight_beyond(each, tolerance_mm) for each in self._corners)
        return 1 - far_mm2 / sum(each.source.total for each in self._corners)
