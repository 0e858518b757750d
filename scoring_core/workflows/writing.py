"""Writes label maps, and fills an output folder wholly or not at all."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel
import numpy as np
from zlib_ng import zlib_ng

from scoring_core.inputs.labels import LabelMap
from scoring_core.records import Grid

_GZIP_WINDOW = 16 + zlib_ng.MAX_WBITS  # zlib's way to ask for a gzip header, which gets no date


def encode(labels: LabelMap, *, compressed: bool = True) -> bytes:
    """A .nii.gz of uint8 on the map's grid, or a .nii if it is not `compressed`."""
    parts = _header(labels.grid), labels.full().ravel(order="F").data
    if not compressed:
        return b"".join(parts)
    # Label maps are runs of one value. Looking for nothing else is over twice as fast, and makes
    # the file a tenth larger.
    packer = zlib_ng.compressobj(wbits=_GZIP_WINDOW, strategy=zlib_ng.Z_RLE)
    return b"".join([*map(packer.compress, parts), packer.flush()])


def _header(grid: Grid) -> bytes:
    """All that comes before the voxels. nibabel's own writer would copy those several times."""
    header, affine, written = nibabel.Nifti1Header(), np.array(grid.affine), io.BytesIO()
    header.set_data_dtype(np.uint8)
    header.set_data_shape(grid.shape)
    header.set_qform(affine, code="scanner")
    header.set_sform(affine, code="scanner")
    header.set_zooms(grid.spacing_mm)
    header.set_xyzt_units("mm")
    header.write_to(written)
    return written.getvalue()


def case_file_name(case: str) -> str:
    """An id may come from a manifest, so it must not become a path."""
    return re.sub(r"[/\\:]", "_", case) + ".nii.gz"


@contextmanager
def drafted(out: Path) -> Iterator[Path]:
    """A folder whose content moves into `out` if the block succeeds. Nothing there is replaced."""
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    within = out if out.is_dir() else out.resolve().parent
    with tempfile.TemporaryDirectory(prefix=".bratscore-", dir=within) as draft:
        yield Path(draft)
        out.mkdir(exist_ok=True)
        targets = {path: out / path.name for path in Path(draft).iterdir()}
        if taken := next(filter(Path.exists, targets.values()), None):
            raise FileExistsError(f"{taken} exists")
        for path, target in targets.items():
            path.rename(target)
