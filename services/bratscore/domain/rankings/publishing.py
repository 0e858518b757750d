"""Publishes a ranking exactly as it was previewed."""

from sqlalchemy.orm import Session

from bratscore.contract.problems import Conflict
from bratscore.contract.rankings import Publication, RankingView
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import lock_phase, version_of
from bratscore.domain.audit.log import record
from bratscore.domain.leaderboard.changes import change_count
from bratscore.domain.leaderboard.entries import shown_baselines
from bratscore.domain.rankings.access import find_ranking, ranking_view, require_ready
from bratscore.domain.rankings.entries import require_nothing_unscored, settled_entries
from bratscore.platform.database.columns import utcnow
from bratscore.tables.challenges import Phase
from bratscore.tables.rankings import Ranking


def publish(
    session: Session, caller: Caller, ranking_id: str, decision: Publication
) -> RankingView:
    """Publish a preview, if its entries are still the current ones.

    It is safe to repeat. In a test phase this unseals the ranked results, and closes the phase for
    good.
    """
    ranking = find_ranking(session, caller, ranking_id)
    caller.require_organizer(ranking.phase.challenge_slug)
    if ranking.published_at:
        return ranking_view(caller, ranking)
    # Uploads wait for the lock, so the slow part of the check comes before it.
    checked_at = _require_publishable(session, ranking, ranking.phase, ranking.change_count)
    phase = lock_phase(session, ranking.phase_id)
    session.refresh(ranking, ["published_at"])
    if ranking.published_at:
        return ranking_view(caller, ranking)
    _require_publishable(session, ranking, phase, checked_at)
    _require_rule(ranking)
    if ranking.identical:
        _decide_on_identical(session, caller, ranking, decision)
    version = version_of(session, phase, phase.latest_version)
    baselines = shown_baselines(session, phase, version)
    ranking.baselines = [each.model_dump(mode="json") for each in baselines]
    ranking.published_at = utcnow()
    phase.published_version = version.number
    record(session, caller, "ranking.published", phase.challenge_slug, ranking=ranking.id)
    return ranking_view(caller, ranking)


def _require_publishable(
    session: Session, ranking: Ranking, phase: Phase, checked_at: int | None
) -> int | None:
    """Returns the phase's `change_count`, at which the ranking's entries are the current ones.

    They are known to have been so at `checked_at`, and are chosen again only after a change.
    """
    require_ready(ranking)
    _require_closed(phase)
    changes = change_count(session, phase)
    if changes is not None and changes == checked_at:
        require_nothing_unscored(session, phase)
        return changes
    current = {entry.evaluation_id for entry in settled_entries(session, phase)}
    if current != {entry["evaluation_id"] for entry in ranking.entries}:
        raise Conflict("preview-outdated", "The entries have changed since. Make a new preview.")
    return changes


def _require_closed(phase: Phase) -> None:
    # A ranking holds exact scores, which these phases hide for as long as a team can answer them.
    hides_scores = phase.is_test or phase.is_guarded
    closed_by_publishing = phase.is_test and phase.published_version is not None
    if hides_scores and phase.rules.closes is None and not closed_by_publishing:
        kind = "test" if phase.is_test else "guarded"
        detail = f"The {kind} phase has no deadline, so teams may still submit."
        detail += " Apply `closes` first."
        raise Conflict("no-deadline", detail)
    if hides_scores and phase.rules.closes and utcnow() <= phase.rules.closes:
        detail = f"Teams may submit until {phase.rules.closes.isoformat()}."
        raise Conflict("phase-open", detail, retry_at=phase.rules.closes)


def _require_rule(ranking: Ranking) -> None:
    if ranking.follows_rule is None:
        detail = "This preview is from a release that looked for no copies. Make a new one."
        raise Conflict("preview-outdated", detail)
    if not ranking.follows_rule:
        raise Conflict(
            "other-rule",
            "This preview's options give other ranks than the phase's rule, which the board"
            " follows. Make a preview without them, or change `ranking` in the challenge file.",
        )


def _decide_on_identical(
    session: Session, caller: Caller, ranking: Ranking, decision: Publication
) -> None:
    if decision.keep_identical is None:
        groups = "; ".join(", ".join(group) for group in ranking.identical or ())
        raise Conflict(
            "identical-entries",
            f"These teams' entries have identical predictions: {groups}. Disqualify the team that"
            " copied, and make a new preview. To keep them all, give the reason as"
            " `keep_identical` (`--keep-identical` on the command line).",
        )
    ranking.identical_kept = decision.keep_identical
    details = {"ranking": ranking.id, "teams": ranking.identical, "reason": ranking.identical_kept}
    record(session, caller, "ranking.identical-kept", ranking.phase.challenge_slug, **details)
