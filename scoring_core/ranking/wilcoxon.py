"""Significance ranking: one-sided Wilcoxon signed-rank tests between all pairs of teams."""

from itertools import combinations

import numpy as np

from scoring_core.kernels.rank_sums import add_ranks, to_normal_probabilities
from scoring_core.ranking.options import Adjustment, RankingOptions
from scoring_core.ranking.ranks import Array


def signed_rank_p(costs: Array, draws: Array) -> Array:
    """p[sample, a, b] for "a has lower costs than b", from costs of (cases, teams).

    Zero differences and missing values are left out. The normal approximation is corrected for
    ties and continuity. Teams that never differ get 1.
    """
    teams = costs.shape[1]
    by_team, counts = (np.ascontiguousarray(each.T, np.float64) for each in (costs, draws))
    excess, variance = np.zeros((2, teams, teams, len(draws)))
    scratch = np.empty((3, len(draws)))  # a kernel cannot allocate
    with np.errstate(invalid="ignore", divide="ignore"):
        for a, b in combinations(range(teams), 2):
            gaps = by_team[b] - by_team[a]
            order = np.argsort(np.abs(gaps))
            scratch.fill(0)
            add_ranks(gaps, order, counts, scratch, excess[a, b], variance[a, b])
            excess[b, a], variance[b, a] = -excess[a, b], variance[a, b]
        p = np.where(variance > 0, (0.5 - excess) / np.sqrt(variance), np.inf)
    to_normal_probabilities(p.reshape(-1))
    return np.moveaxis(p, -1, 0)


def holm(p: Array) -> Array:
    """Holm's adjustment along the last axis."""
    order = np.argsort(p, axis=-1)
    scaled = np.take_along_axis(p, order, axis=-1) * np.arange(p.shape[-1], 0, -1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(scaled, axis=-1).clip(max=1), axis=-1)
    return adjusted


def wins(p: Array, options: RankingOptions) -> Array:
    """Whether a beats b, in the shape of `p`. Holm's family is all ordered pairs."""
    pairs = ~np.eye(p.shape[-1], dtype=bool)
    won = np.zeros(p.shape, bool)
    raw, alpha = p[:, pairs], options.alpha
    won[:, pairs] = raw <= (
        _holm_cutoff(raw, alpha) if options.adjust is Adjustment.HOLM else alpha
    )
    return won


def _holm_cutoff(p: Array, alpha: float) -> Array:
    """The largest p of each row that `holm` leaves significant. It takes a plain sort only."""
    ordered = np.sort(p, axis=-1)
    passing = np.logical_and.accumulate(ordered * np.arange(p.shape[-1], 0, -1) <= alpha, axis=-1)
    cutoff: Array = ordered.max(axis=-1, keepdims=True, where=passing, initial=-1)
    return cutoff


def win_shares(costs: Array, draws: Array, options: RankingOptions) -> Array:
    """The share of the other teams that each team beats: (samples, teams)."""
    teams = costs.shape[1]
    at_once = max(1, 2**18 // max(len(costs), teams**2 // 8))  # keeps the work in the CPU's cache
    counts = [
        wins(signed_rank_p(costs, draws[start : start + at_once]), options).sum(axis=-1)
        for start in range(0, len(draws), at_once)
    ]
    shares: Array = np.concatenate(counts) / max(teams - 1, 1)
    return shares
