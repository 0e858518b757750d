"""An upload under way has a row, through which it is either adopted or discarded."""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from bratscore.contract.problems import Conflict, TimedOut, TooMany
from bratscore.domain.jobs.leases import enqueue
from bratscore.platform.database.columns import utcnow
from bratscore.platform.parts import Parts
from bratscore.platform.settings import Settings
from bratscore.platform.storage import Store
from bratscore.tables.submissions import Submission, Upload

_LATE_WRITE = timedelta(minutes=1)


def stalled() -> TimedOut:
    """The refusal of an upload that the sweeper has taken for abandoned."""
    return TimedOut("stalled", "The upload stalled and was discarded. Send it again.")


def upload_prefix(upload_id: str) -> str:
    """Where the store keeps an upload's parts. A submission has the id of its upload."""
    return f"uploads/{upload_id}"


def _lifetime(settings: Settings) -> timedelta:
    return timedelta(seconds=2 * settings.upload_idle_seconds)


def open_upload(session: Session, settings: Settings, team_id: str) -> str:
    """Record a new upload and return its id. Raises `TooMany` if the team has too many open."""
    under_way = session.scalar(select(func.count()).where(Upload.team_id == team_id)) or 0
    if under_way >= settings.max_uploads_at_once:
        detail = f"Your team has {under_way} uploads under way. Let one finish."
        raise TooMany("too-many-uploads", detail, retry_at=utcnow() + timedelta(seconds=5))
    upload = Upload(team_id=team_id, expires_at=utcnow() + _lifetime(settings))
    session.add(upload)
    session.flush()
    return upload.id


def keep_upload(session: Session, settings: Settings, upload_id: str) -> None:
    """Put off the expiry of an upload that is still flowing. Raises if it was discarded."""
    until = utcnow() + _lifetime(settings)
    kept = update(Upload).where(Upload.id == upload_id).values(expires_at=until)
    if session.scalar(kept.returning(Upload.id)) is None:
        raise stalled()


def _take(session: Session, upload_id: str) -> str | None:
    """Deleting the row decides between keeping the bytes and discarding them: only one can win.

    The winner gets the id of the upload's team.
    """
    return session.scalar(delete(Upload).where(Upload.id == upload_id).returning(Upload.team_id))


def adopt_upload(session: Session, upload_id: str) -> None:
    """Keep an upload's bytes for good, as a submission's. Raises if it was discarded."""
    if not _take(session, upload_id):
        raise stalled()


def discard_upload(session: Session, upload_id: str, *, write_failed: bool = False) -> None:
    """Queue the deletion of an upload's bytes, unless it became a submission.

    One that was discarded already is discarded again, since a slow write may have ended after that.
    """
    team_id = _take(session, upload_id)
    if session.get(Submission, upload_id) is None:
        payloads = [{"prefix": upload_prefix(upload_id)}]
        # A team can break off any number of uploads, so these jobs take its own turns.
        enqueue(session, "discard", payloads, team_id=team_id)
        if write_failed:  # a store can still carry out a write that we gave up waiting for
            enqueue(session, "discard", payloads, delay=_LATE_WRITE)


def require_upload(submission: Submission) -> None:
    """Refuse what needs the submission's file, if that is deleted."""
    if at := submission.upload_deleted_at:
        detail = f"The upload of submission {submission.id} was deleted at {at.isoformat()}."
        raise Conflict("upload-deleted", f"{detail} Its scores are kept.")


def read_upload(store: Store, upload_id: str) -> Iterator[bytes]:
    """The bytes of an upload in pieces, without checking who may read them."""
    return Parts(store, upload_prefix(upload_id)).chunks()
