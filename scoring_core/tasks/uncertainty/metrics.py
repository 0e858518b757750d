"""Dice and the shares of filtered voxels, as uncertain voxels are removed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_UNCERTAINTY = 100
THRESHOLDS = np.linspace(0, MAX_UNCERTAINTY, 41)
_STEP = float(THRESHOLDS[1])
_EPSILON = 2.0**-23

Flags = NDArray[np.bool_]


class Curves(NamedTuple):
    """One value for each of `THRESHOLDS`. A voxel is kept if its uncertainty is at most that."""

    dice: NDArray[np.float64]
    filtered_true_positives: NDArray[np.float64]
    filtered_true_negatives: NDArray[np.float64]


def curves(
    truth: Flags, prediction: Flags, brain: Flags, uncertainty: NDArray[Any], of_brain: NDArray[Any]
) -> Curves:
    """The curves of one region, from flat arrays and uncertainties of 0 to 100.

    The first four arrays may leave out true negatives: these follow from `of_brain`, the
    uncertainty of every brain voxel. Dice ignores the brain mask, and is 1 where nothing is left
    of either side.
    """
    keys = _first_threshold(uncertainty) * 8 + truth * 4 + prediction * 2 + brain
    kept = np.bincount(keys, minlength=len(THRESHOLDS) * 8).reshape(-1, 2, 2, 2).cumsum(axis=0)
    anywhere, in_brain = kept.sum(axis=3), kept[..., 1]  # by [threshold, truth, prediction]
    twice_overlap = 2 * anywhere[:, 1, 1]
    sizes = twice_overlap + anywhere[:, 0, 1] + anywhere[:, 1, 0]
    dice = np.divide(twice_overlap, sizes, out=np.ones(len(THRESHOLDS)), where=sizes > 0)
    negatives = _kept(of_brain) - in_brain.sum(axis=(1, 2)) + in_brain[:, 0, 0]
    return Curves(dice, _filtered(in_brain[:, 1, 1]), _filtered(negatives))


def _first_threshold(uncertainty: NDArray[Any]) -> NDArray[np.intp]:
    steps: NDArray[np.float64] = np.divide(uncertainty, _STEP, dtype=np.float64)
    return np.ceil(steps, out=steps).astype(np.intp)


def _kept(uncertainty: NDArray[Any]) -> NDArray[np.intp]:
    """How many voxels each threshold keeps."""
    if uncertainty.dtype.kind == "f":
        return np.bincount(_first_threshold(uncertainty), minlength=len(THRESHOLDS)).cumsum()
    # Whole numbers are counted two at a time, as one 16-bit number, which halves the work.
    values, levels = uncertainty.astype(np.uint8, copy=False), MAX_UNCERTAINTY + 1
    even = values.size // 2 * 2
    pairs = np.bincount(values[:even].view(np.uint16), minlength=levels * 256).reshape(levels, 256)
    counts = pairs.sum(axis=1) + pairs.sum(axis=0)[:levels]
    counts[values[even:]] += 1
    kept: NDArray[np.intp] = counts.cumsum()[THRESHOLDS.astype(np.intp)]
    return kept


def _filtered(kept: NDArray[np.intp]) -> NDArray[np.float64]:
    share: NDArray[np.float64] = (kept[-1] - kept) / (kept[-1] + _EPSILON)
    return share


def area(curve: NDArray[np.float64]) -> float:
    """The trapezoid area over the thresholds, scaled to [0, 1]."""
    return float(np.trapezoid(curve, THRESHOLDS)) / MAX_UNCERTAINTY
