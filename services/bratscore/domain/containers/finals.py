"""Runs each team's final entry on the hidden cases, and says how far that has come."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session, joinedload

from bratscore.contract.challenge_file import FULL
from bratscore.contract.containers import EntryState, FinalsRequest, FinalsView, FinalView
from bratscore.contract.problems import Conflict
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import PhaseName, lock_phase, organized_phase, version_of
from bratscore.domain.accounts.teams import find_team
from bratscore.domain.audit.log import record
from bratscore.domain.containers.views import rules_of
from bratscore.domain.jobs.leases import enqueue, live_slots, lock_submission
from bratscore.domain.leaderboard.changes import change_count
from bratscore.domain.leaderboard.entries import choose_entries, teams_with_candidate
from bratscore.domain.submissions.evaluations import begin_evaluation
from bratscore.domain.submissions.runs import RUNNER_QUEUE, supersede, variants_to_run_of
from bratscore.domain.versions.rescoring import is_queueing, is_scoring
from bratscore.domain.versions.revisions import CONTENT, add_version
from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.engine import among
from bratscore.platform.database.paging import WHOLE_LIST, Page
from bratscore.tables.accounts import Team
from bratscore.tables.challenges import Phase, PhaseVersion
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.jobs import Job
from bratscore.tables.leaderboard import LeaderboardRow
from bratscore.tables.submissions import UNFINISHED, Status, Submission

TEAMS_AT_A_TIME = 25  # whose runs one request or one job queues
# An image counts from its upload on, as if every rehearsal that is under way will pass.
_USABLE = Submission.status.in_((*UNFINISHED, Status.SCORED))
_DUE = ("waiting", "failed")
# By phase, the `change_count` at which every entry was found to be scored.
_all_scored_at: dict[str, int] = {}


class FinalsChunk(BaseModel):
    """The payload of a `finals` job: how far the queueing of a phase's runs has come."""

    phase_id: str
    started_by: str
    reason: str
    after: str = ""  # the `name_key` of the last team that was dealt with


def _describe(
    version: PhaseVersion, last: Evaluation, job: Job | None, to_run: list[str], queueing: bool
) -> FinalView:
    entry = last.submission
    state: EntryState
    if last.rehearsal:
        state = "rehearsing" if entry.status in UNFINISHED else "waiting"
    elif job is not None and job.queue == RUNNER_QUEUE:
        state = "running" if job.lease_token else "queued"
    elif last.status in UNFINISHED:
        state = "scoring"
    elif queueing and last.version_id != version.id and not to_run:
        state = "scoring"  # the rescoring will reach its stored output
    elif last.status == Status.FAILED:
        state = "failed"
    else:
        state = "waiting" if to_run or last.version_id != version.id else "scored"
    return FinalView(
        team=entry.team.name,
        submission_id=entry.id,
        image_id=entry.image_id,
        state=state,
        runs_done=1 + len(version.variants) - len(to_run),
        runs_total=1 + len(version.variants),
        cases_missing=last.results[FULL]["cases_missing"] if state == "scored" else None,
        error=job.error if job else last.error,
    )


def _teams(session: Session, phase: Phase, after: str = "") -> Select[str, str]:
    version = version_of(session, phase, phase.latest_version)
    return teams_with_candidate(phase, version, _USABLE, after)


def _progress(
    session: Session, phase: Phase, team_ids: Sequence[str] | None = None
) -> dict[str, FinalView]:
    """By team id, the entries of these teams or of all."""
    version = version_of(session, phase, phase.latest_version)
    queueing = is_queueing(session, phase)
    chosen = choose_entries(session, phase, version, _USABLE, team_ids)
    ids = [entry.submission_id for entry in chosen]
    evaluations = select(Evaluation).where(among(session, Evaluation.submission_id, ids))
    oldest_first = evaluations.options(joinedload(Evaluation.submission)).order_by(
        Evaluation.created_at
    )
    last = {each.submission_id: each for each in session.scalars(oldest_first)}
    their_jobs = select(Job).where(among(session, Job.submission_id, ids))
    jobs = {job.evaluation_id: job for job in session.scalars(their_jobs)}
    to_run = variants_to_run_of(session, phase, version, ids)
    return {
        entry.team_id: _describe(
            version, last[each], jobs.get(last[each].id), to_run[each], queueing
        )
        for entry, each in zip(chosen, ids, strict=True)
    }


def describe_finals(
    session: Session, caller: Caller, name: PhaseName, page: Page = WHOLE_LIST
) -> FinalsView:
    """How far each team's entry has come on the hidden cases. For organizers only.

    `ready` speaks of all entries, also of those beyond the page.
    """
    phase = organized_phase(session, caller, name)
    rules_of(phase)
    team_ids = session.scalars(page.of(_teams(session, phase))).all()
    found = _progress(session, phase, None if page.limit is None else team_ids)
    entries = {each: found[each] for each in team_ids if each in found}
    for team_id in _awaiting_a_job(session, phase, entries):
        entries[team_id] = entries[team_id].model_copy(update={"state": "queued"})
    may_be_ready = all(entry.state == "scored" for entry in entries.values())
    return FinalsView(
        ready=may_be_ready and not is_scoring(session, phase) and _are_all_scored(session, phase),
        runners_alive=live_slots(session, RUNNER_QUEUE),
        entries=list(entries.values()),
    )


