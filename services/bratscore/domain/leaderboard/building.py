"""Works out a whole board: one row a team, all under one version of the phase."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bratscore.contract.base import decode_cells
from bratscore.contract.leaderboard import Board, BoardRow
from bratscore.domain.access.phases import version_of
from bratscore.domain.leaderboard.entries import (
    INVALIDATED,
    counting_entries,
    entries_without_result,
    published_ranking,
    shown_baselines,
)
from bratscore.domain.leaderboard.order import (
    complete_values,
    place_results,
    ranked_columns,
    rule_for,
    rule_of,
)
from bratscore.platform.database.engine import among
from bratscore.platform.runtime import Runtime
from bratscore.tables.challenges import Phase, PhaseVersion
from bratscore.tables.leaderboard import LeaderboardRow
from bratscore.tables.rankings import Ranking
from bratscore.tables.submissions import Submission
from scoring_core.ranking.standings import Standing, place_by_values


def live_board(runtime: Runtime, phase_id: str) -> tuple[Board, PhaseVersion]:
    """The board of the entries that stand now, and its version. Call it outside any session."""
    complete_values(runtime, phase_id)
    with runtime.database.read_slowly() as session:
        phase = session.get_one(Phase, phase_id)
        version = version_of(session, phase, phase.live_version)
        ranking = published_ranking(session, phase)
        counting, without_paper = counting_entries(session, phase, version)
        baselines = shown_baselines(session, phase, version)
        invalid = entries_without_result(session, phase, version, INVALIDATED)
    entries, finals = {entry.team: entry for entry in counting}, _by_evaluation(ranking)
    method = str(rule_for(version, len(entries)).method)
    if ranking and finals.keys() == {entry.evaluation_id for entry in entries.values()}:
        standings, method = _published_standings(ranking), ranking.options["method"]
    elif phase.is_guarded:  # an order by the exact scores would give away what the shown ones hide
        shown = {team: decode_cells(entry.shown_means) for team, entry in entries.items()}
        standings = place_by_values(shown, ranked_columns(version), rule_of(version))
    else:
        results = {team: str(entry.evaluation_id) for team, entry in entries.items()}
        standings = place_results(runtime, version, results)
    rows = [
        _row(each, entries[each.team], entries[each.team].shown_means, finals) for each in standings
    ]
    dropped = sorted({entry.team for entry in invalid} - entries.keys())
    beside = {"baselines": baselines, "without_paper": without_paper, "dropped": dropped}
    return _board(phase, version, ranking, method, rows, beside), version


def published_board(session: Session, ranking: Ranking) -> Board:
    """The board of a published ranking's entries, with its very ranks and scores."""
    finals = _by_evaluation(ranking)
    kept = LeaderboardRow.__table__.c
    query = (
        select(*(each for each in kept if each is not kept.ranked_values), Submission.arrived_at)
        .select_from(LeaderboardRow)
        .join(LeaderboardRow.submission)
        .where(among(session, LeaderboardRow.evaluation_id, list(finals)))
    )
    results = {finals[row.evaluation_id]["team"]: row for row in session.execute(query)}
    rows = [
        _row(each, results[each.team], results[each.team].means, finals)
        for each in _published_standings(ranking)
    ]
    beside = {"baselines": ranking.baselines, "without_paper": [], "dropped": []}
    return _board(ranking.phase, ranking.version, ranking, ranking.options["method"], rows, beside)


def _by_evaluation(ranking: Ranking | None) -> dict[str, Any]:
    return {entry["evaluation_id"]: entry for entry in ranking.entries} if ranking else {}


def _published_standings(ranking: Ranking) -> list[Standing]:
    return [Standing(each["team"], each["rank"], float(each["score"])) for each in ranking.entries]


def _row(
    standing: Standing, result: Any, values: Mapping[str, Any], finals: Mapping[str, Any]
) -> BoardRow:
    final = finals.get(result.evaluation_id, {})
    return BoardRow(
        rank=int(standing.rank) if standing.rank % 1 == 0 else standing.rank,
        team=standing.team,
        score=standing.score,
        values=values,
        cases_scored=result.cases_scored,
        cases_missing=result.cases_missing,
        missing_policy=result.missing_policy,
        submission_id=result.submission_id,
        arrived_at=result.arrived_at,
        final_rank=final.get("rank"),
        tier=final.get("tier"),
    )


def _board(
    phase: Phase,
    version: PhaseVersion,
    ranking: Ranking | None,
    method: str,
    rows: Sequence[BoardRow],
    beside: Mapping[str, Any],
) -> Board:
    return Board(
        challenge=phase.challenge_slug,
        phase=phase.slug,
        scheme=version.scheme_name,
        version=version.number,
        method=method,
        rescoring=False,
        ranking_id=ranking.id if ranking else None,
        columns=version.ranked,
        teams=len(rows),
        rows=rows,
        **beside,
    )
