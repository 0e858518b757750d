"""The surface of a mask: its border voxels, or its corners with the area that each stands for."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from scoring_core.segmentation import bricks
from scoring_core.segmentation.bricks import Floats
from scoring_core.segmentation.nearest import Tree, build_tree
from scoring_core.segmentation.runs import Integers, Runs, bounds

Spacing = tuple[float, ...]  # in mm along k, j and i: the order of the kernels
_Voxel = tuple[int, ...]


@dataclass(frozen=True)
class Surface:
    """Points in bricks. The lists of bricks leave out empty ones and are sorted by `keys`."""

    dense: Integers
    origin: Integers  # of `dense`, in bricks
    keys: Integers
    corners: Integers  # the first voxel of each brick
    bits: Integers
    codes: NDArray[np.uint8] | None = None  # by brick and bit; None where each point weighs 1
    areas_mm2: Floats | None = None  # by code

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.keys, self.corners, self.bits)

    @cached_property
    def owners(self) -> Integers:
        return np.arange(len(self.bits))

    @cached_property
    def weights(self) -> Floats:
        return self.weigh(self.owners, self.bits)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    def weigh(self, owners: Integers, bits: Integers) -> Floats:
        """The weight of parts of bricks."""
        if self.codes is None or self.areas_mm2 is None:
            return np.bitwise_count(bits.view(np.uint64)).astype(np.float64)
        weights = np.empty(len(bits))
        bricks.weigh(bits, owners, self.codes, self.areas_mm2, weights)
        return weights


class Solid:
    """A mask that is not empty, painted once for both kinds of surface."""

    def __init__(self, runs: Runs, spacing: Spacing) -> None:
        box = bounds(runs)
        first = [low // 4 - 1 for low in box[:3]]
        shape = [(high + 1) // 4 + 2 - low for low, high in zip(first, box[3:], strict=True)]
        self._origin = np.array(first)
        self._dense = np.zeros(shape, np.int64)
        self._strides = shape[2], shape[1] * shape[2]
        self._spacing = spacing
        bricks.paint(runs, self._origin, self._dense)

    @cached_property
    def border(self) -> Surface:
        dense = np.zeros(self._dense.shape, np.int64)
        bricks.mark_border(self._dense.ravel(), *self._strides, dense.ravel())
        places, keys, corners = self._list(dense)
        return Surface(dense, self._origin, keys, corners, dense.take(places))

    @cached_property
    def corners(self) -> Surface:
        dense = np.zeros(self._dense.shape, np.int64)
        bricks.mark_corners(self._dense.ravel(), *self._strides, dense.ravel())
        places, keys, corners = self._list(dense)
        codes = np.empty((len(places), 8), np.int64)
        bricks.code_corners(self._dense.ravel(), *self._strides, places, codes)
        areas = corner_areas_mm2(self._spacing)
        return Surface(
            dense, self._origin, keys, corners, dense.take(places), codes.view(np.uint8), areas
        )

    def _list(self, dense: Integers) -> tuple[Integers, Integers, Integers]:
        places = np.flatnonzero(dense != 0)
        keys, corners = np.empty_like(places), np.empty((len(places), 3), np.int64)
        bricks.order_in_space(places, *self._strides, corners, keys)
        order = keys.argsort()
        return places.take(order), keys.take(order), corners.take(order, 0) + 4 * self._origin


@lru_cache(maxsize=64)
def corner_areas_mm2(spacing: Spacing) -> Floats:
    """The area of the marching-cubes surface through each of the 256 blocks of 2 × 2 × 2 voxels."""
    faces = np.array([spacing[1] * spacing[2], spacing[0] * spacing[2], spacing[0] * spacing[1]])
    edges = [np.hypot(*np.delete(faces, axis)) for axis in range(3)]
    return _area_terms() @ np.array([*faces, *edges, np.linalg.norm(faces)])


@lru_cache(maxsize=1)
def _area_terms() -> Floats:
    """How much of each face, each diagonal plane and the corner plane lies in each block."""
    voxels = list(product((0, 1), repeat=3))
    terms = np.zeros((256, 7))
    for code in range(128):
        inside = [voxel for bit, voxel in enumerate(voxels) if code >> bit & 1]
        outside = [voxel for voxel in voxels if voxel not in inside]
        # With four voxels set, a block and its inverse have the same area.
        for piece in _pieces(min(inside, outside, key=len)):
            for term, share in _piece_terms(piece):
                terms[[code, 255 - code], term] += share
    return terms


def _link_axis(one: _Voxel, other: _Voxel) -> int | None:
    differing = [axis for axis in range(3) if one[axis] != other[axis]]
    return differing[0] if len(differing) == 1 else None


def _pieces(voxels: list[_Voxel]) -> list[list[_Voxel]]:
    pieces: list[list[_Voxel]] = []
    for voxel in voxels:
        joined = [each for each in pieces if any(_link_axis(voxel, v) is not None for v in each)]
        pieces = [each for each in pieces if each not in joined]
        pieces.append([voxel, *(member for each in joined for member in each)])
    return pieces


def _piece_terms(piece: list[_Voxel]) -> list[tuple[int, float]]:
    edge, corner = 3, 6  # where these terms start; a face's term is its axis
    links = {
        pair: axis for pair in combinations(piece, 2) if (axis := _link_axis(*pair)) is not None
    }
    flat = [axis for axis in range(3) if axis not in links.values()]
    if len(piece) == 1:
        return [(corner, 1 / 8)]
    if len(piece) == 2:
        return [(edge + axis, 1 / 2) for axis in links.values()]
    if flat:
        return [(flat[0], 1 / 2), (corner, 3 / 8)] if len(piece) == 3 else [(flat[0], 1)]
    ends = {voxel for voxel in piece if sum(voxel in pair for pair in links) == 1}
    if len(ends) == 3:
        return [(corner, 3 / 4)]
    end_links = [(edge + axis, 1 / 4) for pair, axis in links.items() if ends.intersection(pair)]
    return [(corner, 1 / 2), *end_links]
