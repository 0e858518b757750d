"""Finds the distance from a small surface within which a given area of a huge one lies.

One sprawling prediction may be the partner of hundreds of lesions, so the work for each must not
grow with all of it. Walks down the huge surface's tree enter only boxes that a band of distances
crosses, and take along only the small surface's points that may be nearest in the box. Two coarse
walks guess the band. The last one measures the points in it, and its result is exact.
"""

import math
from typing import Annotated

import numpy as np

from scoring_core.kernels.bricks import Floats, Spacing, area_mm2
from scoring_core.kernels.compiled import Axes, count_ones, inline, kernel, prefetch, trailing_zeros
from scoring_core.kernels.nearest import Boxes, Point, Table, Tree, squared_mm2
from scoring_core.kernels.runs import Numbers
from scoring_core.kernels.selection import reach
from scoring_core.kernels.surfaces import Areas, Surface

Band = tuple[float, float]  # the lowest and the highest squared distance, in mm²
# A row is a part of the huge surface, and the start and stop of its stretch of `rivals`. These are
# the indices of the small surface's points that may be the nearest somewhere in that part.
Parts = Annotated[Numbers, Axes(2)]

# These constants change only the time taken.
_MIN_SOURCE_BRICKS, _MAX_TARGET_BRICKS, _LOPSIDED = 2000, 1000, 50
# For each coarse walk: the side of its cells in voxels, the most target points that it uses, and
# the share of a cell's area by which its estimate may be wrong.
_GUESSES = ((32, 12, 1.0), (8, 100_000, 0.2))
_LEAST_DOUBT_POINTS = 400
_WIDENINGS = (1, 5, 25)
_MAX_FOUND, _MAX_RIVALS = 200_000, 2_000_000
_HALVINGS = 14
_AHEAD = 12  # Memory is asked for this many rows early, since waiting for it would take longest.

_GAVE_UP = -1  # in place of a count, when the working space is full
_SLACK = 1e-12  # Bounds are widened by this share, so that rounding cannot make them too tight.
_PLACES = np.indices((4, 4, 4)).reshape(3, 64).astype(np.float64)  # k, j and i of a brick's bits


def is_lopsided(source: Surface, target: Surface) -> bool:
    """Whether the source is so much larger than the target that this module is the quicker way."""
    least = max(_MIN_SOURCE_BRICKS, _LOPSIDED * len(target.bits))
    return len(target.bits) <= _MAX_TARGET_BRICKS and len(source.bits) >= least


