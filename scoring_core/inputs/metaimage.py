"""Reads the header of a MetaImage (.mha), the format of 2012 to 2016.

SimpleITK interprets the geometry. It sees a copy of the few lines that describe it and never the
file itself, whose header could name any other file as its data, or claim any size.
"""

import re
import tempfile
from pathlib import Path

import numpy as np

from scoring_core.findings import Code, Refused, Severity
from scoring_core.inputs.headers import Header, make_grid, not_an_image, spatial_shape
from scoring_core.inputs.streams import Inflated, Reader, Rejoined

MAX_HEADER_BYTES = 64 * 1024

_LAST_LINE = re.compile(rb"^ElementDataFile[ \t]*=([^\n]*)\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+)[ \t]*=(.*)$", re.MULTILINE)
_GEOMETRY_COUNTS = {
    **dict.fromkeys(("ElementSpacing", "ElementSize", "Offset", "Position", "Origin"), 3),
    **dict.fromkeys(("TransformMatrix", "Rotation", "Orientation"), 9),
}
_DTYPES = {
    "UCHAR": "u1",
    "USHORT": "u2",
    "UINT": "u4",
    "ULONG": "u4",
    "ULONG_LONG": "u8",
    "CHAR": "i1",
    "SHORT": "i2",
    "INT": "i4",
    "LONG": "i4",
    "LONG_LONG": "i8",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}
_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

NEEDS_EXTRA = Code(
    "mha-extra-absent",
    Severity.ERROR,
    "MetaImage support is not installed",
    "Save the file as .nii.gz, or install bratscore with its `mha` extra.",
)


def is_metaimage(first_four_bytes: bytes) -> bool:
    return first_four_bytes in (b"Obje", b"NDim", b"Comm")


def read_header(head: bytes, stream: Reader, file: str) -> tuple[Header, Reader]:
    """The header, and the voxels that follow it."""
    head += stream.read(MAX_HEADER_BYTES)
    last = _LAST_LINE.search(head)
    if last is None or last[1].strip().upper() != b"LOCAL":
        raise not_an_image(file, "a MetaImage header without its voxels")
    entries = {k: v.strip() for k, v in _ENTRY.findall(head[: last.start()].decode("latin-1"))}
    try:
        header = _interpret(entries, file)
    except (KeyError, ValueError, RuntimeError) as error:
        raise not_an_image(file, "a MetaImage header that is incomplete or invalid") from error
    voxels = Rejoined(head[last.end() :], stream)
    return header, Inflated(voxels) if _is_set(entries, "CompressedData") else voxels


def _is_set(entries: dict[str, str], key: str) -> bool:
    return entries.get(key, "").lower().startswith(("t", "1"))


def _interpret(entries: dict[str, str], file: str) -> Header:
    channels = int(entries.get("ElementNumberOfChannels", 1))
    lengths = [*map(int, entries["DimSize"].split()[:8]), *([channels] if channels != 1 else [])]
    shape = spatial_shape(tuple(lengths), file)
    if "BinaryData" in entries and not _is_set(entries, "BinaryData"):
        raise not_an_image(file, "a MetaImage of text")
    big_endian = any(_is_set(entries, f"{kind}ByteOrderMSB") for kind in ("BinaryData", "Element"))
    dtype = _DTYPES[entries["ElementType"].removeprefix("MET_")]
    spacing_mm, direction, origin = _read_geometry(entries, file)
    affine = np.eye(4)
    affine[:3] = np.column_stack([np.reshape(direction, (3, 3)) * spacing_mm, origin])
    grid = make_grid(shape, tuple(map(abs, spacing_mm)), _LPS_TO_RAS @ affine)
    return Header(grid, np.dtype((">" if big_endian else "<") + dtype))


def _read_geometry(entries: dict[str, str], file: str) -> tuple[tuple[float, ...], ...]:
    try:
        import SimpleITK
    except ImportError as error:
        finding = NEEDS_EXTRA.at(file, found="a MetaImage", expected="NIfTI")
        raise Refused([finding]) from error
    lines = ["ObjectType = Image", "NDims = 3", "DimSize = 1 1 1", "ElementType = MET_UCHAR"]
    for key in filter(_GEOMETRY_COUNTS.__contains__, entries):
        values = np.array(entries[key].split(), float).reshape(_GEOMETRY_COUNTS[key])
        if not np.isfinite(values).all():
            raise ValueError(key)
        lines.append(f"{key} = {' '.join(map(repr, values.tolist()))}")
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    with tempfile.TemporaryDirectory(prefix="bratscore-") as folder:
        path = Path(folder, "geometry.mha")
        path.write_text("\n".join([*lines, "ElementDataFile = LOCAL", "\0"]))
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
    return reader.GetSpacing(), reader.GetDirection(), reader.GetOrigin()
