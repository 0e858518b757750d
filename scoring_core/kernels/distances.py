"""What the measures need of the distances between two surfaces: a percentile, a sum or a count.

A distance runs from a point of a direction's `source` to the nearest point of its `target`. Neither
surface is empty.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from scoring_core.kernels.bricks import Floats
from scoring_core.kernels.distant import is_lopsided, select_distant
from scoring_core.kernels.selection import Side, select
from scoring_core.kernels.shells import STAGE_STEPS, Direction, stage_of

_TIE = 1e-10  # When a share is nearer than this to the wanted one, rounding decides its side.
_MAX_TIED_POINTS = 1_000_000  # A larger surface's tie is decided as in exact arithmetic.
_PLAIN_SEARCHES = 3  # Only a surface that many lesions share pays for its sums of points.
_BRICKS_AT_ONCE = 50_000  # This bounds the memory for measuring points one by one.


def weight_beyond(direction: Direction, tolerance_mm: float) -> float:
    """How much of the source lies farther than the tolerance: points, or mm² if it has areas."""
    source, target, spacing = direction.source, direction.target, direction.spacing
    if source.areas is None and is_lopsided(source, target):
        near = source.around(target, [int(tolerance_mm / step) + 1 for step in spacing])
        direction = Direction(near, target, spacing)
    beyond = source.total - direction.source.total + _weight_beyond(direction, tolerance_mm)
    return min(beyond, source.total)  # areas that are summed in another order round otherwise


def _weight_beyond(direction: Direction, tolerance_mm: float) -> float:
    """`weight_beyond` from the shells or, for a tolerance past them, from the target's tree."""
    beyond, finest_mm = direction.source.total, min(direction.spacing)
    for stage, steps in enumerate(STAGE_STEPS):
        if shells := bisect_right(stage_of(direction.spacing, stage).radii_mm, tolerance_mm):
            beyond = direction.beyond(stage)[shells - 1]
        if tolerance_mm <= steps * finest_mm or not beyond:
            return beyond
    beyond = 0.0
    for part in _parts(Side.beyond_shells(direction)):
        is_beyond = _of_each_point(part, tolerance_mm, tolerance_mm) > tolerance_mm
        beyond += float(part.weights()[is_beyond].sum())
    return beyond


def sum_mm(direction: Direction) -> float:
    """The sum of the distances of all points of a source without areas.

    Points within a few voxels of the target are counted shell by shell. Only the others are looked
    up in the target's tree.
    """
    remaining, total_mm = direction.source.total, 0.0
    for stage in range(len(STAGE_STEPS)):
        radii_mm = stage_of(direction.spacing, stage).radii_mm
        for radius_mm, beyond in zip(radii_mm, direction.beyond(stage), strict=True):
            total_mm += (remaining - beyond) * radius_mm
            remaining = beyond
        if not remaining:
            return total_mm
    far = _parts(Side.beyond_shells(direction))
    return total_mm + sum(float(_of_each_point(part).sum()) for part in far)


def percentile_mm(directions: Sequence[Direction], share: float) -> float:
    """A percentile of the distances of all directions together, as NumPy gives it.

    `share` is the percentile over 100, so 1 gives the largest distance.
    """
    count = sum(each.source.total for each in directions)
    place = (count - 1) * share
    rank = math.floor(place)
    ranks = rank + 1, min(rank + 2, count)
    low, high = _of_sprawling(directions, *ranks) or select(directions, *ranks)
    part = place - rank
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)


def _of_sprawling(directions: Sequence[Direction], first: float, second: float) -> list[float]:
    """The distances of two ranks, if a huge source decides them alone, or else an empty list.

    It does if all points of the other source lie nearer than its own answer.
    """
    for direction in directions:
        huge, small, spacing = direction.source, direction.target, direction.spacing
        huge.percentiles_taken += 1
        if huge.percentiles_taken <= _PLAIN_SEARCHES or not is_lopsided(huge, small):
            continue
        others = small.total if len(directions) > 1 else 0
        found = select_distant(huge, small, spacing, first - others, second - others)
        if found and others:
            _, farthest_mm = select([Direction(small, huge, spacing)], others, others, found[0])
            return found if farthest_mm == found[0] else []
        return found
    return []


def area_percentile_mm(direction: Direction, share: float, least_mm: float) -> float:
    """The least distance, from `least_mm` up, within which a share of the source's area lies.

    The share lies between 0 and 1, and is neither.
    """
    source, target, spacing = direction.source, direction.target, direction.spacing
    first, second = (source.total * share * (1 + tie) for tie in (-_TIE, _TIE))
    found = (
        select_distant(source, target, spacing, first, second)
        if is_lopsided(source, target)
        else []
    )
    found = found or select([direction], first, second, least_mm)
    low, high = (max(each, least_mm) for each in found)
    if low == high or np.bitwise_count(source.bits.view(np.uint64)).sum() > _MAX_TIED_POINTS:
        return low
    # Exactly the share lies within `low`, so the sums must be rounded as the official scorer's are.
    side = Side(source, target, spacing)
    distances, areas = _of_each_point(side), side.weights()
    order = np.lexsort((areas, distances))
    shares = areas[order].cumsum() / areas[order].sum()
    return max(least_mm, float(distances[order[shares.searchsorted(share)]]))


def _parts(side: Side) -> Iterator[Side]:
    """The side's patches, a limited number at a time."""
    for first in range(0, len(side.bits), _BRICKS_AT_ONCE):
        part = copy(side)
        part.keep(np.arange(first, min(first + _BRICKS_AT_ONCE, len(side.bits))))
        yield part


def _of_each_point(side: Side, floor_mm: float = 0.0, ceiling_mm: float = math.inf) -> Floats:
    """Split the side into points, and give their distances: exact between floor and ceiling."""
    distances: Floats = side.measure(side.split(1), floor_mm, ceiling_mm)[0]
    return distances
