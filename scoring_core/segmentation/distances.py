"""HD95 and NSD between surfaces, exact without measuring most distances.

Points near the other surface are found by shifting bricks, shell by shell. If the percentile lies
farther out, patches of the rest are bounded from one distance each, and only those that may hold
it are split and measured again.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from scoring_core.segmentation import bricks, nearest
from scoring_core.segmentation.bricks import Floats
from scoring_core.segmentation.runs import Integers
from scoring_core.segmentation.surfaces import Spacing, Surface

SHARE = 0.95
_TIE = 1e-10  # shares nearer than this to 0.95 are decided by rounding
_MAX_SHIFTS = 1000  # in the box of a tolerance; past this a tree is quicker
# Shifting goes on to so many offsets while no more than this share of the weight remains.
_SHELL_PLAN = ((7, 1.0), (27, 0.5), (130, 0.2))

_OCTANTS = np.array(
    [0x330033 << (k + j + i) for k in (0, 32) for j in (0, 8) for i in (0, 2)], np.uint64
).view(np.int64)
_POINTS = np.int64(1) << np.arange(64)


class _Side:
    """The points of one surface whose distances to the other still matter, as parts of bricks."""

    def __init__(self, source: Surface, target: Surface, spacing: Spacing) -> None:
        self.source, self.target, self.spacing = source, target, np.array(spacing)
        self.owners, self.bits = source.owners, source.bits.copy()

    def remove_near(self, offsets: Integers) -> float:
        """Drop points that have a target at one of the offsets. Returns the weight that stays."""
        target = self.target
        count = bricks.remove_near(
            self.source.corners, self.bits, target.dense, target.origin, offsets
        )
        return count if self.source.codes is None else float(self.weights().sum())

    def weights(self) -> Floats:
        return self.source.weigh(self.owners, self.bits)

    def keep(self, wanted: Integers) -> None:
        self.owners, self.bits = self.owners.take(wanted), self.bits.take(wanted)

    def split(self, side_voxels: int) -> Integers:
        """Make cells of this side, and return where each starts among the patches."""
        if side_voxels == 1:
            flags = np.unpackbits(self.bits.view(np.uint8), bitorder="little")
            found = np.flatnonzero(flags.view(np.bool_))
            self.owners, self.bits = self.owners.take(found >> 6), _POINTS.take(found & 63)
        elif side_voxels == 2:
            parts = (self.bits[:, None] & _OCTANTS).ravel()
            found = np.flatnonzero(parts != 0)
            self.owners, self.bits = self.owners.take(found >> 3), parts.take(found)
        elif side_voxels > 4:
            cells = self.source.keys.take(self.owners) >> 3 * (side_voxels.bit_length() - 3)
            return np.flatnonzero(np.diff(cells, prepend=-1, append=-1))
        return np.arange(len(self.bits) + 1)

    def measure(
        self, starts: Integers, floor_mm: float, ceiling_mm: float
    ) -> tuple[Floats, Floats]:
        """The distance from the centre of each cell, and the cell's radius."""
        balls = np.empty((len(starts) - 1, 4))
        nearest.enclose(self.source.corners, self.owners, self.bits, starts, self.spacing, balls)
        tree = self.target.tree
        return nearest.distances_mm(tree, balls, self.spacing, floor_mm, ceiling_mm), balls[:, 3]


