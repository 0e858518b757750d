"""Dice and the shares of filtered voxels, as uncertain voxels are removed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_UNCERTAINTY = 100
THRESHOLDS = np.linspace(0, MAX_UNCERTAINTY, 41)
STEP = float(THRESHOLDS[1])
_EPSILON = 2.0**-23

Flags = NDArray[np.bool_]


class Curves(NamedTuple):
    """One value for each of `THRESHOLDS`. A voxel is kept if its uncertainty is at most that."""

    dice: NDArray[np.float64]
    filtered_true_positives: NDArray[np.float64]
    filtered_true_negatives: NDArray[np.float64]


def curves(
    truth: Flags,
    prediction: Flags,
    brain: Flags,
    uncertainty: NDArray[Any],
    of_brain: NDArray[np.intp],
) -> Curves:
    """The curves of one region, from flat arrays and uncertainties of 0 to 100.

    The first four arrays may leave out true negatives: these follow from `of_brain`, the number
    of brain voxels that each threshold keeps. Dice ignores the brain mask, and is 1 where nothing
    is left of either side.
    """
    keys = _first_threshold(uncertainty) * 8 + truth * 4 + prediction * 2 + brain
    kept = np.bincount(keys, minlength=len(THRESHOLDS) * 8).reshape(-1, 2, 2, 2).cumsum(axis=0)
    anywhere, in_brain = kept.sum(axis=3), kept[..., 1]  # by [threshold, truth, prediction]
    twice_overlap = 2 * anywhere[:, 1, 1]
    sizes = twice_overlap + anywhere[:, 0, 1] + anywhere[:, 1, 0]
    dice = np.divide(twice_overlap, sizes, out=np.ones(len(THRESHOLDS)), where=sizes > 0)
    negatives = of_brain - in_brain.sum(axis=(1, 2)) + in_brain[:, 0, 0]
    return Curves(dice, _filtered(in_brain[:, 1, 1]), _filtered(negatives))


def _first_threshold(uncertainty: NDArray[Any]) -> NDArray[np.intp]:
    steps: NDArray[np.float64] = np.divide(uncertainty, STEP, dtype=np.float64)
    return np.ceil(steps, out=steps).astype(np.intp)


def _filtered(kept: NDArray[np.intp]) -> NDArray[np.float64]:
    share: NDArray[np.float64] = (kept[-1] - kept) / (kept[-1] + _EPSILON)
    return share


def area(curve: NDArray[np.float64]) -> float:
    """The trapezoid area over the thresholds, scaled to [0, 1]."""
    return float(np.trapezoid(curve, THRESHOLDS)) / MAX_UNCERTAINTY
