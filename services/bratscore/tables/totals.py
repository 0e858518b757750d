"""Sums over all submissions, kept so that no request has to add them up."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, ForeignKey, event, insert, inspect, update
from sqlalchemy.orm import Mapped, mapped_column

from bratscore.platform.database.columns import Base
from bratscore.tables.submissions import Submission


class TeamStorage(Base):
    """What a team has stored in a phase. Every team that has submitted to it has a row.

    It changes in the transaction of the submission's own change. A bulk statement must do the same.
    """

    __tablename__ = "team_storage"

    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"), primary_key=True)
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    uploads: Mapped[int]
    size_bytes: Mapped[int]


class StoredTotals(Base):
    """What the metrics last counted. Only a large site has this one row."""

    __tablename__ = "metric_totals"

    name: Mapped[str] = mapped_column(primary_key=True)
    counted_at: Mapped[datetime]
    totals: Mapped[dict[str, Any]]


def _add(connection: Connection, row: Submission, uploads: int, size_bytes: int) -> None:
    own = {"phase_id": row.phase_id, "team_id": row.team_id}
    sums = {
        "uploads": TeamStorage.uploads + uploads,
        "size_bytes": TeamStorage.size_bytes + size_bytes,
    }
    if not connection.execute(update(TeamStorage).filter_by(**own).values(sums)).rowcount:
        # A submission is added under its phase's lock, so no other transaction adds this row.
        first = insert(TeamStorage).values(**own, uploads=uploads, size_bytes=size_bytes)
        connection.execute(first)


def _stored(size_bytes: int, deleted_at: datetime | None) -> tuple[int, int]:
    return (0, 0) if deleted_at else (1, size_bytes)


@event.listens_for(Submission, "after_insert")
def _inserted(_mapper: object, connection: Connection, row: Submission) -> None:
    _add(connection, row, *_stored(row.size_bytes, row.upload_deleted_at))


@event.listens_for(Submission, "after_update")
def _updated(_mapper: object, connection: Connection, row: Submission) -> None:
    """An upload is deleted, or a runner has learnt the size of an image in a registry."""
    size, deletion = (
        inspect(row).attrs[each].history for each in ("size_bytes", "upload_deleted_at")
    )
    if size.has_changes() or deletion.has_changes():
        before = _stored(size.non_added()[0], next(iter(deletion.non_added()), None))
        now = _stored(row.size_bytes, row.upload_deleted_at)
        _add(connection, row, now[0] - before[0], now[1] - before[1])
