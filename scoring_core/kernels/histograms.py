"""Histograms of the voxels in some stretches of a flat array.

`edges` holds each stretch's start and stop in turn. The counts are added to `counts`, of the shape
(`LANES`, bins), whose rows the caller sums. Every value must fall into one of the bins.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.compiled import inline, kernel
from scoring_core.kernels.runs import Integers, Rows

LANES = 4  # Neighbours mostly share a value, and would wait for each other at one counter.


@kernel
def count_values(values: NDArray[np.uint8], edges: Integers, counts: Rows) -> None:
    """Count with one bin for each value."""
    for run in range(0, len(edges), 2):
        part = values[edges[run] : edges[run + 1]]
        for at in range(len(part)):
            counts[at & (LANES - 1), part[at]] += 1


@kernel
def count_singles(values: NDArray[np.float32], edges: Integers, step: float, counts: Rows) -> None:
    """`_count_steps` for float32."""
    _count_steps(values, edges, step, counts)


@kernel
def count_doubles(values: NDArray[np.float64], edges: Integers, step: float, counts: Rows) -> None:
    """`_count_steps` for float64."""
    _count_steps(values, edges, step, counts)


@inline
def _count_steps(values: NDArray[Any], edges: Integers, step: float, counts: Rows) -> None:
    """Count in bin n the values above n − 1 steps, up to n steps."""
    for run in range(0, len(edges), 2):
        part = values[edges[run] : edges[run + 1]]
        for at in range(len(part)):
            counts[at & (LANES - 1), math.ceil(part[at] / step)] += 1
