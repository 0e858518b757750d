"""The 3-D SSIM of two volumes that are each normalised alone and set to 0 outside a mask."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.smoothing import WINDOW_RADIUS, smoothed
from scoring_core.records import Cell
from scoring_core.tasks.similarity import extent, normalised, ssim_sum

_SLAB_SLICES = 32  # measured at once, so that a case never holds five whole volumes in float64
# A mirrored window at the edge of a crop reaches its radius inwards, and must meet only zeros.
_MARGIN = WINDOW_RADIUS + 1


@dataclass(frozen=True)
class Scan:
    """A volume as it was stored, with the intensities that count as 0 and as 1."""

    voxels: NDArray[Any]
    low: float
    high: float


def masked_ssim(truth: Scan, prediction: Scan, mask: NDArray[np.bool_]) -> Cell:
    """The mean SSIM over the whole volume, after both scans were set to 0 outside the mask.

    All three have one shape. An empty mask gives None, and two scans that are black in it give 1.
    """
    if not mask.any():
        return None
    scans = truth, prediction
    # Every normalised scan has a 0, and so has every masked one, so the range is the highest value.
    data_range = max(
        float(normalised(each.voxels[mask].max(keepdims=True), each.low, each.high)[0])
        for each in scans
    )
    if data_range == 0:
        return 1.0
    is_lit = mask & ((truth.voxels > truth.low) | (prediction.voxels > prediction.low))
    starts = range(0, mask.shape[2], _SLAB_SLICES)
    lost = [_slab_loss(scans, mask, is_lit, start, data_range) for start in starts]
    return 1 - math.fsum(lost) / mask.size


def _slab_loss(
    scans: tuple[Scan, Scan],
    mask: NDArray[np.bool_],
    is_lit: NDArray[np.bool_],
    start: int,
    data_range: float,
) -> float:
    """The sum of 1 − SSIM over one slab. A voxel whose window is black in both scans adds 0."""
    reach = slice(max(start - WINDOW_RADIUS, 0), start + _SLAB_SLICES + WINDOW_RADIUS)
    plane = np.asarray(is_lit[..., reach].any(axis=2))
    if not plane.any():
        return 0.0
    box = extent(plane.any(axis=1), _MARGIN), extent(plane.any(axis=0), _MARGIN), reach
    x, y = (
        normalised(each.voxels[box], each.low, each.high) * mask[box] / data_range for each in scans
    )
    own = slice(start - reach.start, start - reach.start + _SLAB_SLICES)
    means = [smoothed(smoothed(v, (2,))[..., own], (0, 1)) for v in (x, y, x * x, y * y, x * y)]
    return means[0].size - ssim_sum(means)
