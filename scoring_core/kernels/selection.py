"""Finds the distance within which a given weight of points lies, without measuring most points.

Points near the other surface are counted shell by shell, as `shells` does. If the answer lies
farther out, cells of the rest are bounded from one distance each, and only the cells that may
hold it are split and measured again. The result is exact.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from scoring_core.kernels import nearest
from scoring_core.kernels.bricks import Floats, Spacing
from scoring_core.kernels.runs import Integers
from scoring_core.kernels.shells import STAGE_STEPS, Direction, stage_of
from scoring_core.kernels.surfaces import Surface

# These constants change only the time taken.
_LOPSIDED = 8  # A surface with this many times the bricks of the other counts as much larger.
# By the side of its cells in voxels: a round is run only if more patches than this are left.
_BOUND_FROM = {64: 50_000, 32: 8000, 16: 1500, 8: 300, 4: 40, 2: 120}
# A guessed band reaches this share of the cells' radius to each side of the estimate. With many
# cells their errors cancel, so the share is at most `_DOUBT_BY_CELLS` / sqrt(cells).
_DOUBT, _DOUBT_BY_CELLS = 0.3, 8

# The bits of a brick's eight cubes of 2 × 2 × 2 voxels, and of its 64 single voxels.
_OCTANTS = np.array(
    [0x330033 << (k + j + i) for k in (0, 32) for j in (0, 8) for i in (0, 2)], np.uint64
).view(np.int64)
_POINTS = np.int64(1) << np.arange(64)


class Side:
    """One direction of a search: the points of `source` whose distances to `target` still matter.

    They are kept as patches: `bits[n]` is a part of the source's brick `owners[n]`. A point weighs
    1, or its area in mm² if the source has areas.
    """

    def __init__(self, source: Surface, target: Surface, spacing: Spacing) -> None:
        self.source, self.target, self.spacing = source, target, spacing
        self.owners, self.bits = source.owners, source.bits

    @classmethod
    def beyond_shells(cls, direction: Direction) -> "Side":
        """The points that no shell has reached so far."""
        side = cls(direction.source, direction.target, direction.spacing)
        if direction.stages:
            side.bits = direction.bits
            side.keep((side.bits != 0).nonzero()[0])
        return side

    def weights(self) -> Floats:
        """The weight of each patch."""
        return self.source.weigh(self.owners, self.bits)

    def keep(self, wanted: Integers) -> None:
        """Keep only the patches with these indices."""
        self.owners, self.bits = self.owners.take(wanted), self.bits.take(wanted)

    def split(self, side_voxels: int) -> Integers:
        """Form cubic cells with this side, a power of two, and return where each cell starts.

        The result indexes the patches, and ends with their number. Cells of 1 or 2 voxels cut the
        patches up, and larger ones group them.
        """
        if side_voxels == 1:
            flags = np.unpackbits(self.bits.view(np.uint8), bitorder="little")
            (found,) = flags.view(np.bool_).nonzero()
            self.owners, self.bits = self.owners.take(found >> 6), _POINTS.take(found & 63)
        elif side_voxels == 2:
            parts = (self.bits[:, None] & _OCTANTS).ravel()
            (found,) = (parts != 0).nonzero()
            self.owners, self.bits = self.owners.take(found >> 3), parts.take(found)
        elif side_voxels > 4:
            cells = self.source.keys.take(self.owners) >> 3 * (side_voxels.bit_length() - 3)
            changes = np.ones(len(cells) + 1, np.bool_)
            np.not_equal(cells[1:], cells[:-1], out=changes[1:-1])
            return changes.nonzero()[0]
        return np.arange(len(self.bits) + 1)

    def measure(self, starts: Integers, floor_mm: float, ceiling_mm: float) -> Floats:
        """The distance of each cell's centre, and its radius, as `nearest.measure_cells` gives."""
        return nearest.measure_cells(
            self.source.corners, self.owners, self.bits, starts,
            self.target.tree, self.spacing, floor_mm, ceiling_mm,
        )  # fmt: skip


def select(
    directions: Sequence[Direction], first: float, second: float, least_mm: float = 0.0
) -> list[float]:
    """The least distances in mm within which the weights `first` and `second` lie.

    The points of all directions count together, and 0 < `first` ≤ `second` ≤ their total weight.
    With points that weigh 1, these are the distances of those ranks, counted from 1. A distance
    under `least_mm` comes back as `least_mm`, which saves finding it.
    """
    if least_mm and all(_lies_within(each, least_mm) for each in directions):
        return [least_mm, least_mm]
    total = sum(each.source.total for each in directions)
    reached: list[float] = []
    floor_mm, cleared = least_mm, 0.0
    for stage in _stages_worth_trying(directions, total - second, least_mm):
        radii_mm = stage_of(directions[0].spacing, stage).radii_mm
        beyond = zip(*(each.beyond(stage) for each in directions), strict=True)
        within = [total - sum(weights) for weights in beyond]
        floor_mm, cleared = max(least_mm, radii_mm[-1]), within[-1]
        for weight in (first, second)[len(reached) :]:
            if weight <= cleared:
                reached.append(max(least_mm, radii_mm[bisect_left(within, weight)]))
        if len(reached) == 2:
            return reached
    sides = [Side.beyond_shells(each) for each in directions]
    wanted = np.array([second if reached else first, second]) - cleared
    far = _narrow(list(map(copy, sides)), wanted, floor_mm, guess=True)
    far = far or _narrow(sides, wanted, floor_mm, guess=False)
    return reached + far[len(reached) :]


