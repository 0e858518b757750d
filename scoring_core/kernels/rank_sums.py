"""The inner loops of Kendall's tau and of Wilcoxon's signed-rank test."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.bricks import Floats
from scoring_core.kernels.compiled import Axes, kernel
from scoring_core.kernels.nearest import Table
from scoring_core.kernels.runs import Integers, Rows


@kernel
def count_pairs(rows: Annotated[NDArray[np.float32], Axes(2)], counts: Rows) -> None:
    """For each row: its concordant less its discordant pairs with the last row, and its untied."""
    last, teams = np.uint64(len(rows) - 1), rows.shape[1]
    for row in range(len(rows)):
        agreement = untied = 0
        for team in range(teams):
            own, reference = rows[row, team], rows[last, team]
            for other in range(team):
                one, two = rows[np.uint64(row), np.uint64(other)], rows[last, np.uint64(other)]
                agreement += ((one > own) - (one < own)) * ((two > reference) - (two < reference))
                untied += one != own
        counts[0, row], counts[1, row] = agreement, untied


@kernel
def to_normal_probabilities(scores: Floats) -> None:
    """Replace each z-score by the probability that a standard normal value is smaller."""
    for index in range(len(scores)):
        scores[index] = math.erfc(-scores[index] * math.sqrt(0.5)) / 2


@kernel
def add_ranks(
    gaps: Floats, order: Integers, counts: Table, scratch: Table, excess: Floats, variance: Floats
) -> None:
    """For each sample: the sum of positive ranks less its expectation, and that sum's variance.

    With midranks, the variance corrected for ties is a quarter of the sum of squared ranks.
    """
    samples = counts.shape[1]
    below, tied, signed = scratch[0], scratch[1], scratch[2]
    in_tie = False
    for position in range(len(order)):
        case = order[position]
        size, sign = abs(gaps[case]), np.sign(gaps[case])
        if not size > 0:  # zero, or NaN from a missing value or two infinite ones
            continue
        ties_with_next = position + 1 < len(order) and abs(gaps[order[position + 1]]) == size
        if not (in_tie or ties_with_next):  # nearly always, and one pass does it
            for sample in range(samples):
                count = counts[case, sample]
                half_rank = (below[sample] + (count + 1) / 2) / 2
                excess[sample] += sign * count * half_rank
                variance[sample] += count * half_rank * half_rank
                below[sample] += count
            continue
        for sample in range(samples):
            tied[sample] += counts[case, sample]
            signed[sample] += sign * counts[case, sample]
        if in_tie := ties_with_next:
            continue
        for sample in range(samples):
            half_rank = (below[sample] + (tied[sample] + 1) / 2) / 2
            excess[sample] += signed[sample] * half_rank
            variance[sample] += tied[sample] * half_rank * half_rank
            below[sample] += tied[sample]
            tied[sample] = signed[sample] = 0
