"""Writes and restores the backup."""

import json
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from alembic import command
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData, delete, select, update
from sqlalchemy.orm import Session

from bratscore.domain.access.caller import OPERATOR
from bratscore.domain.accounts.users import end_all_access
from bratscore.domain.audit.log import record
from bratscore.domain.backup.rows import data_tables, dump_rows, load_rows
from bratscore.domain.jobs.leases import enqueue
from bratscore.domain.submissions.uploads import upload_prefix
from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.migrate import alembic_config
from bratscore.platform.runtime import Runtime
from bratscore.platform.storage import ObjectMissing
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job
from bratscore.tables.submissions import Submission

FORMAT = 1
_INDEX, _OBJECTS = "backup.json", "objects/"
_REMADE_ON_DEMAND = ("packs/", "prepared/")


class RestoreRefused(Exception):
    """The backup is damaged or too new, or the service is not empty. The message says which."""


@dataclass(frozen=True)
class Contents:
    """How many rows and stored objects a backup holds."""

    rows: int
    objects: int


def write_backup(runtime: Runtime, target: IO[bytes]) -> Contents:
    """Write all rows and objects to `target` as a zip. The service may keep running meanwhile.

    The rows are read first, from one snapshot. An object is stored before any row names it and
    never changes, so the objects that are read afterwards fit those rows. Only an upload can
    be deleted meanwhile, which the restore then records.
    """
    with runtime.database.write() as session:
        record(session, OPERATOR, "backup.made", None)  # it holds the references
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with runtime.database.engine.connect() as connection:
            if connection.dialect.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
                _allow_long_transaction(connection)
            revision = MigrationContext.configure(connection).get_current_revision()
            rows = sum(
                _add(archive, f"tables/{table.name}.jsonl", dump_rows(connection, table))
                for table in data_tables(connection)
            )
        archive.compression = zipfile.ZIP_STORED  # most objects are compressed already
        objects = 0
        for key in runtime.store.keys(prefix=None):
            if not key.startswith(_REMADE_ON_DEMAND):
                with suppress(ObjectMissing):  # an upload that was discarded meanwhile
                    _add(archive, _OBJECTS + key, runtime.store.stream(key))
                    objects += 1
        # Last, so that a backup which broke off is never taken for a whole one.
        archive.writestr(_INDEX, json.dumps({"format": FORMAT, "revision": revision}))
    return Contents(rows, objects)


def _allow_long_transaction(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def _add(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes]) -> int:
    count = 0
    with archive.open(name, "w", force_zip64=True) as member:
        for chunk in chunks:
            member.write(chunk)
            count += 1
    return count


def restore_backup(runtime: Runtime, source: IO[bytes], *, keep_access: bool = False) -> Contents:
    """Load a backup into an empty service. Raises `RestoreRefused` if that cannot be done.

    The rows arrive last and in one transaction, so a restore that broke off can be repeated. A
    backup cannot know what was revoked after it, so all credentials end unless `keep_access`.
    """
    try:
        with zipfile.ZipFile(source) as archive:
            revision = _revision(runtime, archive)
            objects = _restore_objects(runtime, archive)
            with runtime.database.write() as session:
                rows = _restore_rows(session.connection(), archive, revision)
                _record_deletions(session, archive)
                _requeue_unfinished(session)
                if not keep_access:
                    end_all_access(session)
                record(session, OPERATOR, "backup.restored", None, keep_access=keep_access)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise RestoreRefused(f"This is not a whole bratscore backup: {error}.") from error
    return Contents(rows, objects)


def _revision(runtime: Runtime, archive: zipfile.ZipFile) -> str:
    if _INDEX not in archive.namelist():
        raise zipfile.BadZipFile(f"it has no {_INDEX}")
    index = json.loads(archive.read(_INDEX))
    with runtime.database.engine.connect() as connection:
        _require_empty(connection)
        scripts = ScriptDirectory.from_config(alembic_config(connection)).walk_revisions()
    if index["format"] > FORMAT or index["revision"] not in {each.revision for each in scripts}:
        raise RestoreRefused("A newer bratscore made this backup. Upgrade first.")
    return str(index["revision"])


def _require_empty(connection: Connection) -> None:
    for table in data_tables(connection):
        if connection.execute(select(table).limit(1)).first():
            raise RestoreRefused(f"This service holds data ({table.name}). Restore to a new one.")


def _restore_objects(runtime: Runtime, archive: zipfile.ZipFile) -> int:
    names = [name for name in archive.namelist() if name.startswith(_OBJECTS)]
    with runtime.scratch() as folder:
        for name in names:
            with archive.open(name) as member, (folder / "object").open("wb") as copy:
                shutil.copyfileobj(member, copy)
            runtime.store.put(name.removeprefix(_OBJECTS), folder / "object")
    return len(names)


def _restore_rows(connection: Connection, archive: zipfile.ZipFile, revision: str) -> int:
    """Rows go into the tables as they were at the backup's revision, which are then migrated."""
    _allow_long_transaction(connection)
    _require_empty(connection)
    config = alembic_config(connection)
    if MigrationContext.configure(connection).get_current_revision() != revision:
        existing = MetaData()
        existing.reflect(connection)
        existing.drop_all(connection)
        command.upgrade(config, revision)
    rows = 0
    for table in data_tables(connection):
        with archive.open(f"tables/{table.name}.jsonl") as lines:
            rows += load_rows(connection, table, lines)
    command.upgrade(config, "head")
    return rows


def _record_deletions(session: Session, archive: zipfile.ZipFile) -> None:
    """Mark the uploads that were deleted after the rows were read, and before their parts were."""
    held_bytes = Counter[str]()
    for member in archive.infolist():
        held_bytes[member.filename.removeprefix(_OBJECTS).rpartition("/")[0]] += member.file_size
    stored = select(Submission.id, Submission.size_bytes).filter_by(upload_deleted_at=None)
    for submission_id, size_bytes in session.execute(stored).all():
        if held_bytes[prefix := upload_prefix(submission_id)] < size_bytes:
            session.get_one(Submission, submission_id).upload_deleted_at = utcnow()
            enqueue(session, "discard", [{"prefix": prefix}])


def _requeue_unfinished(session: Session) -> None:
    """Batches are not backed up, so their evaluations are planned again."""
    scoring = Job.kind.in_(("plan", "batch"))
    under_way = select(Job.evaluation_id, Job.background).where(scoring).distinct()
    interrupted = session.execute(under_way).all()
    session.execute(delete(Job).where(scoring))
    session.execute(update(Job).where(Job.lease_token.is_not(None)).values(lease_until=utcnow()))
    for evaluation_id, background in interrupted:
        submission = session.get_one(Evaluation, evaluation_id).submission
        enqueue(
            session,
            "plan",
            submission=submission,
            evaluation_id=evaluation_id,
            background=background,
        )