def select_distant(
    source: Surface, target: Surface, spacing: Spacing, *wanted: float
) -> list[float]:
    """The least distances in mm within which the wanted areas of the source lie.

    The areas are in mm², in rising order. For a source without areas they are numbers of points.
    The result is an empty list if no guessed band held them all, or if a band held too much.
    The caller then uses `selection.select`.
    """
    flags = np.unpackbits(target.bits.view(np.uint8), bitorder="little")
    (set_bits,) = flags.view(np.bool_).nonzero()
    points = target.corners.take(set_bits >> 6, 0) + _PLACES.T.take(set_bits & 63, 0)
    queue, crossed = np.empty((2, _MAX_FOUND, 3), np.int32)
    rivals, found = np.empty(len(points) + _MAX_RIVALS, np.int32), np.empty((3, _MAX_FOUND))

    def walk(step: int, band: Band, cell_voxels: int) -> tuple[float, int]:
        return _walk(
            source.tree, source.node_areas, points, step, spacing,
            band, cell_voxels, rivals, queue, crossed, found,
        )  # fmt: skip

    guess_mm, margin_mm = 0.0, math.inf
    point_mm2 = math.prod(spacing) ** (2 / 3) if source.areas else 1.0
    least_doubt_mm2 = _LEAST_DOUBT_POINTS * point_mm2
    for cell_voxels, most_points, doubt in _GUESSES:
        below, count = walk(len(points) // most_points + 1, _band(guess_mm, margin_mm), cell_voxels)
        if count == _GAVE_UP:
            return []
        guess_mm, margin_mm = _guess(found, count, wanted[0] - below, doubt, least_doubt_mm2)
    for widening in _WIDENINGS:
        band = _band(guess_mm, widening * margin_mm)
        below, count = walk(1, band, 0)
        if count == _GAVE_UP:
            break
        also_below, count = _measure_bricks(
            source.tree, source.point_areas, points, spacing,
            band, rivals, crossed[:count], np.empty(64), found,
        )  # fmt: skip
        if count == _GAVE_UP:
            break
        reached = reach(found[0, :count], found[1, :count], np.array(wanted) - below - also_below)
        if all(map(math.isfinite, reached)):
            return [math.sqrt(squared) for squared in reached]
    return []


def _band(middle_mm: float, margin_mm: float) -> Band:
    """The band that reaches `margin_mm` to each side of `middle_mm`."""
    return max(middle_mm - margin_mm, 0.0) ** 2, (middle_mm + margin_mm) ** 2


@kernel
def _walk(
    tree: Tree,
    node_areas: Floats,
    points: Table,
    step: int,
    spacing: Spacing,
    band: Band,
    cell_voxels: int,
    rivals: Numbers,
    queue: Parts,
    crossed: Parts,
    cells: Table,
) -> tuple[float, int]:
    """Walk down the huge surface's tree, entering only the boxes that a band of distances crosses.

    `points`, of the shape (n, 3), are the small surface's in voxels, and every `step`th is used.
    Returns the area in mm² that lies below the band, and the number of cells that the band crosses.

    Each of these fills a column of `cells`: its centre's distance in mm, its area, and how far its
    distances spread. If `cell_voxels` is 0 they are bricks, and fill rows of `crossed` instead.
    Both must have as many places as `queue`.

    The walk goes level by level through `queue`, so that it knows which boxes come next. The
    processor cannot predict whether the band crosses a box, so its rows are written in any case,
    and kept by raising their count.
    """
    boxes, links = tree.boxes, tree.links
    below, count, used = 0.0, 0, 0
    for index in range(0, len(points), step):
        rivals[np.uint64(used)], used = index, used + 1
    _put(queue, 0, 0, 0, used)
    head, tail = 0, 1
    while head < tail:
        if tail + 2 > len(queue) or used + len(points) > len(rivals):
            return below, _GAVE_UP
        later = queue[np.uint64(min(head + 2 * _AHEAD, tail - 1)), 0]
        prefetch(boxes, later)
        prefetch(links, later)
        prefetch(node_areas, later)
        node, first, stop = _get(queue, head)
        head += 1
        half = _half(boxes, node, 0), _half(boxes, node, 1), _half(boxes, node, 2)
        centre = boxes[node, 0] + half[0], boxes[node, 1] + half[1], boxes[node, 2] + half[2]
        least, best = _nearest(points, rivals, first, stop, centre, half, spacing)
        k, j, i = _apart(centre, best)
        most = squared_mm2(k + half[0], j + half[1], i + half[2], spacing)
        is_below = most * (1 + _SLACK) < band[0]
        crosses = (not is_below) & (least * (1 - _SLACK) <= band[1])
        below += node_areas[node] * is_below
        if cell_voxels and 2 * max(half[0], half[1], half[2]) < cell_voxels:
            distance, at = np.sqrt(squared_mm2(k, j, i, spacing)), np.uint64(count)
            k, j, i = k * (half[0] + 0.5), j * (half[1] + 0.5), i * (half[2] + 0.5)
            spread = np.sqrt(squared_mm2(k * spacing[0], j * spacing[1], i * spacing[2], spacing))
            cells[0, at], cells[1, at] = distance, node_areas[node]
            cells[2, at] = max(spread / max(distance, _SLACK), spacing[0] / 2)
            count += crosses
            continue
        if crosses & (stop - first > 1):
            limit, start = squared_mm2(k, j, i, spacing) + most * _SLACK, used
            for place in range(first, stop):
                rival = rivals[np.uint64(used)] = rivals[np.uint64(place)]
                used += _best_case(_point(points, rival), best, centre, half, spacing) <= limit
            first, stop = start, used
        link = links[node]
        _put(queue, tail, link, first, stop)
        _put(queue, tail + 1, link + 1, first, stop)
        _put(crossed, count, ~link, first, stop)
        tail += 2 * (crosses & (link >= 0))
        count += crosses & (link < 0)
    return below, count


@inline
def _put(parts: Parts, row: int, part: int, first: int, stop: int) -> None:
    """Write a row of `parts`."""
    at = np.uint64(row)
    parts[at, 0], parts[at, 1], parts[at, 2] = part, first, stop


@inline
def _get(parts: Parts, row: int) -> tuple[np.uint64, int, int]:
    """Read a row of `parts`."""
    at = np.uint64(row)
    return np.uint64(parts[at, 0]), parts[at, 1], parts[at, 2]


@inline
def _half(boxes: Boxes, node: np.uint64, axis: int) -> float:
    """Half the side of a node's box along an axis, in voxels."""
    return np.float64(boxes[node, axis + 3] - boxes[node, axis]) / 2


@inline
def _point(points: Table, index: int) -> Point:
    """One row of `points`, as (k, j, i) in voxels."""
    return points[np.uint64(index), 0], points[np.uint64(index), 1], points[np.uint64(index), 2]


@inline
def _apart(one: Point, other: Point) -> Point:
    """How far two points lie apart along each axis, in voxels."""
    return abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2])


