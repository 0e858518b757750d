"""Finds the distances of the points near another surface, by shifting that surface's bricks.

A shell is every offset of one length. A point that meets the other surface at an offset of a shell,
and of no shell inside it, has that length as its distance. One shift tests a brick's 64 points,
and the processor's vector instructions shift several bricks at once.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scoring_core.kernels.bricks import (
    Codes,
    Corners,
    Dense,
    Floats,
    Spacing,
    area_mm2,
    slide_i,
    slide_j,
    slide_k,
)
from scoring_core.kernels.compiled import count_ones, inline, kernel
from scoring_core.kernels.runs import Integers, Rows
from scoring_core.kernels.surfaces import Surface

Reach = tuple[int, int, int]  # in bricks, to each side along k, j and i

# How far each stage reaches, in the grid's finest steps. It changes only the time taken.
STAGE_STEPS = (2, 4, 8)

_LANES = 32  # the bricks of a batch, which are shifted together
_SIDE = 2 * -(-STAGE_STEPS[-1] // 4) + 1  # of the largest cube of bricks that a stage looks at
# The working space has rows with one word for each brick of a batch. These hold its index, its
# points, and the places around it in the target along each axis.
_INDEX, _POINTS, _K, _J, _I = 0, 1, 2, 2 + _SIDE, 2 + 2 * _SIDE
# Then come the target's cube around the brick, a plane of that after the shift along k, a line of
# that after the shift along j, and the points that each shell covers. A shift by whole bricks reads
# past its rows, and uses nothing from there.
_AROUND = _I + _SIDE
_PLANE = _AROUND + (_SIDE + 1) * _SIDE**2
_LINE = _PLANE + (_SIDE + 1) * _SIDE
_COVERED = _LINE + _SIDE + 1

_NO_OFFSET = 1 << 20
_NO_AREAS = np.empty((0, 64), np.uint8), np.empty(0)


class Stage(NamedTuple):
    """The shells that are tested in one pass over the bricks."""

    radii_mm: list[float]  # rising
    offsets: Integers  # sorted rows of k, j and i in voxels, and the number of the offset's shell
    reach: Reach


@lru_cache(maxsize=256)
def stage_of(spacing: Spacing, number: int) -> Stage:
    """The shells beyond those of the stage before. Stage 0 begins with the offset (0, 0, 0)."""
    inner_mm, outer_mm = (min(spacing) * (-1, *STAGE_STEPS)[number + end] for end in (0, 1))
    steps = np.array([int(outer_mm / step) + 1 for step in spacing])
    offsets = np.indices(2 * steps + 1).reshape(3, -1).T - steps
    k, j, i = (offsets * spacing).T
    lengths = np.sqrt(k * k + j * j + i * i)
    inside = (inner_mm < lengths) & (lengths <= outer_mm)
    radii_mm, shells = np.unique(lengths[inside], return_inverse=True)
    reach = -(-offsets[inside].max(axis=0) // 4)
    return Stage(radii_mm.tolist(), np.column_stack((offsets[inside], shells)), (*reach.tolist(),))


class Direction:
    """What the shells have shown of the distances from the points of `source` to `target`.

    Every measure of the two surfaces reads it, so no stage runs twice. `bits` has, for each brick
    of the source, the points beyond the first `stages` stages. A point weighs 1, or its area in mm²
    if the source has areas.
    """

    def __init__(self, source: Surface, target: Surface, spacing: Spacing) -> None:
        self.source, self.target, self.spacing = source, target, spacing
        self.bits = source.bits
        self._beyond: list[list[float]] = []

    @property
    def stages(self) -> int:
        """How many stages have run."""
        return len(self._beyond)

    def beyond(self, number: int) -> list[float]:
        """For each shell of a stage, the weight of the points that lie farther out."""
        source = self.source
        while self.stages <= number:
            self.bits = self.bits.copy()
            areas = source.areas[1:] if source.areas else _NO_AREAS
            stage = stage_of(self.spacing, self.stages)
            beyond = _remove_near(source.corners, self.bits, areas, self.target, stage)
            self._beyond.append(beyond)
        return self._beyond[number]

    def estimate_beyond_next(self) -> float:
        """From a sample of the bricks, about what weight would lie beyond the next stage."""
        (sample,) = self.bits.nonzero()
        if not len(sample):
            return 0.0
        sample = sample[:: len(sample) // _LANES + 1]
        corners, bits = self.source.corners.take(sample, 0), self.bits.take(sample)
        points = int(np.bitwise_count(bits.view(np.uint64)).sum())
        stage = stage_of(self.spacing, self.stages)
        share = _remove_near(corners, bits, _NO_AREAS, self.target, stage)[-1] / points
        return share * self._beyond[-1][-1]


def _remove_near(
    corners: Corners, bits: Integers, areas: tuple[Codes, Floats], target: Surface, stage: Stage
) -> list[float]:
    """Clear the points that a stage reaches, and give the weight beyond each of its shells."""
    shells = len(stage.radii_mm)
    work, beyond = np.empty((_COVERED + shells + 1) * _LANES, np.int64), np.zeros(shells)
    _search(
        corners, bits, *areas, target.dense, target.origin, stage.offsets, stage.reach, work, beyond
    )
    weights: list[float] = beyond.tolist()
    return weights


@kernel
def _search(
    corners: Corners,
    bits: Integers,
    codes: Codes,
    by_code: Floats,
    target: Dense,
    origin: Integers,
    offsets: Rows,
    reach: Reach,
    space: Integers,
    beyond: Floats,
) -> None:
    """The loop of `_remove_near`. `beyond` starts as zeros, and `codes` is empty without areas."""
    # Vectors move twice as fast if they begin at a multiple of 64 bytes.
    work, shells, index = space[-np.int64(space.ctypes.data) % 64 // 8 :], len(beyond), 0
    while index < len(bits):
        index, lanes = _fill_batch(corners, bits, index, target, origin, reach, work)
        if not (lanes and _gather(target, reach, work)):
            continue
        _cover(offsets, reach, shells, work)
        for shell in range(shells):
            count = 0
            for lane in range(_LANES):
                hits = work[_at(_COVERED + shell, lane)] & work[_at(_POINTS, lane)]
                work[_at(_COVERED + shell, lane)] = hits
                work[_at(_POINTS, lane)] ^= hits
                count += count_ones(hits)
            weight = 0.0 if len(codes) else float(count)
            for lane in range(lanes if count and len(codes) else 0):
                hits, owner = work[_at(_COVERED + shell, lane)], work[_at(_INDEX, lane)]
                weight += area_mm2(hits, codes, owner, by_code)
            beyond[shell] += weight  # For now, this is the weight in the shell itself.
        for lane in range(lanes):
            bits[np.uint64(work[_at(_INDEX, lane)])] = work[_at(_POINTS, lane)]
    count = 0
    for index in range(len(bits)):
        count += count_ones(bits[np.uint64(index)])
    farther = 0.0 if len(codes) else float(count)
    for index in range(len(codes)):
        farther += area_mm2(bits[index], codes, index, by_code)
    for shell in range(shells - 1, -1, -1):
        beyond[shell], farther = farther, farther + beyond[shell]


@inline
def _at(row: int, lane: int) -> np.uint64:
    """The index in the working space of one brick's word."""
    return np.uint64(row * _LANES + lane)


