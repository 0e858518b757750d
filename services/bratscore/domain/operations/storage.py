"""What organizers see of the store's use, and how they prune or erase uploads."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from bratscore.contract.storage import (
    LISTED_UPLOADS,
    Deletion,
    EndedStatus,
    Erasure,
    Pruning,
    StorageUse,
    StoredUpload,
)
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import PhaseName, find_challenge, find_phase
from bratscore.domain.accounts.teams import find_team
from bratscore.domain.audit.log import record
from bratscore.domain.jobs.leases import enqueue
from bratscore.domain.submissions.deletion import AT_A_TIME, IS_STORED, delete_unprotected
from bratscore.domain.submissions.papers import paper_prefix
from bratscore.domain.submissions.protection import protected_uploads
from bratscore.domain.submissions.uploads import discard_upload
from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.engine import Database
from bratscore.platform.database.paging import WHOLE_LIST, Page
from bratscore.tables.accounts import Team
from bratscore.tables.challenges import Phase
from bratscore.tables.papers import Paper
from bratscore.tables.submissions import Submission, Upload
from bratscore.tables.totals import TeamStorage

_LISTED_TEAMS = 100
_UploadRow = Row[*tuple[Any, ...]]


class PruneChunk(BaseModel):
    """The payload of a `prune` job: which of a phase's uploads go, and how far that has come."""

    phase_id: str
    team_id: str | None
    statuses: list[EndedStatus]
    arrived_before: datetime
    after: str = ""  # the last submission that was dealt with

    def uploads(self) -> Select[*tuple[Any, ...]]:
        """Those that are still to be dealt with, whether or not they are protected."""
        return _uploads(self.phase_id, self.team_id).where(
            Submission.status.in_(self.statuses),
            Submission.arrived_at <= self.arrived_before,
            Submission.id > self.after,
        )


def use_by_challenge(session: Session, caller: Caller, page: Page = WHOLE_LIST) -> list[StorageUse]:
    """The caller's challenges that have an upload stored, the largest first."""
    caller.require_organizer()
    query = _use_by(Phase.challenge_slug)
    if not caller.site_organizer:
        query = query.where(Phase.challenge_slug.in_(caller.challenges))
    return [StorageUse.model_validate(row) for row in session.execute(page.of(query))]


def use_by_team(
    session: Session, caller: Caller, challenge: str, page: Page = WHOLE_LIST
) -> list[StorageUse]:
    """The teams that have an upload stored in the challenge, the largest first."""
    caller.require_organizer(challenge)
    find_challenge(session, caller, challenge)
    query = _use_by(Team.name).join(Team, Team.id == TeamStorage.team_id)
    query = query.where(Phase.challenge_slug == challenge)
    return [StorageUse.model_validate(row) for row in session.execute(page.of(query))]


def _use_by(name: InstrumentedAttribute[str]) -> Select[str, int, int]:
    size_bytes = func.sum(TeamStorage.size_bytes).label("size_bytes")
    return (
        select(name.label("name"), func.sum(TeamStorage.uploads).label("uploads"), size_bytes)
        .select_from(TeamStorage)
        .join(Phase)
        .where(TeamStorage.uploads > 0)
        .group_by(name)
        .order_by(size_bytes.desc(), name)
    )


def prune(database: Database, caller: Caller, challenge: str, pruning: Pruning) -> Deletion:
    """Say what the request selects and, unless it is a dry run, start the jobs that delete it.

    Of a large selection it judges only the first part. The jobs check each upload for themselves,
    so one that has become an entry meanwhile stays.
    """
    caller.require_organizer(challenge)
    with database.read() as session:
        phases = find_challenge(session, caller, challenge).phases
        if pruning.phase:
            phases = [find_phase(session, caller, PhaseName(challenge, pruning.phase))]
        chosen = {
            "team_id": find_team(session, pruning.team).id if pruning.team else None,
            "statuses": pruning.statuses,
            "arrived_before": utcnow() - timedelta(days=pruning.older_than_days),
        }
        chunks = {
            each: PruneChunk.model_validate({"phase_id": each.id} | chosen) for each in phases
        }
        found, more = list[StoredUpload](), False
        for phase, chunk in chunks.items():
            rows, has_more = _first_part(session, chunk)
            found += _judged(session, phase, rows)
            more |= has_more
    deletion = _deletion(found, pruning.dry_run, more=more)
    if (deletion.count or more) and not pruning.dry_run:
        with database.write() as session:
            enqueue(session, "prune", [each.model_dump(mode="json") for each in chunks.values()])
            details = pruning.model_dump(exclude={"dry_run"})
            details |= {"uploads": deletion.count, "more": more}
            record(session, caller, "uploads.pruned", challenge, **details)
    return deletion


