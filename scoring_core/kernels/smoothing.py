"""Local means of an image under the Gaussian window of the SSIM."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.bricks import Floats
from scoring_core.kernels.compiled import kernel
from scoring_core.kernels.nearest import Table

WINDOW_RADIUS = 5
_WINDOW = np.exp(-0.5 * (np.arange(-WINDOW_RADIUS, WINDOW_RADIUS + 1) / 1.5) ** 2)
_WINDOW /= _WINDOW.sum()


def smoothed(planes: Floats, axes: Iterable[int]) -> Floats:
    """The Gaussian means along the axes, with each border mirrored about its last voxel."""
    for axis in axes:
        shape, lines = planes.shape, math.prod(planes.shape[:axis])
        mirrored = np.ascontiguousarray(planes.take(_mirrored(shape[axis]), axis), np.float64)
        planes = np.empty(shape)
        _blur(mirrored.reshape(lines, -1), math.prod(shape[axis + 1 :]), planes.reshape(lines, -1))
    return planes


@cache
def _mirrored(length: int) -> NDArray[np.intp]:
    """The indices of an axis, with a mirrored margin as wide as the window's radius."""
    return np.pad(np.arange(length), WINDOW_RADIUS, "reflect")


@kernel
def _blur(mirrored: Table, stride: int, out: Table) -> None:
    """Write the window's mean around each voxel. Neighbours lie `stride` apart in a line."""
    for line in range(out.shape[0]):
        for place in range(out.shape[1]):
            mean = 0.0
            for tap in range(2 * WINDOW_RADIUS + 1):
                mean += _WINDOW[tap] * mirrored[line, np.uint64(place + tap * stride)]
            out[line, place] = mean
