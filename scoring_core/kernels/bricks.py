"""Masks as bricks: cubes of 4 × 4 × 4 voxels, one int64 each, with bit 16 k + 4 j + i.

Bricks lie in a dense array over the mask's box, with an empty brick on every side. Their edges
are at multiples of four voxels of the whole grid, so the bricks of any two masks line up.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.compiled import Axes, count_ones, inline, kernel, trailing_zeros
from scoring_core.kernels.runs import FIELD, Integers, Runs

Floats = NDArray[np.float64]
Corners = Annotated[NDArray[np.int32], Axes(2)]  # rows of (k, j, i)
Dense = Annotated[Integers, Axes(3)]  # words, indexed (k, j, i)
Codes = Annotated[NDArray[np.uint8], Axes(2)]
Spacing = tuple[float, ...]  # in mm along k, j and i: the order of the kernels


@kernel
def paint(runs: Runs, origin: Integers, bricks: Dense) -> None:
    """Set the bits of a mask's voxels in `bricks`, a zeroed array indexed (k, j, i).

    `origin` is the place of `bricks[0, 0, 0]` in the whole grid, in bricks. The array must cover
    every run and the voxel after it. Each end of a run flips all voxels from there on: first those
    in its own brick, and in a second pass those in the later bricks.
    """
    first_k, first_j, first_i = origin[0] * 4, origin[1] * 4, origin[2] * 4
    for index in range(len(runs)):
        run = runs[index]
        k, j = (run >> 48) - first_k, (run >> 32 & FIELD) - first_j
        brick_k, brick_j, shift = np.uint64(k >> 2), np.uint64(j >> 2), (k & 3) * 16 + (j & 3) * 4
        for i in ((run >> 16 & FIELD) - first_i, (run & FIELD) - first_i):
            bricks[brick_k, brick_j, np.uint64(i >> 2)] ^= (15 << (i & 3) & 15) << shift
    words, flipped = bricks.flat, np.int64(0)
    for index in range(bricks.size):
        word = words[np.uint64(index)]
        words[np.uint64(index)] = word ^ flipped
        flipped ^= (word >> 3 & 0x1111_1111_1111_1111) * 15


@inline
def _slide(near: int, far: int, voxels: int, stride: int, lines: int) -> int:
    """The cube of 4 × 4 × 4 voxels that starts 0 to 3 `voxels` into `near` and ends in `far`.

    `far` is the next brick along one axis. `stride` is the number of bits between neighbours along
    that axis, and `lines` has the first bit of each line that runs along it.
    """
    bits = (4 - voxels) * stride
    from_near = lines * ((2 << bits - 1) - 1)  # No shift may be by all 64 bits.
    moved = np.uint64(near) >> np.uint64(voxels * stride)  # AVX2 has no signed shift.
    return int(np.int64(moved)) & from_near | far << (bits & 63) & ~from_near


@inline
def slide_i(near: int, far: int, voxels: int) -> int:
    """`_slide` along i, where neighbours are 1 bit apart."""
    return _slide(near, far, voxels, 1, 0x1111_1111_1111_1111)


@inline
def slide_j(near: int, far: int, voxels: int) -> int:
    """`_slide` along j, where neighbours are 4 bits apart."""
    return _slide(near, far, voxels, 4, 0x0001_0001_0001_0001)


@inline
def slide_k(near: int, far: int, voxels: int) -> int:
    """`_slide` along k, where neighbours are 16 bits apart."""
    return _slide(near, far, voxels, 16, 1)


@kernel
def mark_border(solid: Integers, row: int, plane: int, out: Integers) -> None:
    """Set in `out` the voxels of `solid` that have a face neighbour outside the mask.

    Both are dense arrays of bricks of one shape, flattened, and `out` starts as zeros. `row` and
    `plane` are the steps of the index along j and k.
    """
    i, j, k = np.uint64(1), np.uint64(row), np.uint64(plane)
    for place in range(plane, len(solid) - plane):
        at = np.uint64(place)
        brick = solid[at]
        out[at] = brick & ~(
            slide_i(solid[at - i], brick, 3)
            & slide_i(brick, solid[at + i], 1)
            & slide_j(solid[at - j], brick, 3)
            & slide_j(brick, solid[at + j], 1)
            & slide_k(solid[at - k], brick, 3)
            & slide_k(brick, solid[at + k], 1)
        )


@inline
def area_mm2(brick: int, codes: Codes, owner: int | np.uint64, by_code: Floats) -> float:
    """The area of some points of a surface's brick `owner`, from the area of each one's code."""
    area = 0.0
    while brick:
        area += by_code[codes[np.uint64(owner), np.uint64(trailing_zeros(brick))]]
        brick &= brick - 1
    return area


@kernel
def list_keys(dense: Dense, keys: Integers) -> int:
    """Write the Morton key of each brick that is not empty, and return how many there are.

    A key interleaves the bits of the brick's k, j and i in `dense`. Once the keys are sorted, the
    bricks of any aligned cube of 2, 4 or 8 bricks a side are next to each other. `keys` needs room
    for every brick.
    """
    count = 0
    for k in range(dense.shape[0]):
        for j in range(dense.shape[1]):
            row = _spread(k) << 2 | _spread(j) << 1
            for i in range(dense.shape[2]):
                if dense[k, j, i]:
                    keys[np.uint64(count)] = row | _spread(i)
                    count += 1
    return count


@kernel
def gather(dense: Dense, origin: Integers, keys: Integers, corners: Corners, bits: Integers) -> int:
    """Write the first voxel and the bits of each key's brick, and return how many bits are set.

    `corners` has the shape (keys, 3), in voxels of the whole grid, and `bits` the shape (keys,).
    """
    points = 0
    for index in range(len(keys)):
        k, j, i = _squeeze(keys[index] >> 2), _squeeze(keys[index] >> 1), _squeeze(keys[index])
        corners[index, 0] = 4 * (k + origin[0])
        corners[index, 1] = 4 * (j + origin[1])
        corners[index, 2] = 4 * (i + origin[2])
        bits[index] = dense[k, j, i]
        points += count_ones(bits[index])
    return points


@inline
def _spread(number: int) -> int:
    """Put two zeros between the bits of a 16-bit number."""
    number = (number | number << 16) & 0x0000_FF00_00FF
    number = (number | number << 8) & 0x00F0_0F00_F00F
    number = (number | number << 4) & 0x0C30_C30C_30C3
    return (number | number << 2) & 0x2492_4924_9249


@inline
def _squeeze(key: int) -> int:
    """Every third bit: the inverse of `_spread`."""
    key &= 0x2492_4924_9249
    key = (key | key >> 2) & 0x0C30_C30C_30C3
    key = (key | key >> 4) & 0x00F0_0F00_F00F
    key = (key | key >> 8) & 0x0000_FF00_00FF
    return (key | key >> 16) & 0xFFFF
