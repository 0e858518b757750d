"""Submits a container image: by its reference, or as a tus upload that resumes by itself."""

import base64
import hashlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import httpx

from bratscore.client.connection import ApiError, Connection

Progress = Callable[[int, int], None]  # bytes sent, bytes in all

REQUEST_BYTES = 64 * 1024**2

_CHUNK_BYTES = 1024**2
_PAUSES_SECONDS = (0, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60)  # between tries that gain no byte
_TUS = {"Tus-Resumable": "1.0.0"}


def submit_image(
    connection: Connection,
    phase_path: str,
    image: str,
    key: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """`image` is an archive's path, `registry/name@sha256:...`, or a local image's name."""
    headers = {"Idempotency-Key": key} if key else {}
    if "@sha256:" in image:
        body = {"reference": image}
        return dict(connection.json("POST", f"{phase_path}/images", json=body, headers=headers))
    connection.request("GET", f"{phase_path}/containers")  # before minutes are spent on saving
    with tempfile.TemporaryDirectory(prefix="bratscore-") as folder:
        archive = Path(image) if Path(image).is_file() else _save(image, Path(folder))
        with archive.open("rb") as file:
            upload_id = _create(connection, phase_path, file, archive.name, headers)
            _send(connection, f"/uploads/{upload_id}", file, progress or (lambda done, total: None))
    return dict(connection.json("GET", f"/submissions/{upload_id}"))


def rehearsal_logs(connection: Connection, submission_id: str) -> list[tuple[dict[str, Any], str]]:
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
    """By its id: a name without a tag would save every tag of the repository."""
    archive = folder / f"{image.rpartition('/')[2].replace(':', '-')}.tar"
    try:
        image_id = _docker("image", "inspect", "--format={{.Id}}", "--", image)
        _docker("save", f"--output={archive}", image_id)
    except OSError as error:
        raise OSError(f"{image} is no file, and Docker could not save it: {error}") from error
    return archive


def _create(
    connection: Connection, phase_path: str, file: BinaryIO, name: str, headers: dict[str, str]
) -> str:
    """The service knows an unfinished upload by its hash, so a new command takes it up again."""
    digest = hashlib.sha256()
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
    metadata = ",".join(
        f"{key} {base64.b64encode(value.encode(errors='replace')).decode()}"
        for key, value in {"filename": name, "sha256": digest.hexdigest()}.items()
    )
    headers = _TUS | headers | {"Upload-Length": str(file.tell()), "Upload-Metadata": metadata}
    created = connection.request("POST", f"{phase_path}/uploads", headers=headers)
    return created.headers["Location"].rpartition("/")[2]


def _send(connection: Connection, path: str, file: BinaryIO, progress: Progress) -> None:
    reached, pauses = -1, iter(_PAUSES_SECONDS)
    while True:
        try:
            state = connection.request("HEAD", path, headers=_TUS).headers
            offset, length = int(state["Upload-Offset"]), int(state["Upload-Length"])
            progress(offset, length)
            if offset == length:
                return
            if offset > reached:
                reached, pauses = offset, iter(_PAUSES_SECONDS)
            end = min(offset + REQUEST_BYTES, length)
            headers = _TUS | {
                "Content-Type": "application/offset+octet-stream",
                "Content-Length": str(end - offset),
                "Upload-Offset": str(offset),
            }
            content = _read(file, offset, end, length, progress)
            connection.request("PATCH", path, headers=headers, content=content)
        except (httpx.TransportError, ApiError) as error:
            lasting = isinstance(error, ApiError) and error.status not in (408, 409, 502, 503, 504)
            if lasting or (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)


def _read(file: BinaryIO, start: int, end: int, length: int, progress: Progress) -> Iterator[bytes]:
    file.seek(start)
    while file.tell() < end:
        if not (chunk := file.read(min(_CHUNK_BYTES, end - file.tell()))):
            raise OSError("the archive became shorter while it was sent")
        yield chunk
        progress(file.tell(), length)
