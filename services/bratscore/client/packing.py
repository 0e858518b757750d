"""Turns a folder of predictions into the file that is uploaded.

The readers of files are imported on use, since most of the client's commands need none.
"""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoring_core.findings import Finding

if TYPE_CHECKING:
    from scoring_core.records import InputFile, Manifest

OnProgress = Callable[[int, int], None]  # done, and in all

_BY_PRODUCTS = (".npz", ".npy", ".pkl")


def is_loose(path: Path) -> bool:
    """Whether the path is a folder or one bare volume, which must be packed for an upload."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        return path.is_dir()
    from scoring_core.inputs.names import volume_stem
    from scoring_core.inputs.sources import local_file

    return volume_stem(local_file(path)) is not None


def check_and_pack(
    manifest: "Manifest", path: Path, archive: Path, form: dict[str, str]
) -> tuple[Finding, ...]:
    """Check the predictions, and write loose label maps to `archive` as `bratscore pack` does.

    An archive, a table or another task's files are only checked. Raises `Refused` at an error.
    """
    from scoring_core.workflows.pack import pack_submission, takes_label_maps
    from scoring_core.workflows.score import check_submission

    options: dict[str, Any] = {"pred_labels": form.get("labels"), "meant": form.get("meant", "")}
    if is_loose(path) and takes_label_maps(manifest):
        return pack_submission(manifest, path, archive, renumber=False, **options).findings
    return check_submission(manifest, path, follow_links=True, **options).findings


def pack_folder(folder: Path, archive: Path) -> tuple[Finding, ...]:
    """Zip a folder, and return findings about what could not be packed, such as a broken link.

    The same names and contents give the same bytes, whatever their dates and permissions.
    """
    from scoring_core.inputs.sources import open_source
    from scoring_core.inputs.zip_writing import write_zip

    with open_source(folder, follow_links=True) as source:
        write_zip(_without_by_products(source.files), archive)
        return source.findings


def _without_by_products(files: Sequence["InputFile"]) -> list["InputFile"]:
    """nnU-Net leaves GB of probabilities beside each volume, under its name.

    One without its volume is kept, so that the service names the mistake.
    """
    from scoring_core.inputs.names import base_name, volume_stem

    stems = [stem for file in files if (stem := volume_stem(file))]
    unwanted = {stem + ending for stem in stems for ending in _BY_PRODUCTS}
    return [file for file in files if base_name(file) not in unwanted]


class WatchedFile(io.FileIO):
    """Reports how far it has been read."""

    def __init__(self, path: Path, progress: OnProgress) -> None:
        super().__init__(path)
        self._progress, self._size_bytes = progress, path.stat().st_size

    def read(self, size: Any = -1, /) -> bytes:
        chunk = super().read(size)
        self._progress(self.tell(), self._size_bytes)
        return chunk
