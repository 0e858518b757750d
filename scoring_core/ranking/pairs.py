"""Tests between pairs of teams, and the tiers that follow from them.

Teams are in the order of the ranking, and p[a, b] with a < b tests whether a is really better.
"""

from itertools import groupby

import numpy as np

from scoring_core.ranking.options import Counting, RankingOptions
from scoring_core.ranking.ranks import Array

_VALUES_AT_ONCE = 2**17


def permutation_p(points: Array, generator: np.random.Generator, options: RankingOptions) -> Array:
    """One-sided p from whole-numbered ranks of (cases, teams), each case swapping at even odds.

    A shuffle's difference reaches the observed one exactly when, over the swapped cases, the worse
    team's ranks add up to no more than the better team's. So one sum a team serves all pairs.
    """
    teams = points.shape[1]
    whole = points.astype(np.int32 if points.sum(axis=0).max() < 2**31 else np.int64)
    at_once = _VALUES_AT_ONCE // teams
    counts = np.zeros((teams, teams))
    for start in range(0, options.permutations, at_once):
        sums = _random_subset_sums(whole, min(at_once, options.permutations - start), generator)
        counts += _count_reversals(np.ascontiguousarray(sums.T), options)
    return _p(counts, options.permutations, options)


def _random_subset_sums(points: Array, subsets: int, generator: np.random.Generator) -> Array:
    """Eight cases at a time: a random byte picks one of their 256 sums."""
    sums = np.zeros((subsets, points.shape[1]), points.dtype)
    for start in range(0, len(points), 8):
        choices = np.zeros_like(sums[:1])
        for case in points[start : start + 8]:
            choices = np.concatenate([choices, choices + case])
        sums += choices.take(generator.integers(len(choices), size=subsets, dtype=np.uint8), axis=0)
    return sums


def bootstrap_p(scores: Array, options: RankingOptions) -> Array:
    """The share of the samples in (samples, teams) in which the worse team does as well."""
    return _p(_count_reversals(scores.T, options), len(scores), options)


def _count_reversals(costs: Array, options: RankingOptions) -> Array:
    compare = np.less_equal if options.count is Counting.AT_LEAST else np.less
    counts = np.zeros((len(costs), len(costs)))
    for better, own in enumerate(costs):
        counts[better, better + 1 :] = compare(costs[better + 1 :], own).sum(axis=1, dtype=np.int32)
    return counts


def _p(counts: Array, samples: int, options: RankingOptions) -> Array:
    """The observed data count as one more sample, so that chance alone never gives p = 0."""
    observed = 1.0 if options.count is Counting.AT_LEAST else 0.0
    return (counts + observed) / (samples + 1)


def tiers(ranks: Array, p: Array, alpha: float) -> list[int]:
    """A tier ends before the first team that one of its members beats. Tied teams stay together."""
    numbers: list[int] = []
    tier, first = 1, 0
    for _, tied in groupby(range(len(ranks)), key=lambda team: ranks[team]):
        group = list(tied)
        if (p[first : group[0], group] <= alpha).any():
            tier, first = tier + 1, group[0]
        numbers += [tier] * len(group)
    return numbers
