"""Which uploads must not be deleted, and why. Every way of deleting asks here."""

from collections.abc import Collection

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from bratscore.domain.access.phases import phase_state, version_of
from bratscore.domain.leaderboard.entries import (
    FAILED,
    HAD_RESULT,
    INVALIDATED,
    SCORED,
    choose_entries,
    of_barred_team,
    ranked_results,
)
from bratscore.platform.database.columns import utcnow
from bratscore.tables.challenges import Phase
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.rankings import Ranking
from bratscore.tables.submissions import UNFINISHED, FinalEntry, Status, Submission


def protected_uploads(
    session: Session, phase: Phase, team_ids: Collection[str], *, erasing: bool = False
) -> dict[str, str]:
    """By submission id, why an upload of these teams must stay, as a clause.

    `erasing` protects only what the phase still has to score. A finished phase's board and
    rankings are made from the stored results, which are never deleted.
    """
    own = select(Submission.id).where(
        Submission.phase_id == phase.id, Submission.team_id.in_(team_ids)
    )
    reasons: dict[str, str] = {}

    def protect(submission_ids: Collection[str], reason: str) -> None:
        reasons.update(dict.fromkeys(submission_ids, reason))

    barred = of_barred_team(phase)
    if not erasing:
        scored = own.where(barred, SCORED | HAD_RESULT)
        protect(session.scalars(scored).all(), "its team is out, and could be taken back")
        baselines = own.where(Submission.team_id == phase.id, SCORED)
        protect(session.scalars(baselines).all(), "it is one of the phase's baselines")
        protect(_published_entries(session, phase, own), "a published ranking rests on it")
    if not (erasing and _is_finished(phase)):
        if phase.is_guarded:
            steps = own.where(~barred, HAD_RESULT, Submission.status != Status.CANCELLED)
            protect(session.scalars(steps).all(), "the board's guarded scores rest on it")
        protect(_entries(session, phase, team_ids), "it is its team's entry")
        picks = own.join(FinalEntry, FinalEntry.submission_id == Submission.id)
        picks = picks.where(~barred, Submission.status != Status.CANCELLED)
        protect(session.scalars(picks).all(), "its team picked it as the final entry")
    under_way = own.join(Evaluation, Evaluation.submission_id == Submission.id)
    under_way = under_way.where(Evaluation.status.in_(UNFINISHED))
    protect(session.scalars(under_way).all(), "it is being scored")
    return reasons


def _is_finished(phase: Phase) -> bool:
    awaits_ranking = phase.is_test and phase.published_version != phase.latest_version
    is_rescoring = phase.live_version != phase.latest_version
    return phase_state(phase, utcnow()) == "closed" and not (awaits_ranking or is_rescoring)


def _entries(session: Session, phase: Phase, team_ids: Collection[str]) -> set[str]:
    """Those on the board, and those that a rescoring, a retry or a correction would put there."""
    entries = []
    for number in {phase.live_version, phase.latest_version}:
        version = version_of(session, phase, number)
        entries += choose_entries(session, phase, version, team_ids=team_ids)
    latest = version_of(session, phase, phase.latest_version)
    awaited = SCORED | INVALIDATED | FAILED if phase.is_test else SCORED | INVALIDATED
    for among in (SCORED, awaited):
        entries += choose_entries(session, phase, latest, among, team_ids)
    return {entry.submission_id for entry in entries}


def _published_entries(session: Session, phase: Phase, own: Select[str]) -> set[str]:
    published = select(Ranking.id).where(
        Ranking.phase_id == phase.id, Ranking.published_at.is_not(None)
    )
    rankings = [ranked_results(session, each) for each in session.scalars(published).all()]
    return {each for each in session.scalars(own) if any(each in ranked for ranked in rankings)}