@inline
def _nearest(
    points: Table,
    rivals: Numbers,
    first: int,
    stop: int,
    centre: Point,
    half: Point,
    spacing: Spacing,
) -> tuple[float, Point]:
    """The least squared distance in mm² from a box to its rivals, and the nearest to its centre.

    There is at least one rival. `centre` and `half` give the box, in voxels.
    """
    least, best, best_rival = np.inf, np.inf, 0
    for place in range(first, stop):
        rival = rivals[np.uint64(place)]
        k, j, i = _apart(centre, _point(points, rival))
        gap = squared_mm2(
            max(k - half[0], 0.0), max(j - half[1], 0.0), max(i - half[2], 0.0), spacing
        )
        squared = squared_mm2(k, j, i, spacing)
        least, best_rival = min(least, gap), rival if squared < best else best_rival
        best = min(best, squared)
    return least, _point(points, best_rival)


@inline
def _best_case(point: Point, best: Point, centre: Point, half: Point, spacing: Spacing) -> float:
    """A point's squared distance in mm² from a box's centre, less the most it gains on `best`.

    The gain is that of a move within the box. If the result still exceeds the squared distance of
    `best` from the centre, then `best` is nearer in all of the box.
    """
    k, j, i = _apart(point, best)
    swing = k * half[0] * spacing[0] ** 2 + j * half[1] * spacing[1] ** 2
    swing += i * half[2] * spacing[2] ** 2
    k, j, i = _apart(centre, point)
    return squared_mm2(k, j, i, spacing) - 2 * swing


