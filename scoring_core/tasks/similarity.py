"""What the tasks that compare intensities share: the range that is scored, and the SSIM."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring_core.kernels.smoothing import WINDOW_RADIUS

Image = NDArray[np.float64]

_RANGE_PERCENTILES = (0.5, 99.5)


def intensity_range(voxels: NDArray[Any]) -> tuple[float, float]:
    """The 0.5th and 99.5th percentiles of a whole volume, background included and never below 0."""
    values = voxels.ravel(order="K")
    # Only positive values are sorted: the rest, most of the volume, just take up the first places.
    positive = values[values > 0]
    others = values.size - positive.size
    positive.sort()

    def at(place: int) -> float:
        if place >= others:
            return float(positive[place - others])
        # A negative value counts only as the neighbour of a positive one, in an interpolation.
        return float(values[values <= 0].max()) if place == others - 1 else 0.0

    def percentile(percent: float) -> float:
        place, share = divmod(percent / 100 * (values.size - 1), 1)
        below, above = at(int(place)), at(min(int(place) + 1, values.size - 1))
        return max(below + (above - below) * share, 0.0)

    low, high = map(percentile, _RANGE_PERCENTILES)
    return low, high


def normalised(values: NDArray[Any], low: float, high: float) -> Image:
    """The values clipped to a range, and scaled to run from 0 to 1."""
    return (np.clip(values.astype(np.float64), low, high) - low) / (high - low)


def ssim_sum(local_means: Iterable[Image]) -> float:
    """The sum of the voxels' SSIM at a data range of 1, from their means of x, y, x², y² and xy."""
    mean_x, mean_y, mean_xx, mean_yy, mean_xy = local_means
    variances = np.maximum(mean_xx - mean_x**2, 0) + np.maximum(mean_yy - mean_y**2, 0)
    covariance = mean_xy - mean_x * mean_y
    c1, c2 = 0.01**2, 0.03**2
    luminance = (2 * mean_x * mean_y + c1) / (mean_x**2 + mean_y**2 + c1)
    return float(np.sum(luminance * (2 * covariance + c2) / (variances + c2)))


def extent(occupied: ArrayLike, margin: int = WINDOW_RADIUS) -> slice:
    """The occupied part of an axis, with a margin for the window to reach into."""
    first, last = np.flatnonzero(occupied)[[0, -1]].tolist()
    return slice(max(first - margin, 0), last + margin + 1)
