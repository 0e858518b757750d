"""Submits a container image: by its reference, or as a tus upload that resumes by itself."""

import base64
import hashlib
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from bratscore.client.connection import Connection
from bratscore.client.retries import RetryPolicy

Progress = Callable[[int, int], None]  # bytes sent, bytes in all

REQUEST_BYTES = 64 * 1024**2

_CHUNK_BYTES = 1024**2
_TUS = {"Tus-Resumable": "1.0.0"}
_DEFAULT_RETRIES = RetryPolicy()


def submit_image(
    connection: Connection,
    phase_path: str,
    image: str,
    key: str | None = None,
    progress: Progress | None = None,
    retries: RetryPolicy = _DEFAULT_RETRIES,
    form: dict[str, str] | None = None,
) -> dict[str, Any]:
    """Send an image to a phase, and return the new submission as JSON.

    `image` is an archive's path, `registry/name@sha256:...`, or a local image's name. `form` holds
    the upload's fields.
    """
    headers, form = {"Idempotency-Key": key or uuid.uuid4().hex}, form or {}

    def ask(method: str, path: str, **arguments: Any) -> dict[str, Any]:
        return dict(retries.run(lambda: connection.json(method, path, **arguments)))

    if "@sha256:" in image:
        body = {"reference": image, **form}
        return ask("POST", f"{phase_path}/images", json=body, headers=headers)
    ask("GET", f"{phase_path}/containers")  # before minutes are spent on saving
    with tempfile.TemporaryDirectory(prefix="bratscore-") as folder:
        archive = Path(image) if Path(image).is_file() else _save(image, Path(folder))
        with archive.open("rb") as file:
            headers |= _describe(file, archive.name, form)
            create = partial(connection.request, "POST", f"{phase_path}/uploads", headers=headers)
            upload_id = retries.run(create).headers["Location"].rpartition("/")[2]
            report = progress or (lambda done, total: None)
            _send(connection, f"/uploads/{upload_id}", file, report, retries)
    return ask("GET", f"/submissions/{upload_id}")


def rehearsal_logs(connection: Connection, submission_id: str) -> list[tuple[dict[str, Any], str]]:
    """Each current rehearsal run of an image, as JSON, with the text of its log."""
    return [
        (run, connection.request("GET", f"/runs/{run['id']}/log").text)
        for run in connection.json("GET", f"/submissions/{submission_id}/runs")
        if run["stage"] == "rehearsal" and not run["superseded"]
    ]


def _docker(*arguments: str) -> str:
    done = subprocess.run(["docker", *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise OSError(done.stderr.strip())
    return done.stdout.strip()


def _save(image: str, folder: Path) -> Path:
    """Save a local image as an archive in `folder`.

    It is saved by its id, because a name without a tag would save every tag of the repository.
    """
    archive = folder / f"{image.rpartition('/')[2].replace(':', '-')}.tar"
    try:
        image_id = _docker("image", "inspect", "--format={{.Id}}", "--", image)
        _docker("save", f"--output={archive}", image_id)
    except OSError as error:
        raise OSError(f"{image} is no file, and Docker could not save it: {error}") from error
    return archive


def _describe(file: BinaryIO, name: str, form: dict[str, str]) -> dict[str, str]:
    """The service knows an unfinished upload by its hash, so a new command takes it up again."""
    digest = hashlib.sha256()
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
    metadata = ",".join(
        f"{key} {base64.b64encode(value.encode(errors='replace')).decode()}"
        for key, value in {"filename": name, "sha256": digest.hexdigest(), **form}.items()
    )
    return _TUS | {"Upload-Length": str(file.tell()), "Upload-Metadata": metadata}


def _send(
    connection: Connection, path: str, file: BinaryIO, progress: Progress, retries: RetryPolicy
) -> None:
    """Each gain of bytes starts the retries afresh, so a long upload outlasts many breaks."""

    def advance(reached: int) -> tuple[int, int]:
        state = connection.request("HEAD", path, headers=_TUS).headers
        offset, length = int(state["Upload-Offset"]), int(state["Upload-Length"])
        if offset != reached:
            return offset, length
        end = min(offset + REQUEST_BYTES, length)
        headers = _TUS | {
            "Content-Type": "application/offset+octet-stream",
            "Content-Length": str(end - offset),
            "Upload-Offset": str(offset),
        }
        content = _read(file, offset, end, length, progress)
        connection.request("PATCH", path, headers=headers, content=content)
        return end, length

    offset, length = -1, 0
    while offset < length:
        offset, length = retries.run(partial(advance, offset))
        progress(offset, length)


def _read(file: BinaryIO, start: int, end: int, length: int, progress: Progress) -> Iterator[bytes]:
    file.seek(start)
    while file.tell() < end:
        if not (chunk := file.read(min(_CHUNK_BYTES, end - file.tell()))):
            raise OSError("the archive became shorter while it was sent")
        yield chunk
        progress(file.tell(), length)