def _first_part(session: Session, chunk: PruneChunk) -> tuple[list[_UploadRow], bool]:
    """The uploads that are listed, and whether more follow. Judging one reads all of its team's."""
    by_team = chunk.uploads().order_by(None).order_by(Submission.team_id, Submission.arrived_at)
    rows = session.execute(by_team.limit(LISTED_UPLOADS + 1)).all()
    team_ids = list(dict.fromkeys(row.team_id for row in rows))[:_LISTED_TEAMS]
    listed = [row for row in rows[:LISTED_UPLOADS] if row.team_id in team_ids]
    return listed, len(listed) < len(rows)


def prune_chunk(session: Session, chunk: PruneChunk) -> None:
    """Delete the next few uploads, and add the job for those that follow."""
    submission_ids = session.scalars(chunk.uploads().limit(AT_A_TIME)).all()
    if submission_ids:
        delete_unprotected(session, chunk.phase_id, submission_ids)
        following = chunk.model_copy(update={"after": submission_ids[-1]})
        enqueue(session, "prune", [following.model_dump(mode="json")])


def erase(session: Session, caller: Caller, challenge: str, erasure: Erasure) -> Deletion:
    """Delete a team's uploads, finished or not, apart from those that a phase has yet to use."""
    caller.require_organizer(challenge)
    team, found = find_team(session, erasure.team), list[StoredUpload]()
    for phase in find_challenge(session, caller, challenge).phases:
        rows = session.execute(_uploads(phase.id, team.id)).all()
        own = list(_judged(session, phase, rows, erasing=True))
        if not erasure.dry_run:
            submission_ids = [each.submission for each in own]
            _, kept = delete_unprotected(session, phase.id, submission_ids, erasing=True)
            own = [u.model_copy(update={"kept_because": kept.get(u.submission)}) for u in own]
            unfinished = select(Upload.id).filter_by(team_id=team.id, phase_id=phase.id)
            for upload_id in session.scalars(unfinished).all():
                discard_upload(session, upload_id)
            # An entry that stays may need its paper in order to be ranked.
            if not kept and (paper := session.get(Paper, (phase.id, team.id))):
                session.delete(paper)
                enqueue(session, "discard", [{"prefix": paper_prefix(phase.id, team.id)}])
        found += own
    deletion = _deletion(found, erasure.dry_run)
    if not erasure.dry_run:
        details = {"team": team.name, "reason": erasure.reason, "uploads": deletion.count}
        record(session, caller, "uploads.erased", challenge, **details, kept=deletion.kept_count)
    return deletion


def _uploads(phase_id: str, team_id: str | None) -> Select[*tuple[Any, ...]]:
    query = (
        select(
            Submission.id.label("submission"),
            Submission.team_id,
            Team.name.label("team"),
            Submission.status,
            Submission.arrived_at,
            Submission.size_bytes,
        )
        .join(Submission.team)
        .where(Submission.phase_id == phase_id, IS_STORED)
        .order_by(Submission.id)
    )
    return query.where(Submission.team_id == team_id) if team_id else query


def _judged(
    session: Session, phase: Phase, rows: Sequence[_UploadRow], *, erasing: bool = False
) -> Iterator[StoredUpload]:
    """The uploads, oldest first, each with the reason why it must stay if there is one."""
    reasons = protected_uploads(session, phase, {row.team_id for row in rows}, erasing=erasing)
    for row in sorted(rows, key=lambda row: row.arrived_at):
        judged = {"phase": phase.slug, "kept_because": reasons.get(row.submission)}
        yield StoredUpload.model_validate(row._asdict() | judged)


def _deletion(found: Sequence[StoredUpload], dry_run: bool, *, more: bool = False) -> Deletion:
    going = [each for each in found if not each.kept_because]
    kept = [each for each in found if each.kept_because]
    return Deletion(
        dry_run=dry_run,
        count=len(going),
        size_bytes=sum(each.size_bytes for each in going),
        kept_count=len(kept),
        more=more,
        uploads=going[:LISTED_UPLOADS],
        kept=kept[:LISTED_UPLOADS],
    )
