"""Significance ranking: one-sided Wilcoxon signed-rank tests between all pairs of teams."""

from itertools import count

import numpy as np

from scoring_core.kernels.rank_sums import compare_pair
from scoring_core.ranking.options import Adjustment, RankingOptions
from scoring_core.ranking.ranks import Array


def signed_rank_p(costs: Array, draws: Array, *, both_sides: bool = True) -> Array:
    """p[sample, a, b] for "a has lower costs than b", from costs of (cases, teams).

    Zero differences and missing values are left out. The normal approximation is corrected for
    ties and continuity. Teams that never differ get 1. Without `both_sides`, so does the team of
    each pair that is not ahead, whose p is above a half and so can never be significant.
    """
    teams = costs.shape[1]
    by_team = np.ascontiguousarray(costs.T, np.float64)
    counts = np.ascontiguousarray(draws.T, np.float32)
    cubes = np.einsum("sc,sc,sc->s", draws, draws, draws, dtype=np.float64)
    p = np.ones((teams, teams, len(draws)))
    scratch = np.empty((5, len(draws)))  # a kernel cannot allocate
    for a in range(teams):
        with np.errstate(invalid="ignore"):
            gaps = by_team[a + 1 :] - by_team[a]
        for b, own, order in zip(count(a + 1), gaps, np.argsort(np.abs(gaps))):
            compare_pair(own, order, counts, cubes, scratch, int(both_sides), p[a, b], p[b, a])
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
    teams, cutoff = p.shape[-1], np.array(options.alpha)
    if options.adjust is Adjustment.HOLM:
        rows = np.array(p, order="C").reshape(len(p), -1)
        cutoff = _holm_cutoff(rows, teams * (teams - 1), options.alpha)[..., None]
    won: Array = p <= cutoff  # A team has a p of 1 against itself.
    return won


def _holm_cutoff(p: Array, tests: int, alpha: float) -> Array:
    """The largest p of each row that `holm` leaves significant. It sorts the rows in place."""
    p.sort(axis=-1)
    ordered = p[:, : tests // 2]  # Only one side of a pair can win.
    factors = np.arange(tests, tests // 2, -1)
    passing = np.logical_and.accumulate(ordered * factors <= alpha, axis=-1)
    cutoff: Array = ordered.max(axis=-1, keepdims=True, where=passing, initial=-1)
    return cutoff


def win_shares(costs: Array, draws: Array, options: RankingOptions) -> Array:
    """The share of the other teams that each team beats: (samples, teams)."""
    teams = costs.shape[1]
    at_once = max(1, 2**20 // max(len(costs), teams**2 // 4))  # keeps the p-values within 32 MiB
    counts = []
    for start in range(0, len(draws), at_once):
        p = signed_rank_p(costs, draws[start : start + at_once], both_sides=False)
        counts.append(wins(p, options).sum(axis=-1))
    shares: Array = np.concatenate(counts) / max(teams - 1, 1)
    return shares
