"""An upload is stored as a run of part objects, so that a broken one can be deleted whole."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from bratscore.database.columns import utcnow
from bratscore.problems import TimedOut, TooMany
from bratscore.settings import Settings
from bratscore.storage import ObjectMissing, Store
from bratscore.submissions.models import Submission, Upload
from bratscore.work.jobs import enqueue

PART_BYTES = 8 * 1024**2


def upload_prefix(upload_id: str) -> str:
    return f"uploads/{upload_id}"


def part_key(upload_id: str, offset_bytes: int) -> str:
    return f"{upload_prefix(upload_id)}/{offset_bytes:016}"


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
    session.execute(update(Upload).where(Upload.id == upload_id).values(expires_at=until))


def _take(session: Session, upload_id: str) -> bool:
    """Deleting the row decides between keeping the bytes and discarding them: only one can win."""
    taken = delete(Upload).where(Upload.id == upload_id).returning(Upload.id)
    return session.scalar(taken) is not None


def adopt_upload(session: Session, upload_id: str) -> None:
    if not _take(session, upload_id):
        raise TimedOut("stalled", "The upload stalled and was discarded. Send it again.")


def discard_upload(session: Session, upload_id: str) -> None:
    """Does nothing to an upload that became a submission."""
    if _take(session, upload_id):
        enqueue(session, "discard", [{"prefix": upload_prefix(upload_id)}])


def read_upload(store: Store, upload_id: str) -> Iterator[bytes]:
    keys = store.keys(upload_prefix(upload_id))
    return (chunk for key in keys for chunk in store.stream(key))


def fetch_upload(store: Store, submission: Submission, target: Path) -> Path:
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for chunk in read_upload(store, submission.id):
            digest.update(chunk)
            file.write(chunk)
    if digest.hexdigest() != submission.sha256:
        raise ObjectMissing(f"{upload_prefix(submission.id)} is not what was uploaded")
    return target
