"""Downloads a dataset, or a phase's input files or references."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

from bratscore.client.answers import types
from bratscore.client.connection import Connection, route
from bratscore.client.errors import ClientError
from bratscore.client.packing import OnProgress
from bratscore.client.retries import RetryPolicy


def download_folder(
    connection: Connection,
    retry_policy: RetryPolicy,
    path: str,
    files: Sequence["types.StoredFile"],
    folder: Path,
    progress: OnProgress,
) -> list[Path]:
    """Fetch the files into `folder`, check their hashes, and return their paths.

    Files that are already there are kept, so a second call finishes what the first began.
    """
    targets = [_target(folder, file) for file in files]
    for done, (file, target) in enumerate(zip(files, targets, strict=True), start=1):
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            source = path + route(file.sha256)
            retry_policy.run(partial(connection.download, source, target, file.sha256))
        progress(done, len(files))
    return targets


def _target(folder: Path, file: "types.StoredFile") -> Path:
    from scoring_core.inputs.sources import local_file

    name = PureWindowsPath(file.name)  # knows both kinds of slash, and drives
    if name.anchor or ".." in name.parts or not name.parts or not file.name.isprintable():
        raise ClientError(f"The service names a file {file.name!r}, which is no name in a folder.")
    target = folder.joinpath(*name.parts)
    if target.exists() and local_file(target).sha256() != file.sha256:
        raise ClientError(f"{target} exists with other content. Move it, or name another folder.")
    return target
