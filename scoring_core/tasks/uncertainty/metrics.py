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


def curves(truth: Flags, prediction: Flags, brain: Flags, uncertainty: NDArray[Any]) -> Curves:
    """The curves of one region, from flat arrays and uncertainties of 0 to 100.

    Dice ignores the brain mask, and is 1 where nothing is left of either side.
    """
    kept = _histogram(truth, prediction, brain, uncertainty).cumsum(axis=0)
    anywhere, in_brain = kept.sum(axis=3), kept[..., 1]
    twice_overlap = 2 * anywhere[:, 1, 1]
    sizes = twice_overlap + anywhere[:, 0, 1] + anywhere[:, 1, 0]
    dice = np.divide(twice_overlap, sizes, out=np.ones(len(THRESHOLDS)), where=sizes > 0)
    return Curves(dice, _filtered(in_brain[:, 1, 1]), _filtered(in_brain[:, 0, 0]))


def _histogram(
    truth: Flags, prediction: Flags, brain: Flags, uncertainty: NDArray[Any]
) -> NDArray[np.intp]:
    """Voxel counts by [first threshold that keeps it, truth, prediction, brain]."""
    keys = _first_threshold(uncertainty)
    for flags in (truth, prediction, brain):
        keys *= 2
        keys += flags
    return np.bincount(keys, minlength=len(THRESHOLDS) * 8).reshape(-1, 2, 2, 2)


def _first_threshold(uncertainty: NDArray[Any]) -> NDArray[np.uint16]:
    if uncertainty.dtype.kind in "iu":
        return (uncertainty.astype(np.uint16) * 2 + 4) // 5  # ceil(u / 2.5) with no floats
    steps: NDArray[np.float64] = np.ceil(np.divide(uncertainty, _STEP, dtype=np.float64))
    return steps.astype(np.uint16)


def _filtered(kept: NDArray[np.intp]) -> NDArray[np.float64]:
    share: NDArray[np.float64] = (kept[-1] - kept) / (kept[-1] + _EPSILON)
    return share


def area(curve: NDArray[np.float64]) -> float:
    """The trapezoid area over the thresholds, scaled to [0, 1]."""
    return float(np.trapezoid(curve, THRESHOLDS)) / MAX_UNCERTAINTY
