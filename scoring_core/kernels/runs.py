"""Masks as runs: stretches of set voxels along the file's fastest axis.

A run is one int64 with four 16-bit fields: k, j, the first i, and one past the last i. A mask is
a sorted array of runs, so it is in file order, and work on it grows with its outline only.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.compiled import Axes, inline, kernel, trailing_zeros, word_at

Runs = NDArray[np.int64]
Numbers = NDArray[np.int32]  # the lesion that each run belongs to, counted from 0
Integers = NDArray[np.int64]
Rows = Annotated[Integers, Axes(2)]

FIELD = 0xFFFF
BLOCK_BYTES = 128  # Background is passed over in blocks of this size.
# A position packs (k, j, i) into 48 bits. These are the steps to the next row and the next slice.
_NEXT_J, _NEXT_K = 1 << 16, 1 << 32
_PART_RUNS = 50_000
_FIRST_BITS = {size: sum(1 << bit for bit in range(0, 64, 8 * size)) for size in (1, 2, 4, 8)}


def neighbour_rows(connectivity: int) -> Integers:
    """The rows that can hold a neighbour of a run, at a connectivity of 6, 18 or 26.

    The result has the shape (rows, 2): the step to the row as a difference of positions, and 1 if a
    neighbour may also lie one voxel aside along i, else 0. The rows that come before the run's own
    in the file are listed first, and among them those that share a face with it.
    """
    max_axes = {6: 1, 18: 2, 26: 3}[connectivity]
    steps = [(k, j, abs(k) + abs(j)) for k in (-1, 0, 1) for j in (-1, 0, 1)]
    steps.sort(key=lambda step: (step[:2] >= (0, 0), step[2]))
    return np.array(
        [(k * _NEXT_K + j * _NEXT_J, axes < max_axes) for k, j, axes in steps if axes <= max_axes]
    )


NEIGHBOUR_ROWS = {connectivity: neighbour_rows(connectivity) for connectivity in (6, 18, 26)}
SAME_VOXEL = np.zeros((1, 2), np.int64)


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """An array's bytes in C order. They are a copy only if it does not lie so in memory."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Encoder:
    """Turns the slabs of a volume into the runs of equal values other than 0.

    The voxels may be of any type of number, since only their bits are compared. `take` is given
    the runs with the value of each, in parts of a limited length that are valid only during the
    call. No part is empty.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], take: Callable[[Runs, Any], None]
    ) -> None:
        (width, height, _), size = shape, dtype.itemsize
        self._layout = height, width * size, size.bit_length() - 1, _FIRST_BITS[size]
        self._dtype, self._take, self._count = dtype, take, 0
        self._runs, self._bits = np.empty((2, _PART_RUNS), np.int64)

    def add(self, slab: Any, i: int, j: int, k: int) -> None:
        """Take the bytes of whole slices, whose first voxel lies at (i, j, k) in the whole grid."""
        at, origin = 0, k << 48 | j << 32 | i << 16 | i
        while at < len(slab):
            at, self._count = _encode(
                slab, at, self._layout, origin, self._runs, self._bits, self._count
            )
            if self._count == _PART_RUNS:
                self.flush()

    def flush(self) -> None:
        """Hand over the runs that are still waiting."""
        count, self._count = self._count, 0
        if count:
            self._take(self._runs[:count], values_of(self._bits[:count], self._dtype))


def values_of(bits: Integers, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The numbers of that type whose bits these are."""
    return bits.astype(f"u{dtype.itemsize}").view(dtype)


@kernel
def _encode(
    data: NDArray[np.uint8],
    at: int,
    layout: tuple[int, int, int, int],
    origin: int,
    runs: Runs,
    bits: Integers,
    count: int,
) -> tuple[int, int]:
    """Add the runs from byte `at` on to the `count` in `runs`, until that is full.

    `bits` takes the bits of their values. Returns the byte at which to go on, and the new count.
    `layout` holds the rows of a slice, the bytes of a row, the power of two that is the bytes of a
    voxel, and a word with the first bit of each of its voxels. `origin` is the first voxel's place,
    packed as a run.
    """
    height, row_bytes, power, first_bits = layout
    row_start = row_stop = row = 0
    while count < len(runs):
        at = skip_background(data, at, power)
        if at == len(data):
            break
        if at >= row_stop:
            rows = at // row_bytes
            row_start, k = rows * row_bytes, rows // height
            row_stop, row = row_start + row_bytes, origin + (k << 48 | rows - k * height << 32)
        value = voxel_at(data, at, power)
        stop = _skip(data, at, row_stop, value * first_bits) >> power << power
        runs[count] = row + (at - row_start >> power << 16 | stop - row_start >> power)
        bits[count] = value
        at, count = stop, count + 1
    return at, count


