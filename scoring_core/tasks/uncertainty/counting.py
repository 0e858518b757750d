"""Counts the brain's voxels by uncertainty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.histograms import LANES, count_doubles, count_singles, count_values
from scoring_core.kernels.runs import Integers
from scoring_core.tasks.uncertainty.metrics import MAX_UNCERTAINTY, STEP, THRESHOLDS


def kept_in_runs(uncertainty: NDArray[Any], edges: Integers) -> Integers:
    """How many voxels of the runs each threshold keeps. Values must lie from 0 to 100."""
    counts = np.zeros((LANES, MAX_UNCERTAINTY + 1), np.int64)
    edges = np.ascontiguousarray(edges, np.int64)
    if uncertainty.dtype.kind != "f":
        count_values(np.ascontiguousarray(uncertainty, np.uint8), edges, counts)
    elif uncertainty.dtype == np.float32:
        count_singles(np.ascontiguousarray(uncertainty), edges, STEP, counts)
    else:
        count_doubles(np.ascontiguousarray(uncertainty, np.float64), edges, STEP, counts)
    places = np.arange(len(THRESHOLDS)) if uncertainty.dtype.kind == "f" else THRESHOLDS
    kept: Integers = counts.sum(axis=0).cumsum()[places.astype(np.intp)]
    return kept
