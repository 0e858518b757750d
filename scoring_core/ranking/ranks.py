"""Ranks of costs. A cost is a value turned so that lower is better; NaN is a missing one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.rank_sums import count_pairs
from scoring_core.ranking.options import Ties

Array = NDArray[Any]

# The relative gap within which costs tie. Sums differ in their last bits with the order of adding,
# and a spreadsheet keeps 15 digits.
ROUNDING = 1e-13


def rank(costs: Array, ties: Ties) -> Array:
    """Ranks from 1 along the last axis. NaNs tie for last."""
    order = np.argsort(costs, axis=-1)
    ordered = np.take_along_axis(costs, order, axis=-1)
    before, after = ordered[..., :-1], ordered[..., 1:]
    tied = np.isclose(before, after, rtol=ROUNDING, atol=0, equal_nan=True)
    edge = np.zeros((*costs.shape[:-1], 1), bool)
    position = np.arange(1.0, costs.shape[-1] + 1)
    first = np.where(np.concatenate([edge, tied], axis=-1), 0, position)
    in_order = np.maximum.accumulate(first, axis=-1)
    if ties is Ties.AVERAGE:
        last = np.where(np.concatenate([tied, edge], axis=-1), np.inf, position)
        in_order = (in_order + np.minimum.accumulate(last[..., ::-1], axis=-1)[..., ::-1]) / 2
    ranks = np.empty_like(in_order)
    np.put_along_axis(ranks, order, in_order, axis=-1)
    return ranks


def rank_missing_next(costs: Array, ties: Ties) -> Array:
    """As `rank`, but NaNs follow the highest rank given: 1, 2, 2, 3 and not 1, 2, 2, 4."""
    ranks, missing = rank(costs, ties), np.isnan(costs)
    highest = np.where(missing, 0, ranks).max(axis=-1, keepdims=True)
    step = (missing.sum(axis=-1, keepdims=True) + 1) / 2 if ties is Ties.AVERAGE else 1
    return np.where(missing, highest + step, ranks)


def mean_place(costs: Array, ties: Ties, weights: Array | None = None) -> Array:
    """Each team's mean place over the columns of (samples, columns, teams).

    `weights` has one for each column. A column in which no team has a cost is left out; with
    none left, all teams tie.
    """
    counted: Any = ~np.isnan(costs).all(axis=-1, keepdims=True)
    counted |= ~counted.any(axis=1, keepdims=True)
    if weights is not None:
        counted = counted * weights[:, None]
    places: Array = (rank(costs, ties) * counted).sum(axis=1) / counted.sum(axis=1)
    return places


def kendall_tau(ranks: Array, reference: Array) -> Array:
    """Tau-b between each row of `ranks` and `reference`; NaN where either is all ties."""
    rows = np.ascontiguousarray(np.vstack([ranks, reference]), np.float32)  # exact for ranks
    counts = np.empty((2, len(rows)), np.int64)
    count_pairs(rows, counts)
    agreement, untied, untied_in_reference = counts[0, :-1], counts[1, :-1], float(counts[1, -1])
    with np.errstate(invalid="ignore"):
        tau: Array = agreement / np.sqrt(untied * untied_in_reference)
    return tau
