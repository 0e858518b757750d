"""The inner loops of Kendall's tau and of Wilcoxon's signed-rank test."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.bricks import Floats
from scoring_core.kernels.compiled import Axes, inline, kernel
from scoring_core.kernels.nearest import Table
from scoring_core.kernels.runs import Integers, Rows

Singles = Annotated[NDArray[np.float32], Axes(2)]  # exact for counts and ranks, in half the memory


@kernel
def count_pairs(rows: Singles, counts: Rows) -> None:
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
def compare_pair(
    gaps: Floats,
    order: Integers,
    counts: Singles,
    all_cubes: Floats,
    scratch: Table,
    both_sides: int,
    p: Floats,
    opposite_p: Floats,
) -> None:
    """Write each sample's p for "the gaps are positive", and for the opposite, if any gap counts.

    `order` sorts the gaps by size. `counts` is (cases, samples), and `all_cubes` has each sample's
    sum of cubed counts. Without `both_sides`, only the side that is ahead is written.

    A sample's edge lies halfway between the last rank that it has given and the next. Twice the sum
    of the ranks between two edges is the difference of the edges' squares.
    """
    edges, twice_signed_ranks, cubes = scratch[0], scratch[1], scratch[2]  # of the ties' sizes
    tied, signed = scratch[3], scratch[4]
    for sample in range(len(p)):
        edges[sample], cubes[sample] = 0.5, all_cubes[sample]
        twice_signed_ranks[sample] = tied[sample] = signed[sample] = 0
    start = 0
    while start < len(order):
        size = abs(gaps[order[start]])
        if not size > 0:  # zero, or NaN from a missing value or two infinite ones
            for sample in range(len(p)):
                cubes[sample] -= _cube(counts[order[start], sample])
            start += 1
        elif _starts_four_untied(gaps, order, start):
            _add_four(gaps, order, start, counts, edges, twice_signed_ranks)
            start += 4
        else:
            while start < len(order) and abs(gaps[order[start]]) == size:
                case, sign = order[start], np.sign(gaps[order[start]])
                for sample in range(len(p)):
                    tied[sample] += counts[case, sample]
                    signed[sample] += sign * counts[case, sample]
                    cubes[sample] -= _cube(counts[case, sample])
                start += 1
            for sample in range(len(p)):
                twice_signed_ranks[sample] += signed[sample] * (2 * edges[sample] + tied[sample])
                cubes[sample] += _cube(tied[sample])
                edges[sample] += tied[sample]
                tied[sample] = signed[sample] = 0
    for sample in range(len(p)):
        n, excess = edges[sample] - 0.5, twice_signed_ranks[sample] / 4
        deviation = math.sqrt((2 * n * (n + 1) * (2 * n + 1) - (cubes[sample] - n)) / 48)
        if n > 0 and (both_sides or excess > 0):
            p[sample] = _normal_below((0.5 - excess) / deviation)
        if n > 0 and (both_sides or excess < 0):
            opposite_p[sample] = _normal_below((0.5 + excess) / deviation)


@inline
def _starts_four_untied(gaps: Floats, order: Integers, start: int) -> bool:
    """Whether the four gaps from place `start` on are each smaller in size than the next."""
    if start + 4 >= len(order):
        return False
    for position in range(start, start + 4):
        if not abs(gaps[order[position]]) < abs(gaps[order[position + 1]]):
            return False
    return True


@inline
def _add_four(
    gaps: Floats,
    order: Integers,
    start: int,
    counts: Singles,
    edges: Floats,
    twice_signed_ranks: Floats,
) -> None:
    """Nearly all cases are untied. An edge between two counts only if their signs differ."""
    cases = a, b, c, d = order[start], order[start + 1], order[start + 2], order[start + 3]
    signs = np.sign(gaps[a]), np.sign(gaps[b]), np.sign(gaps[c]), np.sign(gaps[d])
    turns = signs[0] - signs[1], signs[1] - signs[2], signs[2] - signs[3], signs[3]
    for sample in range(len(edges)):
        edge = edges[sample]
        total = twice_signed_ranks[sample] - signs[0] * edge * edge
        for step in range(4):
            edge += counts[np.uint64(cases[step]), sample]
            total += turns[step] * edge * edge
        edges[sample], twice_signed_ranks[sample] = edge, total


@inline
def _cube(count: float) -> float:
    """The third power of a number of tied cases, as the correction for ties needs it."""
    return 1.0 * count * count * count


@inline
def _normal_below(score: float) -> float:
    """The probability that a standard normal value is smaller."""
    return math.erfc(-score * math.sqrt(0.5)) / 2