def count_beyond(source: Surface, target: Surface, spacing: Spacing, tolerance_mm: float) -> float:
    """How many voxels of one border lie farther than the tolerance from the other."""
    side = _Side(source, target, spacing)
    if math.prod(2 * (tolerance_mm // step) + 1 for step in spacing) <= _MAX_SHIFTS:
        return side.remove_near(_ball(spacing, tolerance_mm)[0])
    distances, _ = side.measure(side.split(1), tolerance_mm, tolerance_mm)
    return int(np.count_nonzero(distances > tolerance_mm))


def percentile_mm(directions: Sequence[tuple[Surface, Surface]], spacing: Spacing) -> float:
    """The 95th percentile of the directions' distances together, interpolated as NumPy does."""
    count = sum(source.total for source, _ in directions)
    place = (count - 1) * SHARE
    rank = math.floor(place)
    sides = [_Side(source, target, spacing) for source, target in directions]
    low, high = _select(sides, spacing, rank + 1, min(rank + 2, count))
    part = place - rank
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)


def area_percentile_mm(source: Surface, target: Surface, spacing: Spacing) -> float:
    """The least distance within which 95% of the source's area lies."""
    wanted = source.total * SHARE
    side = _Side(source, target, spacing)
    low, high = _select([side], spacing, wanted * (1 - _TIE), wanted * (1 + _TIE))
    if low == high:
        return low
    # Exactly 95% lies within `low`, so the sums must be rounded as the official scorer's are.
    side = _Side(source, target, spacing)
    distances, _ = side.measure(side.split(1), 0.0, math.inf)
    areas = side.weights()
    order = np.lexsort((areas, distances))
    return float(
        distances[order[np.searchsorted(areas[order].cumsum() / areas[order].sum(), SHARE)]]
    )


def _select(
    sides: list[_Side], spacing: Spacing, first: float, second: float
) -> tuple[float, float]:
    """The least distances within which the weights `first` and `second` lie."""
    total = remaining = sum(side.source.total for side in sides)
    low, floor_mm = None, 0.0
    for radius_mm, offsets, share_allowed in _shells(spacing):
        if remaining > share_allowed * total:
            break
        remaining, floor_mm = sum(side.remove_near(offsets) for side in sides), radius_mm
        if low is None and total - remaining >= first:
            low = radius_mm
        if low is not None and total - remaining >= second:
            return low, radius_mm
    for side in sides:
        side.keep(np.flatnonzero(side.bits != 0))
    near = total - remaining
    far = _narrow(sides, (first if low is None else second) - near, second - near, floor_mm)
    return far if low is None else (low, far[1])


def _narrow(
    sides: list[_Side], first: float, second: float, floor_mm: float
) -> tuple[float, float]:
    """As `_select`, by bounds on ever smaller cells. Both answers lie from the floor upwards."""
    ceiling_mm = math.inf
    for side_voxels in (32, 16, 8, 4, 2, 1):
        sides = [side for side in sides if len(side.bits)]
        if side_voxels > 1 and not _worth_bounding(sides, side_voxels):
            continue
        starts = [side.split(side_voxels) for side in sides]
        cells = list(zip(sides, starts, strict=True))
        measured = [side.measure(start, floor_mm, ceiling_mm) for side, start in cells]
        centres, radii = map(np.concatenate, zip(*measured, strict=True))
        weights = np.concatenate([np.add.reduceat(side.weights(), at[:-1]) for side, at in cells])
        if side_voxels == 1:
            break
        least, most = centres - radii, centres + radii
        floor_mm = max(floor_mm, _reach(least, weights, first)[0])
        ceiling_mm = min(ceiling_mm, _reach(most, weights, second)[0])
        below = float(weights[most < floor_mm].sum())
        first, second = first - below, second - below
        undecided = (most >= floor_mm) & (least <= ceiling_mm)
        for side, start in cells:
            own, undecided = undecided[: len(start) - 1], undecided[len(start) - 1 :]
            side.keep(np.flatnonzero(own.repeat(start[1:] - start[:-1])))
    low, high = _reach(centres, weights, first, second)
    return low, high


def _worth_bounding(sides: list[_Side], side_voxels: int) -> bool:
    patches = sum(len(side.bits) for side in sides)
    return patches > {32: 8000, 16: 600, 8: 150, 4: 30, 2: 30}[side_voxels]


def _reach(distances: Floats, weights: Floats, *wanted: float) -> list[float]:
    """The least distance within which each wanted weight lies."""
    order = distances.argsort()
    places = weights.take(order).cumsum().searchsorted(wanted)
    reached: list[float] = distances.take(order.take(places, mode="clip")).tolist()
    return reached


@lru_cache(maxsize=256)
def _ball(spacing: Spacing, radius_mm: float) -> tuple[Integers, Floats]:
    """Every offset no longer than the radius, and its length, shortest first."""
    reach = np.array([int(radius_mm / step) + 1 for step in spacing])
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    k, j, i = (offsets * spacing).T
    lengths = np.sqrt(k * k + j * j + i * i)
    order = lengths.argsort(kind="stable")[: np.count_nonzero(lengths <= radius_mm)]
    return offsets.take(order, 0), lengths[order]


@lru_cache(maxsize=64)
def _shells(spacing: Spacing) -> list[tuple[float, Integers, float]]:
    """Offsets of equal length, with the share of weight that may remain for them to be tried."""
    offsets, lengths = _ball(spacing, 4 * min(spacing))
    radii, starts, counts = np.unique(lengths, return_index=True, return_counts=True)
    return [
        (radius, offsets[start:stop], max(share for most, share in _SHELL_PLAN if stop <= most))
        for radius, start, stop in zip(radii.tolist(), starts, starts + counts, strict=True)
        if stop <= _SHELL_PLAN[-1][0]
    ]
