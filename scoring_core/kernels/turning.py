"""Finds the runs along an array's slowest axis, as an array in C order needs.

A run along i begins or ends at an edge: a voxel whose value differs from that in the slice before.
The array is read as it lies in memory. Sorted into file order, each edge then leads to the next.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.compiled import inline, kernel, trailing_zeros, word_at
from scoring_core.kernels.runs import (
    BLOCK_BYTES,
    FIELD,
    Integers,
    Runs,
    bytes_of,
    is_background,
    padded_word,
    skip_background,
    values_of,
    voxel_at,
)

Bytes = NDArray[np.uint8]
# The rows of a slice, the voxels of a row, and the power of two that is the bytes of a voxel.
Layout = tuple[int, int, int]

_PART_EDGES = 50_000
_MAX_EDGES = 1_000_000  # All are held at once, and an MRI has one at nearly every voxel.
_LOW_BITS = 0x7F7F_7F7F_7F7F_7F7F


def encode_across(volume: NDArray[Any]) -> tuple[Runs, NDArray[Any]] | None:
    """The runs of a volume indexed (i, j, k) with the value of each, as an `Encoder` finds them.

    The volume is copied unless it is in C order. Both arrays are empty if all its values are 0.
    The result is None if it has too many edges, which an `Encoder` takes in limited memory.
    """
    (depth, height, width), size = volume.shape, volume.itemsize
    data = bytes_of(volume)
    layout, i, parts = (height, width, size.bit_length() - 1), 0, []
    while i <= depth:
        part = np.empty(_PART_EDGES + height * width, np.int64)
        i, count = _list_edges(data, i, layout, part)
        parts.append(part[:count])
        if sum(map(len, parts)) > _MAX_EDGES:
            return None
    edges = np.concatenate(parts)
    edges.sort()
    bits = np.empty(len(edges), np.int64)
    count = _join_edges(data, layout, edges, bits)
    return edges[:count], values_of(bits[:count], volume.dtype)


@kernel
def _list_edges(data: Bytes, i: int, layout: Layout, edges: Integers) -> tuple[int, int]:
    """Write the edges from slice `i` on, as long as those of a whole slice more would fit.

    Returns the slice at which to go on, and the number of edges. The slices before the first and
    after the last count as background. An edge has the 16-bit fields k, j, i and the voxel's bits,
    which are `FIELD` if they do not fit.
    """
    height, width, power = layout
    step, count = height * width << power, 0
    rows_per_voxel = 1 / width  # Multiplying is quicker than dividing.
    before = data[max(i - 1, 0) * step : i * step]
    start_before, stop_before = _occupied(before, power)
    while i * step <= len(data) and count + height * width <= len(edges):
        after = data[i * step : (i + 1) * step]
        start, stop = _occupied(after, power)
        for at in range(min(start, start_before), max(stop, stop_before), 64):
            differing = _differing_bytes(before, after, at)
            while differing:
                place = trailing_zeros(differing) >> power
                differing &= -2 << (place + 1 << power) - 1
                voxel = (at >> power) + place
                j = int((voxel + 0.5) * rows_per_voxel)
                value = voxel_at(after, voxel << power, power)
                value = FIELD if value >> 16 else value
                edges[np.uint64(count)] = voxel - j * width << 48 | j << 32 | i << 16 | value
                count += 1
        before, start_before, stop_before, i = after, start, stop, i + 1
    return i, count


@inline
def _occupied(data: Bytes, power: int) -> tuple[int, int]:
    """A range of bytes outside which a slice is background. It runs backwards if all of it is."""
    start, stop = skip_background(data, 0, power), len(data)
    if start == stop:
        return 1 << 62, 0
    tail = stop - (stop - start) % BLOCK_BYTES
    if skip_background(data, tail, power) == stop:
        for at in range(start, tail, BLOCK_BYTES):  # forwards, as memory is fetched ahead that way
            stop = stop if is_background(data, at) else at + BLOCK_BYTES
    return start, stop


@inline
def _differing_bytes(before: Bytes, after: Bytes, at: int) -> int:
    """A bit for each of the 64 bytes from `at` on that differs, with zeros past a slice's end."""
    flags = seen = 0
    if at + 64 > min(len(before), len(after)):
        for word in range(8):
            bits = padded_word(before, at + 8 * word) ^ padded_word(after, at + 8 * word)
            flags |= _bytes_set(bits) << 8 * word
        return flags
    for word in range(8):
        seen |= word_at(before, at + 8 * word) ^ word_at(after, at + 8 * word)
    if seen:
        for word in range(8):
            bits = word_at(before, at + 8 * word) ^ word_at(after, at + 8 * word)
            flags |= _bytes_set(bits) << 8 * word
    return flags


@inline
def _bytes_set(word: int) -> int:
    """A bit for each of a word's eight bytes that is not 0."""
    # The top bit of each such byte is set, and a product then moves all eight together.
    tops = ((word & _LOW_BITS) + _LOW_BITS | word) & ~_LOW_BITS
    return tops * 0x0002_0408_1020_4081 >> 56 & 0xFF


@kernel
def _join_edges(data: Bytes, layout: Layout, edges: Integers, bits: Integers) -> int:
    """Overwrite the sorted edges with the runs between them, and return the number of runs.

    `bits` takes the bits of each run's value. The last edge of a row leads into the background.
    """
    height, width, power = layout
    count = 0
    for index in range(len(edges) - 1):
        edge, following = edges[np.uint64(index)], edges[np.uint64(index + 1)]
        value = edge & FIELD
        if value == FIELD:
            voxel = ((edge >> 16 & FIELD) * height + (edge >> 32 & FIELD)) * width + (edge >> 48)
            value = voxel_at(data, voxel << power, power)
        edges[np.uint64(count)], bits[np.uint64(count)] = (
            edge & ~FIELD | following >> 16 & FIELD,
            value,
        )
        count += value != 0
    return count