def _lies_within(direction: Direction, limit_mm: float) -> bool:
    """Whether one search shows every point to be nearer than the limit."""
    source, spacing = direction.source, direction.spacing
    if limit_mm < math.hypot(*np.multiply(source.dense.shape, spacing)):
        return False  # So small a limit would seldom hold, and the search needs a tree.
    whole = Side(source, direction.target, spacing)
    return bool(whole.measure(np.array([0, len(whole.bits)]), limit_mm, limit_mm).sum() < limit_mm)


def _stages_worth_trying(
    directions: Sequence[Direction], spare: float, least_mm: float
) -> Iterator[int]:
    """The stages of shells that have run, and more while they are likely to beat the tree.

    `spare` is the weight that lies beyond the answer. The last stage is tried only if a sample
    suggests that it leaves little more than that.
    """
    # The cost of shifting grows with the source's size, and that of a tree with the target's.
    sources = sum(len(each.source.bits) for each in directions)
    targets = sum(len(each.target.bits) for each in directions)
    last = len(STAGE_STEPS) - 1
    in_reach = least_mm <= STAGE_STEPS[last] * min(directions[0].spacing)
    for stage in range(len(STAGE_STEPS)):
        if _LOPSIDED * sources >= targets and all(each.stages <= stage for each in directions):
            if sources >= _LOPSIDED * targets or not in_reach:
                return
            if stage == last and sum(e.estimate_beyond_next() for e in directions) > 1.5 * spare:
                return
        yield stage


def _narrow(sides: list[Side], wanted: Floats, least_mm: float, *, guess: bool) -> list[float]:
    """The distances of the two `wanted` weights, found with ever smaller cells.

    Each round narrows a band, from `floor_mm` to `ceiling_mm`, that holds the answer. Cells wholly
    below it are counted, and cells wholly above it are dropped. With `guess` the band is narrower
    than can be proven, and the result is an empty list if the answer turns out to lie outside it.
    """
    floor_mm, ceiling_mm = least_mm, math.inf
    for side_voxels in (*_BOUND_FROM, 1):
        sides = [side for side in sides if len(side.bits)]
        if sum(len(side.bits) for side in sides) <= _BOUND_FROM.get(side_voxels, 0):
            continue
        cells = [(side, side.split(side_voxels)) for side in sides]
        centres, radii = np.hstack([side.measure(at, floor_mm, ceiling_mm) for side, at in cells])
        weights = np.concatenate([np.add.reduceat(side.weights(), at[:-1]) for side, at in cells])
        low, high = reach(centres, weights, wanted, floor_mm, ceiling_mm)
        if side_voxels == 1:
            low, high = max(low, least_mm), max(high, least_mm)
            return [low, high] if floor_mm <= low and high <= ceiling_mm else []
        doubt = min(_DOUBT, _DOUBT_BY_CELLS / math.sqrt(len(radii))) if guess else 1.0
        margin_mm = doubt * radii.max()
        low, high = min(low, ceiling_mm), max(high, floor_mm)
        floor_mm, ceiling_mm = max(floor_mm, low - margin_mm), min(ceiling_mm, high + margin_mm)
        below = centres + radii < floor_mm
        wanted = wanted - (weights * below).sum()
        if floor_mm == least_mm and wanted[1] <= 0:
            return [least_mm, least_mm]
        undecided = ~below & (centres - radii <= ceiling_mm)
        for side, starts in cells:
            own, undecided = undecided[: len(starts) - 1], undecided[len(starts) - 1 :]
            side.keep(own.repeat(starts[1:] - starts[:-1]).nonzero()[0])
    return []


def reach(
    distances: Floats,
    weights: Floats,
    wanted: Floats,
    floor_mm: float = 0.0,
    ceiling_mm: float = math.inf,
) -> list[float]:
    """For each wanted weight, the least of the distances within which that much weight lies.

    `distances` and `weights` have one entry for each point or cell. Only the distances from the
    floor to the ceiling are sorted. An answer below them comes back as −inf, and one above them as
    inf.
    """
    below = distances < floor_mm
    wanted = wanted - (weights * below).sum()
    (inside,) = (~below & (distances <= ceiling_mm)).nonzero()
    distances, weights = distances.take(inside), weights.take(inside)
    order = distances.argsort()
    places = weights.take(order).cumsum().searchsorted(wanted).tolist()
    return [
        -math.inf if weight <= 0 else float(distances[order[at]]) if at < len(order) else math.inf
        for weight, at in zip(wanted.tolist(), places, strict=True)
    ]