@inline
def _fill_batch(
    corners: Corners,
    bits: Integers,
    index: int,
    target: Dense,
    origin: Integers,
    reach: Reach,
    work: Integers,
) -> tuple[int, int]:
    """Take the next bricks from `index` on that hold a point and lie within reach of the target.

    Returns the index at which to go on, and how many it took. The other lanes hold no point.
    """
    depth, height, width = target.shape
    for lane in range(_LANES):
        work[_at(_POINTS, lane)] = 0
    lanes = 0
    while index < len(bits) and lanes < _LANES:
        at = np.uint64(index)
        k = (corners[at, 0] >> 2) - origin[0]
        j = (corners[at, 1] >> 2) - origin[1]
        i = (corners[at, 2] >> 2) - origin[2]
        work[_at(_K, lanes)], work[_at(_J, lanes)], work[_at(_I, lanes)] = k, j, i
        work[_at(_INDEX, lanes)] = index
        is_taken = (  # without branches, which would be mispredicted
            (bits[at] != 0)
            & (np.uint64(k + reach[0] - 1) < np.uint64(depth - 2 + 2 * reach[0]))
            & (np.uint64(j + reach[1] - 1) < np.uint64(height - 2 + 2 * reach[1]))
            & (np.uint64(i + reach[2] - 1) < np.uint64(width - 2 + 2 * reach[2]))
        )
        work[_at(_POINTS, lanes)] = bits[at] * is_taken
        index, lanes = index + 1, lanes + is_taken
    return index, lanes


