"""Reads volumes: the header is judged first, then the voxels pass through in slabs."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring_core.findings import Code, Finding, Refused, Severity, has_errors
from scoring_core.inputs import metaimage, nifti
from scoring_core.inputs.grids import Orientation, place
from scoring_core.inputs.headers import (
    TOO_LARGE,
    Header,
    make_grid,
    not_an_image,
    spatial_shape,
)
from scoring_core.inputs.labels import NO_BACKGROUND, NOT_FINITE, LabelCollector, LabelMap
from scoring_core.inputs.streams import DAMAGE, PIECE_BYTES, Reader, unzipped
from scoring_core.records import Grid, InputFile

__all__ = [
    "LabelMap",
    "Volume",
    "labels_from_array",
    "read_grid",
    "read_intensities",
    "read_labels",
]

MAX_INTENSITY_BYTES = 384 * 1024**2  # 512 × 512 × 192 in float64

_MAX_PADDING_BYTES = 1024
_FILE_KINDS = {
    b"": "an empty file",
    b"vers": "a Git LFS pointer or other text",
    b"NRRD": "an NRRD image",
    b"\x93NUM": "a NumPy array",
    b"PK\x03\x04": "a zip archive",
    b"\x89PNG": "a PNG picture",
}

DAMAGED = Code(
    "file-damaged",
    Severity.ERROR,
    "The file is cut short or corrupt",
    "Write or copy it again, and let that finish before you pack the archive.",
)
EXCESS = Code(
    "volume-excess-data",
    Severity.ERROR,
    "The file holds more data than its header describes",
    "Save it again with nibabel or SimpleITK, so that shape and type describe the voxels.",
)


@dataclass(frozen=True)
class Volume:
    voxels: NDArray[Any]  # indexed i, j, k, in Fortran order
    grid: Grid
    findings: tuple[Finding, ...] = ()


@contextmanager
def _open_volume(file: InputFile) -> Iterator[tuple[Header, Reader]]:
    """The header, and a stream at the first voxel."""
    try:
        # Hostile numbers overflow on their way to being refused.
        with file.open() as raw, np.errstate(all="ignore"):
            stream = unzipped(raw)
            head = stream.read(4)
            if nifti.is_nifti(head):
                yield nifti.read_header(head, stream, file.name), stream
            elif metaimage.is_metaimage(head):
                yield metaimage.read_header(head, stream, file.name)
            else:
                raise not_an_image(file.name, _FILE_KINDS.get(head, f"a start of {head!r}"))
    except DAMAGE as error:
        found = "an early end" if isinstance(error, EOFError) else "corrupt compressed data"
        raise Refused([DAMAGED.at(file.name, found=found, expected="a whole file")]) from error


def _slabs(header: Header, stream: Reader, file: str) -> Iterator[tuple[int, bytes]]:
    """Whole slices with the index of the first. Reads to the end, where the checksum stands."""
    columns, rows, slices = header.grid.shape
    slice_bytes = columns * rows * header.dtype.itemsize
    step = max(1, PIECE_BYTES // slice_bytes)
    for first in range(0, slices, step):
        size = min(step, slices - first) * slice_bytes
        slab = stream.read(size)
        if len(slab) < size:
            raise EOFError
        yield first, slab
    rest = stream.read(_MAX_PADDING_BYTES)
    if len(rest) == _MAX_PADDING_BYTES or any(rest):
        expected = f"{slices * slice_bytes:,} bytes of voxels"
        raise Refused([EXCESS.at(file, found="data after the last voxel", expected=expected)])


def _as_array(slab: bytes, header: Header) -> NDArray[Any]:
    return np.frombuffer(slab, header.dtype).reshape(-1, *header.grid.shape[1::-1])


def read_grid(file: InputFile, grid: Grid | None = None) -> Grid:
    """The file's own grid, from its header alone. Refused if it does not fit `grid`."""
    with _open_volume(file) as (header, _):
        place(header, grid, file.name)
        return header.grid


