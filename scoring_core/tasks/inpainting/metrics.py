"""Similarity of two normalised images inside a mask. Both are 0 outside it."""

import math

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.smoothing import smoothed
from scoring_core.tasks.similarity import Image, extent, ssim_sum

_EPSILON = 2.0**-52

# Errors are at most 1, so only a truth that stays under 1% of the range can fall below this.
LOWEST_PSNR_DB = -40.0


def errors(truth: Image, prediction: Image) -> dict[str, float]:
    """The voxel-wise metrics of the mask's values, each in [0, 1]. A perfect PSNR is infinite."""
    difference = truth - prediction
    mse = float(np.mean(difference**2))
    peak = float(truth.max())
    return {
        "mse": mse,
        "rmse": math.sqrt(mse),
        "msle": float(np.mean((np.log1p(truth) - np.log1p(prediction)) ** 2)),
        "mae": float(np.mean(np.abs(difference))),
        "psnr": _psnr_db(peak, mse),
        "psnr_eps": _psnr_db(peak, mse + _EPSILON),
        "psnr_01": _psnr_db(1.0, mse),
        "psnr_01_eps": _psnr_db(1.0, min(mse + _EPSILON, 1.0)),
    }


def _psnr_db(peak: float, mse: float) -> float:
    if mse == 0:
        return math.inf
    if peak == 0:
        return LOWEST_PSNR_DB
    return max(20 * math.log10(peak) - 10 * math.log10(mse), LOWEST_PSNR_DB)


def ssim(truth: Image, prediction: Image, mask: NDArray[np.bool_], data_range: float) -> float:
    """Mean over the mask of the 2-D SSIM of each slice along the first axis.

    `truth` and `prediction` are the mask's values in C order. The mask may be cropped, as long as
    `WINDOW_RADIUS` voxels stay around it in the plane. Two black images give 1.
    """
    if data_range == 0:
        return 1.0
    ends = np.cumsum(np.count_nonzero(mask, axis=(1, 2)))[:-1]
    # Scaled to a range of 1, since the constants of a very dark pair would underflow.
    slices = zip(
        np.split(truth / data_range, ends),
        np.split(prediction / data_range, ends),
        mask,
        strict=True,
    )
    return math.fsum(_slice_sum(*each) for each in slices if each[0].size) / truth.size


def _slice_sum(truth: Image, prediction: Image, mask: NDArray[np.bool_]) -> float:
    mask = mask[extent(mask.any(axis=1)), extent(mask.any(axis=0))]
    planes = np.zeros((5, *mask.shape))
    x, y = planes[:2]
    x[mask], y[mask] = truth, prediction
    planes[2:] = x * x, y * y, x * y
    return ssim_sum(plane[mask] for plane in smoothed(planes, (1, 2)))
