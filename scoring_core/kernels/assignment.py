"""One-to-one matching with the greatest total Dice, without a matrix of all pairs.

Equal totals are common among small lesions, and the official numbers depend on which one SciPy's
`linear_sum_assignment` returns. So this is the same method (shortest augmenting paths; Crouse,
2016) and visits columns in the same order, but builds a row of costs only when it is needed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.bricks import Floats
from scoring_core.kernels.runs import Integers

NO_OVERLAP_COST = 1 + 1e-6
_ROUNDING = 1e-9


def assign(rows: Integers, columns: Integers, dice: Floats, shape: tuple[int, int]) -> Integers:
    """Match lesions one to one, and return the indices of the chosen candidates, sorted by row.

    Candidate n pairs the reference lesion `rows[n]` with the predicted one `columns[n]`, at
    `dice[n]`. `shape` has the two numbers of lesions. Without a candidate the result is empty.
    """
    if len(set(rows.tolist())) == len(set(columns.tolist())) == len(dice):  # none has a rival
        return rows.argsort()
    left = _not_outweighed(rows, columns, dice)
    for chooser, chosen in ((rows, columns), (columns, rows)):
        if (picked := _undisputed(chooser[left], chosen[left], dice[left])) is not None:
            picked = left[picked]
            break
    else:
        if shape[0] <= shape[1]:
            picked = _solve(rows, columns, 1 - dice, *shape)
        else:
            picked = _solve(columns, rows, 1 - dice, *shape[::-1])
    return picked[rows[picked].argsort()]


def _not_outweighed(rows: Integers, columns: Integers, dice: Floats) -> Integers:
    """The indices of the candidates, without the rivals of those that are sure to be chosen.

    A candidate is sure if it is worth more than all that share a lesion with it together.
    """
    gains = dice + (NO_OVERLAP_COST - 1)

    def sums_by_lesion(values: NDArray[Any]) -> NDArray[Any]:
        """For each candidate, the sum over its row plus the sum over its column."""
        return np.bincount(rows, values)[rows] + np.bincount(columns, values)[columns]

    is_sure = gains > sums_by_lesion(gains) - 2 * gains + _ROUNDING
    return np.flatnonzero(is_sure | (sums_by_lesion(is_sure) == 0))


def _undisputed(chooser: Integers, chosen: Integers, dice: Floats) -> Integers | None:
    """The index of each chooser's best candidate, or None if the full search is needed.

    It is needed if some chooser has two equally good ones, or two want the same partner.
    """
    best = np.zeros(chooser.max() + 1)
    np.maximum.at(best, chooser, dice)
    picked = (dice == best[chooser]).nonzero()[0]
    partners = len(set(chosen[picked].tolist()))
    return picked if len(picked) == np.count_nonzero(best) == partners else None


def _solve(rows: Integers, columns: Integers, costs: Floats, height: int, width: int) -> Integers:
    """The indices of the candidates in the cheapest assignment. `height` is at most `width`."""
    # Columns that overlap nothing all cost the same, and a tie goes to the one that is listed
    # first. A search moves at most `height` columns in that list, and at most `height` are taken.
    # So no such column past the first 2 × height + 1 is ever chosen, and they can be left out.
    kept = np.union1d(columns, np.arange(min(width, 2 * height + 1)))
    columns = kept.searchsorted(columns)
    order = rows.argsort()
    starts = rows[order].searchsorted(np.arange(height + 1))

    def costs_of(row: int) -> Floats:
        """One row of the matrix of costs."""
        own = order[starts[row] : starts[row + 1]]
        full = np.full(len(kept), NO_OVERLAP_COST)
        full[columns[own]] = costs[own]
        return full

    solver = _Solver(costs_of, height, len(kept))
    for row in range(height):
        solver.add(row)
    return np.flatnonzero(solver.column_of[rows] == columns)


class _Solver:
    """An assignment that grows by one row at a time, and is the cheapest after each.

    `column_of` and `row_of` hold the partners, or −1. The prices are the dual variables.
    """

    def __init__(self, costs_of: Callable[[int], Floats], height: int, width: int) -> None:
        self.costs_of = costs_of
        self.row_prices, self.column_prices = np.zeros(height), np.zeros(width)
        self.column_of, self.row_of = np.full(height, -1), np.full(width, -1)

    def add(self, new_row: int) -> None:
        """Give a row a column, moving others along the cheapest path to a free one."""
        visited, lengths, came_from = self._search(new_row)
        column, taken = visited[-1], visited[:-1]
        self.row_prices[new_row] += lengths[column]
        self.row_prices[self.row_of[taken]] += lengths[column] - lengths[taken]
        self.column_prices[visited] -= lengths[column] - lengths[visited]
        while column >= 0:
            row = self.row_of[column] = came_from[column]
            self.column_of[row], column = column, self.column_of[row]

    def _search(self, row: int) -> tuple[list[int], Floats, Integers]:
        """Search from a row for the nearest free column, as Dijkstra's method does.

        Returns the columns visited, of which the last is free, and for every column the length of
        its path and the row from which it was reached.
        """
        width = len(self.row_of)
        waiting = np.arange(width)[::-1].copy()
        lengths, came_from = np.full(width, np.inf), np.full(width, -1)
        visited: list[int] = []
        length = 0.0
        while row >= 0:
            through = length + self.costs_of(row) - self.row_prices[row] - self.column_prices
            shorter = through < lengths
            shorter[visited] = False
            lengths[shorter], came_from[shorter] = through[shorter], row
            open_lengths = lengths[waiting]
            length = open_lengths.min()
            ties = np.flatnonzero(open_lengths == length)
            free = ties[self.row_of[waiting[ties]] < 0]
            place = free[-1] if len(free) else ties[0]
            visited.append(waiting[place])
            row = self.row_of[waiting[place]]
            waiting[place] = waiting[-1]
            waiting = waiting[:-1]
        return visited, lengths, came_from
