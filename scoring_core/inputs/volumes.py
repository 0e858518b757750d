"""Reads volumes: the header is judged first, then the voxels pass through in slabs."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring_core.findings import Code, Finding, Refused, Severity, has_errors
from scoring_core.inputs import metaimage, nifti
from scoring_core.inputs.arrays import as_array
from scoring_core.inputs.grids import Orientation, place
from scoring_core.inputs.headers import (
    CHANNELS,
    NOT_AN_IMAGE,
    TOO_LARGE,
    Header,
    format_shape,
    make_grid,
    not_an_image,
    spatial_shape,
)
from scoring_core.inputs.labels import NO_BACKGROUND, NOT_FINITE, LabelCollector, LabelMap
from scoring_core.inputs.streams import DAMAGE, GZIP_MAGIC, PIECE_BYTES, Gunzipped, Reader, unzipped
from scoring_core.kernels.masks import LabelRuns
from scoring_core.kernels.runs import bytes_of, count_voxels
from scoring_core.kernels.turning import encode_across
from scoring_core.records import Grid, InputFile

__all__ = [
    "LabelMap",
    "Volume",
    "is_plain_nifti",
    "labels_from_array",
    "read_channels",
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
    b"\x89PNG": "a PNG picture",
}
_PACKINGS = {
    GZIP_MAGIC: (
        "that it was gzipped twice",
        "Run `gunzip` on it once, and add .gz to the result's name.",
    ),
    b"PK\x03\x04": ("a zip archive", "Unzip it, and give the volume that it holds."),
    b"BZh": ("bzip2 data", "Unpack it with `bunzip2`, and give the volume that it holds."),
    b"\xfd7zX": ("xz data", "Unpack it with `unxz`, and give the volume that it holds."),
}
_TAR_MAGIC_AT = slice(257, 262)

# glibc hands freed slabs back to the system, and takes a tenth of a case's time to map them again,
# unless it has seen a larger block freed. This block is never written, so it costs nothing.
bytes(16 * PIECE_BYTES)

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
    """A whole volume of intensities, with its grid and any warnings about its header."""

    voxels: NDArray[Any]  # indexed i, j, k, in Fortran order
    grid: Grid
    findings: tuple[Finding, ...] = ()


@contextmanager
def _open_volume(file: InputFile, any_channels: bool = False) -> Iterator[tuple[Header, Reader]]:
    """The header, and a stream at the first voxel."""
    try:
        # Hostile numbers overflow on their way to being refused.
        with file.open() as raw, np.errstate(all="ignore"):
            stream = unzipped(raw)
            head = stream.read(4)
            if nifti.is_nifti(head):
                header = nifti.read_header(head, stream, file.name)
                if not any_channels:
                    spatial_shape((*header.grid.shape, *header.further_axes), file.name)
                yield header, stream
            elif metaimage.is_metaimage(head):
                yield metaimage.read_header(head, stream, file.name)
            else:
                raise _other_content(head + stream.read(_TAR_MAGIC_AT.stop), file.name)
    except DAMAGE as error:
        found = "an early end" if isinstance(error, EOFError) else "corrupt compressed data"
        raise Refused([DAMAGED.at(file.name, found=found, expected="a whole file")]) from error


def _other_content(start: bytes, file: str) -> Refused:
    """The refusal of a file that begins with these bytes, once any gzip is undone."""
    packing = next((each for magic, each in _PACKINGS.items() if start.startswith(magic)), None)
    if start[_TAR_MAGIC_AT] == b"ustar":
        packing = "a tar archive", "Unpack it with `tar xf`, and give the volume that it holds."
    if packing is None:
        kind = "text" if start.isascii() and b"\0" not in start else "data of an unknown format"
        return not_an_image(file, _FILE_KINDS.get(start[:4], kind))
    found, fix = packing
    return Refused([NOT_AN_IMAGE.at(file, found=found, expected="the volume itself", fix=fix)])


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


def read_grid(file: InputFile, grid: Grid | None = None, *, any_channels: bool = False) -> Grid:
    """The file's own grid, from its header alone. Refused if it does not fit `grid`.

    `any_channels` is for MRI volumes, whose sequences may be stacked along a fourth axis.
    """
    with _open_volume(file, any_channels) as (header, _):
        place(header, grid, file.name)
        return header.grid


def is_plain_nifti(file: InputFile) -> bool:
    """Whether a readable volume is gzipped NIfTI with exactly three axes, as any program reads."""
    with file.open() as raw:
        stream = unzipped(raw)
        head = stream.read(4)
        is_nii_gz = isinstance(stream, Gunzipped) and nifti.is_nifti(head)
        return is_nii_gz and not nifti.read_header(head, stream, file.name).further_axes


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
        collector = LabelCollector(allowed, header)
        collector.add_slabs(_slabs(header, stream, file.name))
        runs = _checked_labels(collector, header.grid, file.name, findings)
    if orientation != Orientation() and runs.present:
        voxels, offset = runs.box()
        offset = orientation.move_box(offset, voxels.shape, header.grid.shape)
        runs = LabelRuns.of(orientation.apply(voxels), offset)
    return LabelMap(runs, grid or header.grid, tuple(findings))


def _checked_labels(
    collector: LabelCollector, grid: Grid, file: str, findings: list[Finding]
) -> LabelRuns:
    """The collected labels. Adds to `findings`, and refuses if any is an error."""
    runs = collector.finish()
    findings += collector.problems(file)
    if has_errors(findings):
        raise Refused(findings)
    if count_voxels(runs.runs) == math.prod(grid.shape):
        findings.append(NO_BACKGROUND.at(file, found="no voxel of 0", expected="mostly 0"))
    return runs


def labels_from_array(
    array: ArrayLike,
    allowed: Collection[int],
    name: str = "array",
    spacing_mm: Sequence[float] = (1.0, 1.0, 1.0),
) -> LabelMap:
    """An array indexed i, j, k, checked as a file's values are."""
    values = as_array(array)
    if values.dtype.kind not in "buif" or values.itemsize > 8:
        raise not_an_image(name, f"values of type {values.dtype}")
    if len(spacing_mm) != 3:
        raise ValueError("spacing_mm needs three numbers")
    shape = spatial_shape(values.shape, name)
    grid = make_grid(shape, tuple(map(float, spacing_mm)), np.diag([*spacing_mm, 1.0]))
    header = Header(grid, values.dtype)
    _, findings = place(header, None, name)
    collector, values = LabelCollector(allowed, header), values.reshape(shape)
    is_turned = abs(values.strides[0]) > abs(values.strides[2]) and not values.flags.f_contiguous
    with np.errstate(all="ignore"):
        if is_turned and (encoded := encode_across(values)):
            collector.add_runs(*encoded)
        else:
            # Slices that do not lie whole in memory are copied, a few at a time.
            slices, is_whole = values.T, values.flags.f_contiguous
            step = len(slices) if is_whole else max(1, PIECE_BYTES // slices[0].nbytes)
            firsts = range(0, len(slices), step)
            collector.add_slabs((k, bytes_of(slices[k : k + step])) for k in firsts)
        runs = _checked_labels(collector, grid, name, findings)
    return LabelMap(runs, grid, tuple(findings))


def read_channels(file: InputFile, count: int) -> list[Volume]:
    """The `count` volumes of a file that has them along its last axis, or along its first.

    Each has the file's own grid, whose geometry is not judged.
    """
    with _open_volume(file, any_channels=True) as (header, stream):
        shape = [*header.grid.shape, *header.further_axes]
        if (size := math.prod(shape) * max(header.dtype.itemsize, 4)) > MAX_INTENSITY_BYTES:
            expected = f"at most {MAX_INTENSITY_BYTES:,}"
            raise Refused([TOO_LARGE.at(file.name, found=f"{size:,} bytes", expected=expected)])
        lengths = [length for length in shape if length > 1]
        if len(lengths) != 4 or count not in (lengths[0], lengths[-1]):
            found, expected = f"the shape {format_shape(tuple(shape))}", f"{count} channels"
            fix = "Give only files with one channel for each region that --channels lists."
            raise Refused([CHANNELS.at(file.name, found=found, expected=expected, fix=fix)])
        stacked = replace(header.grid, shape=(*shape[:2], math.prod(shape[2:])))
        slabs = _slabs(replace(header, grid=stacked), stream, file.name)
        values = np.frombuffer(b"".join(slab for _, slab in slabs), header.dtype)
        if header.is_scaled:
            values = values.astype(np.float32) * header.slope + header.intercept
    channels = np.moveaxis(values.reshape(lengths, order="F"), -1 if lengths[-1] == count else 0, 0)
    return [Volume(each, replace(header.grid, shape=each.shape)) for each in channels]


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
