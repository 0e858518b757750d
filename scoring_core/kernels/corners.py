"""The kernels of the area-weighted surface: voxel corners, their codes and their areas."""

import numpy as np

from scoring_core.kernels.bricks import Codes, Corners, Floats, area_mm2, slide_i, slide_j, slide_k
from scoring_core.kernels.compiled import inline, kernel
from scoring_core.kernels.runs import Integers, Rows


@inline
def _four_around(solid: Integers, at: int, row: int) -> tuple[int, int, int, int]:
    """For the low corner of each voxel of brick `at`, the four voxels of its slice that meet there.

    They come as four bricks, with the offsets (j, i) of (−1, −1), (−1, 0), (0, −1) and (0, 0).
    """
    here, above = solid[np.uint64(at)], solid[np.uint64(at - row)]
    left = slide_i(solid[np.uint64(at - 1)], here, 3)
    above_left = slide_i(solid[np.uint64(at - row - 1)], above, 3)
    return slide_j(above_left, left, 3), slide_j(above, here, 3), left, here


@kernel
def mark_corners(solid: Integers, row: int, plane: int, out: Integers) -> None:
    """Set in `out` the voxel corners that touch both the mask and the outside.

    A corner has the bit of the voxel whose lowest corner it is. The arguments are those of
    `bricks.mark_border`.
    """
    for at in range(plane + row + 1, len(solid)):
        a, b, c, d = _four_around(solid, at, row)
        e, f, g, h = _four_around(solid, at - plane, row)
        some, every = a | b | c | d, a & b & c & d
        some |= slide_k(e | f | g | h, some, 3)
        every &= slide_k(e & f & g & h, every, 3)
        out[np.uint64(at)] = some & ~every


@kernel
def code_corners(
    solid: Integers, row: int, plane: int, origin: Integers, corners: Corners, codes: Rows
) -> None:
    """Write for each corner which of the eight voxels around it are in the mask.

    `corners` has the shape (bricks, 3) and holds each brick's first voxel. `codes` has the shape
    (bricks, 8). Read as bytes, it has one byte for each of a brick's 64 corners, in which bit 4 k +
    2 j + i stands for one voxel of the 2 × 2 × 2 block. `solid`, `row` and `plane` are as in
    `bricks.mark_border`, and `origin` as in `bricks.paint`.
    """
    first = origin[0] * plane + origin[1] * row + origin[2]
    for index in range(len(corners)):
        at = (corners[index, 0] * plane + corners[index, 1] * row + corners[index, 2] >> 2) - first
        a, b, c, d = _four_around(solid, at, row)
        e, f, g, h = _four_around(solid, at - plane, row)
        e, f, g, h = slide_k(e, a, 3), slide_k(f, b, 3), slide_k(g, c, 3), slide_k(h, d, 3)
        for part in range(8):
            square = 0
            for word in (d, c, b, a, h, g, f, e):
                square = square << 8 | word >> part * 8 & 0xFF
            codes[index, part] = _transpose(square)


@inline
def _transpose(square: int) -> int:
    """Mirror an 8 × 8 matrix of bits, with one byte a row, in its diagonal."""
    for shift, mask in ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0xF0F0F0F0)):
        swapped = (square ^ square >> shift) & mask
        square ^= swapped ^ swapped << shift
    return square


@kernel
def weigh(
    bits: Integers,
    owners: Integers,
    whole_bits: Integers,
    whole_areas: Floats,
    codes: Codes,
    by_code: Floats,
    areas: Floats,
) -> None:
    """Write the area of each patch to `areas`, in mm². A patch without a point has the area 0.

    Patch n has the points `bits[n]` of the brick `owners[n]`. `whole_bits` and `whole_areas` hold
    each brick's own points and area, so a patch that is its whole brick needs no sum. `codes` has
    the shape (bricks, 64), and `by_code` has the area of each of the 256 codes.
    """
    for index in range(len(bits)):
        brick, owner = bits[index], owners[index]
        is_whole = brick == whole_bits[owner]
        areas[index] = whole_areas[owner] if is_whole else area_mm2(brick, codes, owner, by_code)


@kernel
def sum_nodes(links: Integers, of_bricks: Floats, of_nodes: Floats) -> None:
    """Write to `of_nodes` the sum of a value of the bricks, such as their area, under each node."""
    for node in range(len(links) - 1, -1, -1):
        link = links[node]
        of_nodes[node] = of_bricks[~link] if link < 0 else of_nodes[link] + of_nodes[link + 1]
