"""The live board's order: the mean of a team's places in the ranked columns' means."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Generic, TypeVar

from scoring_core.records import Cell, Column, Result

KeyT = TypeVar("KeyT")


@dataclass(frozen=True)
class Standing(Generic[KeyT]):
    key: KeyT
    place: int  # equal scores share the lowest place: 1, 2, 2, 4
    score: float  # the mean of `places`; lower is better
    places: dict[str, int]  # by column; one that the references leave undefined is absent


def board_means(result: Result, columns: Sequence[Column]) -> dict[str, Cell]:
    """The `mean` row, with no case counting for worse than a missing one would.

    A real distance can pass the missing-case penalty, and omitting that file must not pay.
    """
    means = dict(result.summary["mean"])
    for column in columns:
        if column.better is None or column.worst is None:
            continue
        values = [value for row in result.rows.values() if (value := row[column.name]) is not None]
        limit = min if column.better == "lower" else max
        held = [limit(value, column.worst) for value in values]
        if held != values:
            means[column.name] = fmean(held)
    return means


def order_board(
    means: Mapping[KeyT, Mapping[str, Cell]], columns: Sequence[Column]
) -> list[Standing[KeyT]]:
    """Standings, best first. Tied teams keep the order of `means`."""
    places: list[dict[str, int]] = [{} for _ in means]
    for column in columns:
        costs = _costs([row.get(column.name) for row in means.values()], column)
        for team_places, place in zip(places, _places(costs), strict=False):
            team_places[column.name] = place
    overall = _places([sum(each.values()) for each in places])
    standings = [
        Standing(key, place, fmean(each.values()) if each else 1.0, each)
        for key, place, each in zip(means, overall, places, strict=True)
    ]
    return sorted(standings, key=lambda standing: standing.place)


def _costs(values: Sequence[Cell], column: Column) -> list[float]:
    """The column's means such that lower is better, or none if the column is dropped."""
    sign = -1 if column.better == "higher" else 1
    worst = math.inf if column.worst is None else sign * column.worst
    costs = [
        None if value is None or math.isnan(value) else min(sign * value, worst) for value in values
    ]
    # One team's credit proves that the references hold the region, so a blank then earns nothing.
    region_exists = any(cost is not None and cost < worst for cost in costs)
    if column.blank == "dropped" and not region_exists:
        return []
    blank = -math.inf if column.blank == "best" and not region_exists else worst
    return [blank if cost is None else cost for cost in costs]


def _places(costs: Sequence[float]) -> list[int]:
    ordered = sorted(costs)
    return [bisect_left(ordered, cost) + 1 for cost in costs]