@inline
def skip_background(data: NDArray[np.uint8], at: int, power: int) -> int:
    """The first byte of the first voxel from `at` on that is not 0, or else the end."""
    while at + BLOCK_BYTES <= len(data) and is_background(data, at):
        at += BLOCK_BYTES
    return _skip(data, at, len(data), 0) >> power << power


@inline
def is_background(data: NDArray[np.uint8], at: int) -> bool:
    """Whether the block of bytes from `at` on holds only zeros."""
    seen = 0
    for word in range(BLOCK_BYTES // 8):
        seen |= word_at(data, at + 8 * word)
    return seen == 0


@inline
def padded_word(data: NDArray[np.uint8], at: int) -> int:
    """The eight bytes from `at` on, with zeros for those past the end."""
    if at + 8 <= len(data):
        return word_at(data, at)
    word = 0
    for place in range(at, len(data)):
        word |= int(data[place]) << 8 * (place - at)
    return word


@inline
def voxel_at(data: NDArray[np.uint8], at: int, power: int) -> int:
    """The bits of the voxel of 2 ** `power` bytes that begins at byte `at`, or 0 past the end."""
    return padded_word(data, at) & ~(-2 << (8 << power) - 1)


@inline
def _skip(data: NDArray[np.uint8], at: int, end: int, pattern: int) -> int:
    """The first byte from `at` on that breaks a pattern of eight bytes, or else `end`."""
    while at < end:
        differing = padded_word(data, at) ^ pattern
        if differing:
            at += trailing_zeros(differing) >> 3
            break
        at += 8
    return at if at < end else end


@kernel
def select(runs: Runs, labels: NDArray[np.uint8], wanted: NDArray[np.bool_], out: Runs) -> int:
    """Write the mask of the wanted labels to `out`, and return its number of runs, which may be 0.

    `wanted` has one flag for each of the 256 labels, and `out` is as long as `runs`. Runs that
    touch are joined into one.
    """
    count, last_stop = 0, -1
    for index in range(len(runs)):  # Both loops are without branches, which would be mispredicted.
        out[np.uint64(count)] = runs[index]
        count += wanted[labels[index]]
    joined = start = 0
    for index in range(count):
        run = out[index]
        is_new = run >> 16 != last_stop
        start, last_stop, joined = run if is_new else start, stop_of(run), joined + is_new
        out[np.uint64(joined - 1)] = start & ~FIELD | run & FIELD
    return joined


@inline
def stop_of(run: int) -> int:
    """The position (k, j, i) just past a run's last voxel. Its start is `run >> 16`."""
    return run >> 32 << 16 | run & FIELD


@inline
def _root(parents: Numbers, index: int) -> int:
    """The first run of the component that holds run `index`. It shortens the path on its way."""
    while parents[np.uint64(index)] != index:
        above = parents[np.uint64(parents[np.uint64(index)])]
        parents[np.uint64(index)] = above
        index = above
    return index


@inline
def _join(
    runs: Runs, parents: Numbers, run: int, root: int, step: int, reach: int, first: int
) -> tuple[int, int]:
    """Join a run's component, whose root is `root`, to those that touch the run in an earlier row.

    `step` and `reach` are as in `neighbour_rows`, and no run before `first` touches it there.
    Returns that index for the next run, and the new root.
    """
    start, stop = (run >> 16) + step - reach, stop_of(run) + step + reach
    while stop_of(runs[np.uint64(first)]) <= start:
        first += 1
    other = first
    while runs[np.uint64(other)] >> 16 < stop:
        if parents[np.uint64(other)] != root:
            theirs = _root(parents, other)
            root, later = min(root, theirs), max(root, theirs)
            parents[np.uint64(later)] = parents[np.uint64(other)] = root
        other += 1
    return first, root


@kernel
def number_components(runs: Runs, neighbours: Rows, numbers: Numbers) -> int:
    """Write each run's connected component to `numbers`, and return how many there are.

    Components are numbered from 0 by their first voxel in file order, and an empty mask has none.
    `neighbours` comes from `neighbour_rows`. While it works, `numbers` holds the parents of a
    union-find forest, in which a parent always comes before its children.
    """
    # Touching is mutual, so it is enough to look at the two or four rows before a run's own.
    a = b = c = d = 0  # where the search of each of those rows has got to
    for index in range(len(runs)):
        run, root = runs[np.uint64(index)], index
        numbers[np.uint64(index)] = index
        a, root = _join(runs, numbers, run, root, neighbours[0, 0], neighbours[0, 1], a)
        b, root = _join(runs, numbers, run, root, neighbours[1, 0], neighbours[1, 1], b)
        if len(neighbours) > 5:
            c, root = _join(runs, numbers, run, root, neighbours[2, 0], neighbours[2, 1], c)
            d, root = _join(runs, numbers, run, root, neighbours[3, 0], neighbours[3, 1], d)
        numbers[np.uint64(index)] = root
    count = 0
    for index in range(len(runs)):
        parent = numbers[index]
        numbers[index] = count if parent == index else numbers[np.uint64(parent)]
        count += parent == index
    return count


@kernel
def survey(
    runs: Runs, numbers: Numbers, voxels: Integers, spans: Annotated[Numbers, Axes(2)]
) -> None:
    """Fill in each lesion's size and its place among the runs.

    `voxels` has the shape (lesions,) and `spans` (lesions, 2), and both start as zeros. A span is
    the index of the lesion's first run and one past its last. Runs of other lesions may lie in
    between.
    """
    for index in range(len(runs)):
        number = np.uint64(numbers[index])
        if not voxels[number]:
            spans[number, 0] = index
        spans[number, 1] = index + 1
        voxels[number] += (runs[index] & FIELD) - (runs[index] >> 16 & FIELD)


@kernel
def count_voxels(runs: Runs) -> int:
    """The size of a mask in voxels, which is 0 without runs."""
    voxels = 0
    for index in range(len(runs)):
        voxels += (runs[index] & FIELD) - (runs[index] >> 16 & FIELD)
    return voxels


@kernel
def count_contacts(runs: Runs, labels: NDArray[np.uint8], faces: Rows) -> None:
    """Add to `faces[a, b]` how often a run of label a is followed by one of b, or by background.

    The background is label 0, and lies at both ends of a row as well. `faces[0, 0]` means nothing.
    """
    last_stop, last = -1, 0
    for index in range(len(runs)):
        touches, label = runs[index] >> 16 == last_stop, labels[index]
        faces[np.uint64(last), np.uint64(label * touches)] += 1
        faces[0, label] += not touches
        last_stop, last = stop_of(runs[index]), label
    faces[last, 0] += 1


@kernel
def bounds(runs: Runs) -> tuple[int, int, int, int, int, int]:
    """The lowest k, j and i of a mask's voxels, then the highest. The mask must not be empty."""
    low_j = low_i = FIELD
    high_j = high_i = 0
    for index in range(len(runs)):
        run = runs[index]
        low_j, high_j = min(low_j, run >> 32 & FIELD), max(high_j, run >> 32 & FIELD)
        low_i, high_i = min(low_i, run >> 16 & FIELD), max(high_i, run & FIELD)
    return runs[0] >> 48, low_j, low_i, runs[-1] >> 48, high_j, high_i - 1


@kernel
def meet(
    runs: Runs,
    numbers: Numbers,
    others: Runs,
    their_numbers: Numbers,
    rows: Rows,
    out: Rows,
) -> int:
    """List which lesions of two masks meet, and return the number of entries, which may be 0.

    `rows` is `SAME_VOXEL` for overlap, or comes from `neighbour_rows` for touching. An entry of
    `out` is (number << 32 | their number, voxels), where the voxels are those shared if `rows` is
    `SAME_VOXEL`. A pair may be listed many times. `out` has the shape (n, 2), with n the runs of
    both masks times the rows.
    """
    count, last = 0, -1
    for row in range(len(rows)):
        step, reach = rows[row, 0], rows[row, 1]
        first = 0
        for index in range(len(runs)):
            start, stop = (runs[index] >> 16) + step - reach, stop_of(runs[index]) + step + reach
            while first < len(others) and stop_of(others[np.uint64(first)]) <= start:
                first += 1
            for other in range(first, len(others)):
                run = others[np.uint64(other)]
                if run >> 16 >= stop:
                    break
                pair = np.int64(numbers[index]) << 32 | their_numbers[np.uint64(other)]
                if pair != last:
                    out[count, 0], out[count, 1], last = pair, 0, pair
                    count += 1
                out[count - 1, 1] += min(stop, stop_of(run)) - max(start, run >> 16)
    return count


def fields(runs: Runs) -> tuple[Integers, Integers, Integers, Integers]:
    """Four arrays as long as `runs`: k, j, the first i, and one past the last i."""
    return runs >> 48, runs >> 32 & FIELD, runs >> 16 & FIELD, runs & FIELD