@kernel
def _measure_bricks(
    tree: Tree,
    areas: Areas,
    points: Table,
    spacing: Spacing,
    band: Band,
    rivals: Numbers,
    crossed: Parts,
    squares: Floats,
    found: Table,
) -> tuple[float, int]:
    """Measure every point of the bricks that `_walk` found the band to cross.

    Returns their area in mm² below the band, and the number of points in it. Each of these fills a
    column of `found` with its squared distance and its area. `squares` is working space.
    """
    below, count = 0.0, 0
    for row in range(len(crossed)):
        if count + 64 > found.shape[1]:
            return below, _GAVE_UP
        later = crossed[np.uint64(min(row + _AHEAD, len(crossed) - 1)), 0]
        prefetch(tree.corners, later)
        prefetch(tree.bits, later)
        prefetch(areas.of_bricks, later)
        prefetch(areas.codes, later)
        leaf, first, stop = _get(crossed, row)
        for bit in range(64):
            squares[bit] = np.inf
        for place in range(first, stop):
            k, j, i = _point(points, rivals[np.uint64(place)])
            k, j, i = (
                tree.corners[leaf, 0] - k,
                tree.corners[leaf, 1] - j,
                tree.corners[leaf, 2] - i,
            )
            _lower_squares(squares, k, j, i, spacing)
        nearer, inside = _split_by_band(tree.bits[leaf], squares, band)
        below += _area(areas, leaf, nearer, tree.bits[leaf])
        while inside:
            voxel, at = np.uint64(trailing_zeros(inside)), np.uint64(count)
            found[0, at], found[1, at] = squares[voxel], areas.by_code[areas.codes[leaf, voxel]]
            count, inside = count + 1, inside & inside - 1
    return below, count


@inline
def _lower_squares(squares: Floats, k: float, j: float, i: float, spacing: Spacing) -> None:
    """Lower the squared distance in mm² of each of a brick's voxels to that from one more point.

    (k, j, i) is the step from that point to the brick's first voxel.
    """
    for bit in range(64):
        squared = squared_mm2(
            k + _PLACES[0, bit], j + _PLACES[1, bit], i + _PLACES[2, bit], spacing
        )
        squares[bit] = squared if squared < squares[bit] else squares[bit]


@inline
def _split_by_band(brick: int, squares: Floats, band: Band) -> tuple[int, int]:
    """The bits of a brick's points below the band, and of those in it."""
    nearer = reached = np.int64(0)
    for bit in range(64):
        nearer |= np.int64(squares[bit] < band[0]) << bit
        reached |= np.int64(squares[bit] <= band[1]) << bit
    return brick & int(nearer), brick & int(reached & ~nearer)


@inline
def _area(areas: Areas, leaf: np.uint64, part: int, whole: int) -> float:
    """The area in mm² of the points `part` of a brick, whose own points are `whole`.

    If the part is the larger half, it is quicker to take the rest off the brick's known area.
    """
    by_rest = 2 * count_ones(part) > count_ones(whole)
    area = area_mm2(whole & ~part if by_rest else part, areas.codes, leaf, areas.by_code)
    return areas.of_bricks[leaf] - area if by_rest else area


@kernel
def _guess(
    cells: Table, count: int, wanted: float, doubt: float, least_doubt_mm2: float
) -> tuple[float, float]:
    """Estimate the distance within which the wanted area lies, and a margin for it, both in mm.

    `cells` has `count` columns from `_walk`, and `wanted` is in mm². The estimate takes each cell's
    area as spread evenly over its distances, and is found by bisection. Without a cell it is 0,
    with a margin that takes in everything.
    """
    low, high = np.inf, 0.0
    for cell in range(count):
        low = min(low, cells[0, cell] - cells[2, cell])
        high = max(high, cells[0, cell] + cells[2, cell])
    for _ in range(_HALVINGS if count else 0):
        middle, area = (low + high) / 2, 0.0
        for cell in range(count):
            share = 0.5 + 0.5 * (middle - cells[0, cell]) / cells[2, cell]
            area += cells[1, cell] * min(max(share, 0.0), 1.0)
        low, high = (middle, high) if area < wanted else (low, middle)
    # Only the cells that straddle the estimate can make it wrong. Their errors, if independent,
    # give an error in area, and the area per mm turns that into a distance.
    area_per_mm = variance = 0.0
    for cell in range(count):
        if abs(high - cells[0, cell]) <= cells[2, cell]:
            area_per_mm += cells[1, cell] / (2 * cells[2, cell])
            variance += cells[1, cell] * cells[1, cell]
    return high, max(doubt * np.sqrt(variance), least_doubt_mm2) / max(area_per_mm, _SLACK)