def read_labels(
    file: InputFile, allowed: Collection[int], grid: Grid | None = None, *, placed: bool = True
) -> LabelMap:
    """A label map on `grid`, or on its own grid if none is given.

    With `placed` off the header's geometry is not judged, for a caller that will replace it.
    """
    with _open_volume(file) as (header, stream):
        orientation, findings = Orientation(), list[Finding]()
        try:
            if placed:
                orientation, findings = place(header, grid, file.name)
        except Refused as refusal:
            # The values are checked too, so that one reply names every fault.
            if grid is None or math.prod(header.grid.shape) > math.prod(grid.shape):
                raise
            findings = list(refusal.findings)
        collector = LabelCollector(header.slope, header.intercept)
        zeros = b""
        for first, slab in _slabs(header, stream, file.name):
            zeros = zeros if len(zeros) == len(slab) else bytes(len(slab))
            if header.intercept or slab != zeros:
                collector.add(first, _as_array(slab, header))
    voxels, offset = _checked_labels(collector, allowed, header.grid, file.name, findings)
    if voxels.size:
        offset = orientation.move_box(offset, voxels.shape, header.grid.shape)
        voxels = orientation.apply(voxels)
    return LabelMap(
        voxels, offset, grid or header.grid, tuple(sorted(collector.labels)), tuple(findings)
    )


def _checked_labels(
    collector: LabelCollector,
    allowed: Collection[int],
    grid: Grid,
    file: str,
    findings: list[Finding],
) -> tuple[NDArray[np.uint8], tuple[int, ...]]:
    """The labelled box and its offset. Adds to `findings`, and refuses if any is an error."""
    findings += collector.problems(allowed, file)
    if has_errors(findings):
        raise Refused(findings)
    voxels, offset = collector.assemble()
    if voxels.shape == grid.shape and voxels.all():
        findings.append(NO_BACKGROUND.at(file, found="no voxel of 0", expected="mostly 0"))
    return voxels, offset


def labels_from_array(
    array: ArrayLike,
    allowed: Collection[int],
    name: str = "array",
    spacing_mm: Sequence[float] = (1.0, 1.0, 1.0),
) -> LabelMap:
    """An array indexed i, j, k, checked as a file's values are."""
    values = np.asarray(array)
    if values.dtype.kind not in "buif" or values.itemsize > 8:
        raise not_an_image(name, f"values of type {values.dtype}")
    if len(spacing_mm) != 3:
        raise ValueError("spacing_mm needs three numbers")
    shape = spatial_shape(values.shape, name)
    grid = make_grid(shape, tuple(map(float, spacing_mm)), np.diag([*spacing_mm, 1.0]))
    _, findings = place(Header(grid, values.dtype), None, name)
    collector, in_file_order = LabelCollector(), values.reshape(shape).T
    # Slices of a C-ordered array are scattered in memory, so it is cropped in one piece.
    step = max(1, PIECE_BYTES // in_file_order[0].nbytes) if values.flags.fortran else shape[2]
    for first in range(0, shape[2], step):
        collector.add(first, in_file_order[first : first + step])
    voxels, offset = _checked_labels(collector, allowed, grid, name, findings)
    return LabelMap(voxels, offset, grid, tuple(sorted(collector.labels)), tuple(findings))


def read_intensities(file: InputFile, grid: Grid | None = None) -> Volume:
    """A whole volume of finite values, in its stored type, or in float32 if the header scales."""
    with _open_volume(file) as (header, stream):
        orientation, findings = place(header, grid, file.name)
        dtype = np.dtype(np.float32) if header.is_scaled else header.dtype.newbyteorder("=")
        if (size := math.prod(header.grid.shape) * dtype.itemsize) > MAX_INTENSITY_BYTES:
            expected = f"at most {MAX_INTENSITY_BYTES:,}"
            raise Refused([TOO_LARGE.at(file.name, found=f"{size:,} bytes", expected=expected)])
        voxels = np.empty(header.grid.shape[::-1], dtype)
        finite = True
        for first, slab in _slabs(header, stream, file.name):
            values = _as_array(slab, header)
            target = voxels[first : first + len(values)]
            target[:] = values * header.slope + header.intercept if header.is_scaled else values
            finite = finite and (dtype.kind != "f" or bool(np.isfinite(target).all()))
    if not finite:
        raise Refused([NOT_FINITE.at(file.name, found="NaN or infinity", expected="finite values")])
    return Volume(orientation.apply(voxels.T), grid or header.grid, tuple(findings))