@inline
def _gather(target: Dense, reach: Reach, work: Integers) -> bool:
    """Copy the target's bricks around each brick of the batch. Returns whether any has a point."""
    depth, height, width = target.shape
    _find_steps(_K, reach[0], depth, height * width, work)
    _find_steps(_J, reach[1], height, width, work)
    _find_steps(_I, reach[2], width, 1, work)
    words, row, seen = target.flat, _AROUND, np.int64(0)
    for k in range(_K, _K + 2 * reach[0] + 1):
        for j in range(_J, _J + 2 * reach[1] + 1):
            for i in range(_I, _I + 2 * reach[2] + 1):
                for lane in range(_LANES):
                    place = work[_at(k, lane)] + work[_at(j, lane)] + work[_at(i, lane)]
                    brick = words[np.uint64(place)]
                    work[_at(row, lane)], seen = brick, seen | brick
                row += 1
    return bool(seen)


@inline
def _find_steps(first: int, reach: int, length: int, stride: int, work: Integers) -> None:
    """Turn the places along one axis, in row `first`, into the flat steps to the bricks in reach.

    The target's outermost bricks are empty, so they stand for all that lie beyond them.
    """
    for row in range(2 * reach, -1, -1):
        for lane in range(_LANES):
            place = work[_at(first, lane)] + row - reach
            work[_at(first + row, lane)] = min(max(place, 0), length - 1) * stride


@inline
def _cover(offsets: Rows, reach: Reach, shells: int, work: Integers) -> None:
    """Fill each shell's row with the points that meet the target at one of that shell's offsets.

    A shift is made along k, then j, then i. The offsets are sorted, so most of them can reuse the
    first two shifts of the one before.
    """
    width = 2 * reach[2] + 1
    area = (2 * reach[1] + 1) * width
    for row in range(_COVERED, _COVERED + shells):
        for lane in range(_LANES):
            work[_at(row, lane)] = 0
    last_k = last_j = _NO_OFFSET
    for offset in range(len(offsets)):
        k, j, i = offsets[offset, 0], offsets[offset, 1], offsets[offset, 2]
        if k != last_k:
            first = _AROUND + (reach[0] + (k >> 2)) * area
            _slide_rows(slide_k, k & 3, first, area, _PLANE, work)
        if k != last_k or j != last_j:
            first = _PLANE + (reach[1] + (j >> 2)) * width
            _slide_rows(slide_j, j & 3, first, width, _LINE, work)
        first, row = _LINE + reach[2] + (i >> 2), _COVERED + offsets[offset, 3]
        for lane in range(_LANES):
            near, far = work[_at(first, lane)], work[_at(first + 1, lane)]
            work[_at(row, lane)] |= slide_i(near, far, i & 3)
        last_k, last_j = k, j


@inline
def _slide_rows(
    slide: Callable[[int, int, int], int],
    voxels: int,
    first: int,
    rows: int,
    out: int,
    work: Integers,
) -> None:
    """Slide the `rows` from `first` on towards as many that follow, into the rows from `out` on."""
    for row in range(rows):
        for lane in range(_LANES):
            near, far = work[_at(first + row, lane)], work[_at(first + rows + row, lane)]
            work[_at(out + row, lane)] = slide(near, far, voxels)