def _awaiting_a_job(session: Session, phase: Phase, entries: dict[str, FinalView]) -> Sequence[str]:
    """The ids of those teams whose runs are due, and which a `finals` job has yet to reach."""
    own = (Job.kind == "finals", Job.payload["phase_id"].as_string() == phase.id)
    reached = session.scalar(select(func.min(Job.payload["after"].as_string())).where(*own))
    if reached is None:
        return []
    due = [team_id for team_id, entry in entries.items() if entry.state in _DUE]
    beyond = select(Team.id).where(among(session, Team.id, due), Team.name_key > reached)
    return session.scalars(beyond).all()


def _are_all_scored(session: Session, phase: Phase) -> bool:
    """It reads every entry, so a process remembers a yes until the phase changes."""
    changes = change_count(session, phase)
    if changes is not None and _all_scored_at.get(phase.id) == changes:
        return True
    all_scored = {entry.state for entry in _progress(session, phase).values()} == {"scored"}
    if all_scored and changes is not None:
        _all_scored_at[phase.id] = changes
    return all_scored


def require_finals_run(session: Session, phase: Phase) -> None:
    """Refuse until every team's final image has been run and scored.

    Otherwise a ranking would leave a team out, or fall back on one of its earlier entries.
    """
    if phase.rules.containers is None:
        return
    entries = _progress(session, phase).values()
    if teams := [entry.team for entry in entries if entry.state != "scored"]:
        raise Conflict(
            "finals-not-run",
            f"The final entries of these teams have not been run and scored: {', '.join(teams)}."
            f" Use `bratscore admin run-finals {phase.challenge_slug}/{phase.slug}`.",
        )


def start_finals(session: Session, caller: Caller, name: PhaseName, request: FinalsRequest) -> None:
    """Queue the hidden runs of the entries that wait or have failed. It is safe to repeat.

    Jobs do so for the teams beyond the first few.
    """
    phase = lock_phase(session, organized_phase(session, caller, name).id)
    rules_of(phase)
    if closes := _open_until(phase):
        detail = f"Teams may submit until {closes.isoformat()}."
        raise Conflict("phase-open", detail, retry_at=closes)
    again = {team.id: team.name for team in (find_team(session, each) for each in request.again)}
    theirs = _progress(session, phase, list(again)).values() if again else ()
    if absent := {*again.values()} - {each.team for each in theirs if each.state != "rehearsing"}:
        detail = f"No entry has passed its rehearsal for {', '.join(sorted(absent))}."
        raise Conflict("no-final-entry", detail)
    chunk = FinalsChunk(phase_id=phase.id, started_by=caller.name, reason=request.reason)
    _start(session, caller, phase, chunk, again)


def start_chunk(session: Session, chunk: FinalsChunk) -> None:
    """Go on with what `start_finals` began, unless the phase has been opened again."""
    phase = lock_phase(session, chunk.phase_id)
    if not _open_until(phase):
        _start(session, Caller(name=chunk.started_by), phase, chunk, {})


def _open_until(phase: Phase) -> datetime | None:
    """While teams can submit, a hidden run could signal to them by how long it holds the runner."""
    closes = phase.rules.closes
    return closes if closes and utcnow() <= closes else None


def _start(
    session: Session, caller: Caller, phase: Phase, chunk: FinalsChunk, again: dict[str, str]
) -> None:
    """`again` holds, by id, the names of the teams whose entries are run anew."""
    teams = session.execute(_teams(session, phase, chunk.after).limit(TEAMS_AT_A_TIME)).all()
    entries = _progress(session, phase, [*(team.id for team in teams), *again])
    due = [entry for team_id, entry in entries.items() if entry.state in _DUE or team_id in again]
    submissions = [lock_submission(session, entry.submission_id) for entry in due]
    version = _version_without(session, caller, phase, submissions, chunk.reason)
    for submission in submissions:
        if submission.team_id in again:
            supersede(session, submission.id, hidden=True)
        begin_evaluation(session, submission, version, may_run=True)
    if due:
        named = {"teams": [entry.team for entry in due], "again": list(again.values())}
        details = {"phase": phase.slug, **named, "reason": chunk.reason}
        record(session, caller, "finals.started", phase.challenge_slug, **details)
    if len(teams) == TEAMS_AT_A_TIME:
        following = chunk.model_dump() | {"after": teams[-1].name_key}
        enqueue(session, "finals", [following], at_once=True)


def _version_without(
    session: Session, caller: Caller, phase: Phase, submissions: list[Submission], reason: str
) -> PhaseVersion:
    """A version under which none of these submissions has a result yet.

    A result is never replaced, so a new version is made if the latest has one.
    """
    latest = version_of(session, phase, phase.latest_version)
    scored = exists().where(
        LeaderboardRow.version_id == latest.id,
        LeaderboardRow.submission_id.in_([submission.id for submission in submissions]),
    )
    if session.scalar(select(scored)):
        content = {key: getattr(latest, key) for key in CONTENT}
        add_version(session, caller, phase, content, latest.excluded, reason or "Entries run anew.")
    return version_of(session, phase, phase.latest_version)
