"""An upload is stored as a run of part objects, so that a broken one can be deleted whole."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from bratscore.containers.streams import as_file
from bratscore.database.columns import utcnow
from bratscore.problems import TimedOut, TooMany
from bratscore.settings import Settings
from bratscore.storage import ObjectMissing, Store
from bratscore.submissions.models import Submission, Upload
from bratscore.work.jobs import enqueue

PART_BYTES = 8 * 1024**2
_LATE_WRITE = timedelta(minutes=1)
_STALLED = "The upload stalled and was discarded. Send it again."


def upload_prefix(upload_id: str) -> str:
    return f"uploads/{upload_id}"


def part_key(prefix: str, offset_bytes: int, part: bytes) -> str:
    """With its end, so that a request that was given up for dead cannot shorten a later one's."""
    return f"{prefix}/{offset_bytes:016}-{offset_bytes + len(part):016}"


def _lifetime(settings: Settings) -> timedelta:
    return timedelta(seconds=2 * settings.upload_idle_seconds)


def open_upload(session: Session, settings: Settings, team_id: str) -> str:
    under_way = session.scalar(select(func.count()).where(Upload.team_id == team_id)) or 0
    if under_way >= settings.max_uploads_at_once:
        detail = f"Your team has {under_way} uploads under way. Let one finish."
        raise TooMany("too-many-uploads", detail, retry_at=utcnow() + timedelta(seconds=5))
    upload = Upload(team_id=team_id, expires_at=utcnow() + _lifetime(settings))
    session.add(upload)
    session.flush()
    return upload.id


def keep_upload(session: Session, settings: Settings, upload_id: str) -> None:
    until = utcnow() + _lifetime(settings)
    kept = update(Upload).where(Upload.id == upload_id).values(expires_at=until)
    if session.scalar(kept.returning(Upload.id)) is None:
        raise TimedOut("stalled", _STALLED)


def _take(session: Session, upload_id: str) -> bool:
    """Deleting the row decides between keeping the bytes and discarding them: only one can win."""
    taken = delete(Upload).where(Upload.id == upload_id).returning(Upload.id)
    return session.scalar(taken) is not None


def adopt_upload(session: Session, upload_id: str) -> None:
    if not _take(session, upload_id):
        raise TimedOut("stalled", _STALLED)


def discard_upload(session: Session, upload_id: str, *, write_failed: bool = False) -> None:
    """Does nothing to an upload that became a submission.

    One that was discarded already is discarded again: a slow write may have outlasted the sweeper.
    """
    _take(session, upload_id)
    if session.get(Submission, upload_id) is None:
        payloads = [{"prefix": upload_prefix(upload_id)}]
        enqueue(session, "discard", payloads)
        if write_failed:  # a store can still carry out a write that we gave up waiting for
            enqueue(session, "discard", payloads, delay=_LATE_WRITE)


def store_parts(
    store: Store, prefix: str, chunks: Iterable[bytes], before_each: Callable[[], None]
) -> int:
    """Returns the number of bytes."""
    stream, size_bytes = as_file(chunks), 0
    while part := stream.read(PART_BYTES):
        before_each()
        store.put(part_key(prefix, size_bytes, part), part)
        size_bytes += len(part)
    return size_bytes


def read_parts(store: Store, prefix: str) -> Iterator[bytes]:
    """The parts of a resumed upload may overlap. Each byte is given once."""
    keys = store.keys(prefix)

    def read() -> Iterator[bytes]:
        given_bytes = 0
        for key in keys:
            position, end = map(int, key.rpartition("/")[2].split("-"))
            for chunk in store.stream(key) if end > given_bytes else ():
                yield chunk[max(given_bytes - position, 0) :]
                position += len(chunk)
            given_bytes = max(given_bytes, end)

    return read()


def read_upload(store: Store, upload_id: str) -> Iterator[bytes]:
    return read_parts(store, upload_prefix(upload_id))


def fetch_parts(store: Store, prefix: str, sha256: str, target: Path) -> Path:
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for chunk in read_parts(store, prefix):
            digest.update(chunk)
            file.write(chunk)
    if digest.hexdigest() != sha256:
        raise ObjectMissing(f"{prefix} is not what was uploaded")
    return target
