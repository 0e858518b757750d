"""Which submission stands for each team.

`choose_entries` is the only place that decides this. The board, the ranking, the final runs of
containers and what a team is told all ask it.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from cachetools import LRUCache, cached
from sqlalchemy import ColumnElement, Select, and_, exists, false, func, select, true
from sqlalchemy.orm import Session

from bratscore.contract.base import decode_cells, encode_cells
from bratscore.contract.leaderboard import Baseline
from bratscore.domain.access.phases import version_of
from bratscore.domain.leaderboard.ladder import climb
from bratscore.domain.leaderboard.order import ValuesLacking, best_result
from bratscore.tables.accounts import Team
from bratscore.tables.challenges import Enrolment, Phase, PhaseVersion
from bratscore.tables.evaluations import Evaluation
from bratscore.tables.leaderboard import LeaderboardRow
from bratscore.tables.papers import Paper
from bratscore.tables.rankings import Ranking
from bratscore.tables.submissions import FinalEntry, Status, Submission
from bratscore.tables.totals import TeamStorage
from scoring_core.findings import Severity

# The submission has a result under some version. An image that only passed its rehearsal has none.
HAD_RESULT = exists().where(
    Evaluation.submission_id == Submission.id,
    Evaluation.status == Status.SCORED,
    ~Evaluation.rehearsal,
)
SCORED = Submission.status == Status.SCORED
FAILED = Submission.status == Status.FAILED
INVALIDATED = (Submission.status == Status.INVALID) & HAD_RESULT  # by a later version
_HAS_RESULT = LeaderboardRow.evaluation_id.is_not(None)  # under the version that is asked about


@dataclass(frozen=True)
class Entry:
    """A submission that stands, or could stand, for its team under one version of a phase.

    The fields from `evaluation_id` on are None or empty if it has no result under that version.
    """

    team: str
    team_id: str
    submission_id: str
    sha256: str
    arrived_at: datetime
    finished_at: datetime | None  # when it first ended; rescoring leaves this alone
    picked: bool
    evaluation_id: str | None
    means: dict[str, Any]  # exact, as `encode_cells` writes them
    cases_scored: int
    cases_missing: int
    missing_policy: str
    shown_means: dict[str, Any]  # what participants get of `means`


@dataclass(frozen=True, order=True)
class Flaws:
    """What was wrong with an upload that was scored all the same. Fewer flaws sort first."""

    cases_missing: int = 0
    warned: bool = False


def choose_entries(
    session: Session,
    phase: Phase,
    version: PhaseVersion,
    among: ColumnElement[bool] = _HAS_RESULT,
    team_ids: Collection[str] | None = None,
) -> list[Entry]:
    """One entry for each team that has a candidate, in the order of the teams' names.

    The candidates are the submissions that meet `among`: by default, those with a result under the
    version. Baselines and the submissions of rejected or disqualified teams are never candidates.
    The phase's key `entry` then decides.

    Under `latest`, the entry is the one that arrived last. Under `picked`, it is the team's pick,
    or else the latest; a test phase takes the latest of those with the fewest flaws. Under `best`,
    it is the first by the phase's ranking rule or, in a guarded phase, by the scores that are
    shown.
    """
    query = _candidates(phase, version, team_ids).where(among)
    if not (phase.is_test or phase.is_guarded or phase.entry == "best"):
        query = _first_of_each_team(query)
    by_team: dict[str, list[Entry]] = defaultdict(list)
    for row in session.execute(query):
        by_team[row.team].append(_entry(row))
    teams = [own for _, own in sorted(by_team.items())]
    if phase.is_test:
        flaws = _flaws(session, phase, team_ids)
        return [_least_flawed(own, flaws) for own in teams]
    if phase.is_guarded:
        teams = [_with_guarded_means(own, version) for own in teams]
    if phase.entry == "best":
        return [_best(session, phase, version, own) for own in teams]
    return [own[0] for own in teams]


def teams_with_candidate(
    phase: Phase, version: PhaseVersion, among: ColumnElement[bool], after: str = ""
) -> Select[str, str]:
    """The `id` and `name_key` of each team for which `choose_entries` gives an entry.

    They come in the order of their keys, from the first one beyond `after`.
    """
    # The teams are sorted first, so that a limit also limits how many are looked into.
    teams = (
        select(Team.id, Team.name_key)
        .join(TeamStorage)
        .where(TeamStorage.phase_id == phase.id, Team.name_key > after)
        .order_by(Team.name_key)
        .subquery()
    )
    own = _candidates(phase, version, None).where(among, Submission.team_id == teams.c.id)
    # Unlike EXISTS, this cannot be planned as a join, which would read all submissions.
    first = own.with_only_columns(Submission.id).order_by(None).limit(1).correlate(teams)
    return select(teams).where(first.scalar_subquery().is_not(None)).order_by(teams.c.name_key)


def counting_entries(
    session: Session, phase: Phase, version: PhaseVersion
) -> tuple[list[Entry], list[str]]:
    """The entries that are ranked, and the teams whose entry waits for the paper that is required.

    Such an entry still stands for its team: it is kept, run and rescored like the others.
    """
    entries = choose_entries(session, phase, version)
    if not phase.rules.requires_paper:
        return entries, []
    authors = set(session.scalars(select(Paper.team_id).where(Paper.phase_id == phase.id)))
    # A team that was ranked had a paper then, and erasing its files must not cost it its place.
    if ranking := published_ranking(session, phase):
        ranked = {each["submission_id"] for each in ranking.entries}
        authors |= {entry.team_id for entry in entries if entry.submission_id in ranked}
    waiting = [entry.team for entry in entries if entry.team_id not in authors]
    return [entry for entry in entries if entry.team_id in authors], waiting


def shown_baselines(session: Session, phase: Phase, version: PhaseVersion) -> list[Baseline]:
    """The baselines that have a result under the version, oldest first.

    In a guarded phase their scores are rounded as a team's first result would be.
    """
    query = _submissions(phase, version, [phase.baselines_team_id])
    rows = session.execute(query.where(_HAS_RESULT, Submission.status != Status.CANCELLED)).all()
    entries = [_entry(row) for row in reversed(rows)]
    if phase.is_guarded:
        entries = [_with_guarded_means([each], version)[0] for each in entries]
    return [
        Baseline(
            name=session.get_one(Submission, each.submission_id).title,
            values=each.shown_means,
            cases_scored=each.cases_scored,
            submission_id=each.submission_id,
        )
        for each in entries
    ]


def guarded_means(
    session: Session, phase: Phase, version: PhaseVersion, team_id: str
) -> dict[str | None, dict[str, Any]]:
    """By evaluation id, the Ladder's scores for each of a team's results under the version."""
    query = _submissions(phase, version, [team_id]).where(_HAS_RESULT)
    own = _with_guarded_means([_entry(row) for row in session.execute(query)], version)
    return {each.evaluation_id: each.shown_means for each in own}


def shown_means_of(session: Session, evaluation: Evaluation) -> dict[str, Any]:
    """The Ladder's scores for a result, which its team's earlier results decide as well."""
    submission, version = evaluation.submission, evaluation.version
    return guarded_means(session, submission.phase, version, submission.team_id)[evaluation.id]


def entries_without_result(
    session: Session, phase: Phase, version: PhaseVersion, among: ColumnElement[bool]
) -> Sequence[Entry]:
    """The entries among `among` that have no result under the version.

    On that version's board, their teams would be missing or would stand with another submission.
    """
    # Any unscored submission might be its team's best, so scored ones need no ranking here.
    if phase.entry == "best":
        among &= ~_HAS_RESULT
    entries = choose_entries(session, phase, version, among)
    return [entry for entry in entries if entry.evaluation_id is None]


def _last_published(phase: Phase) -> Select[Ranking]:
    query = select(Ranking).where(Ranking.phase_id == phase.id, Ranking.published_at.is_not(None))
    return query.order_by(Ranking.published_at.desc()).limit(1)


def published_ranking(session: Session, phase: Phase) -> Ranking | None:
    """The ranking that was published last, if any was."""
    return None if phase.published_version is None else session.scalar(_last_published(phase))


def published_results(session: Session, phase: Phase) -> Mapping[str, str]:
    """By submission id, the id of each evaluation in the published ranking. Empty without one."""
    if phase.published_version is None:
        return {}
    ranking_id = session.scalar(_last_published(phase).with_only_columns(Ranking.id))
    return ranked_results(session, ranking_id) if ranking_id else {}


# A published ranking never changes, and reading all its entries for each poll would be slow.
@cached(LRUCache(maxsize=64), key=lambda session, ranking_id: ranking_id, lock=threading.Lock())
def ranked_results(session: Session, ranking_id: str) -> Mapping[str, str]:
    """By submission id, the id of each evaluation in a ranking that is published."""
    entries = session.get_one(Ranking, ranking_id).entries
    return {entry["submission_id"]: entry["evaluation_id"] for entry in entries}


def standing_ids(session: Session, phase: Phase, team_ids: Collection[str]) -> dict[str, str]:
    """By team id, the submission that the team is told stands for it. It reveals no score."""
    if phase.is_test and (ranked := published_results(session, phase)):
        theirs = select(Submission.team_id, Submission.id).where(_in_phase(phase, team_ids))
        return {team_id: each for team_id, each in session.execute(theirs) if each in ranked}
    version = version_of(session, phase, phase.live_version)
    among = SCORED if phase.is_test else _HAS_RESULT  # an image has no result before its final run
    entries = choose_entries(session, phase, version, among, team_ids)
    return {entry.team_id: entry.submission_id for entry in entries}


def _in_phase(phase: Phase, team_ids: Collection[str] | None) -> ColumnElement[bool]:
    in_phase = Submission.phase_id == phase.id
    return in_phase if team_ids is None else in_phase & Submission.team_id.in_(team_ids)


def of_barred_team(phase: Phase) -> ColumnElement[bool]:
    """An SQL condition: the submission's team is rejected or disqualified in this challenge."""
    barred = select(Enrolment.team_id).where(
        Enrolment.challenge_slug == phase.challenge_slug,
        Enrolment.status.in_(("rejected", "disqualified")),
    )
    return Submission.team_id.in_(barred)


def _candidates(
    phase: Phase, version: PhaseVersion, team_ids: Collection[str] | None
) -> Select[*tuple[Any, ...]]:
    # A deleted upload can get no further result, so nothing may wait for one.
    usable = Submission.upload_deleted_at.is_(None) | _HAS_RESULT
    competes = ~of_barred_team(phase) & (Submission.team_id != phase.baselines_team_id)
    return _submissions(phase, version, team_ids).where(competes, usable)


def _submissions(
    phase: Phase, version: PhaseVersion, team_ids: Collection[str] | None
) -> Select[*tuple[Any, ...]]:
    """Each team's pick comes first, and then its other submissions from the latest back."""
    may_pick = true() if phase.entry == "picked" else false()
    picked = exists().where(FinalEntry.submission_id == Submission.id, may_pick)
    preference = func.row_number().over(
        partition_by=Submission.team_id,
        order_by=(picked.desc(), Submission.arrived_at.desc(), Submission.id),
    )
    its_result = and_(
        LeaderboardRow.submission_id == Submission.id, LeaderboardRow.version_id == version.id
    )
    return (
        select(
            Team.name.label("team"),
            Submission.team_id,
            Submission.id.label("submission_id"),
            Submission.sha256,
            Submission.arrived_at,
            Submission.finished_at,
            picked.label("picked"),
            LeaderboardRow.evaluation_id,
            LeaderboardRow.means,
            LeaderboardRow.cases_scored,
            LeaderboardRow.cases_missing,
            LeaderboardRow.missing_policy,
            preference.label("preference"),
        )
        .select_from(Submission)
        .join(Submission.team)
        .outerjoin(LeaderboardRow, its_result)
        .where(_in_phase(phase, team_ids))
        .order_by("preference")
    )


def _first_of_each_team(candidates: Select[*tuple[Any, ...]]) -> Select[Any]:
    """Where the order alone decides, the database need not send a team's other submissions."""
    numbered = candidates.order_by(None).subquery()
    return select(numbered).where(numbered.c.preference == 1)


def _entry(row: Any) -> Entry:
    columns = {name: value for name, value in row._mapping.items() if name != "preference"}
    means = row.means or {}
    columns.update(means=means, shown_means=means)
    return Entry(**columns)


def _in_order_of_scoring(own: Sequence[Entry]) -> list[Entry]:
    """The order in which the team saw its results, so that none changes what an earlier showed."""
    results = [each for each in own if each.evaluation_id]
    return sorted(results, key=lambda each: (each.finished_at, each.submission_id))


def _with_guarded_means(own: Sequence[Entry], version: PhaseVersion) -> list[Entry]:
    """One team's submissions in the same order, with the Ladder's scores as those shown."""
    results = _in_order_of_scoring(own)
    case_count = max((each.cases_scored + each.cases_missing for each in results), default=0)
    steps = climb([decode_cells(each.means) for each in results], version.ranked, case_count)
    shown = {each.submission_id: step for each, step in zip(results, steps, strict=True)}
    return [
        replace(each, shown_means=encode_cells(shown.get(each.submission_id, {}))) for each in own
    ]


def _best(session: Session, phase: Phase, version: PhaseVersion, own: Sequence[Entry]) -> Entry:
    """The best of one team's submissions, and of equals the one that was scored first."""
    # One without a result might be the best, so it is the entry until it is scored or given up.
    if unscored := [each for each in own if each.evaluation_id is None]:
        return unscored[0]
    results = _in_order_of_scoring(own)
    if phase.is_guarded:  # shown scores never get worse, so the last are the best under any rule
        return next(each for each in results if each.shown_means == results[-1].shown_means)
    try:
        return results[best_result(session, version, [str(each.evaluation_id) for each in results])]
    except ValuesLacking:  # only until the first board or preview, which complete them
        return own[0]


def _least_flawed(own: Sequence[Entry], flaws: dict[str, Flaws]) -> Entry:
    """The team's pick, or else the latest of its uploads with the fewest flaws."""
    return min(own, key=lambda each: (not each.picked, flaws.get(each.submission_id, Flaws())))


def _flaws(session: Session, phase: Phase, team_ids: Collection[str] | None) -> dict[str, Flaws]:
    """By submission id, the flaws that its team was told of when it was first scored.

    Later scorings do not count, so that neither a correction after the deadline nor an image's
    run on the hidden cases changes which entry stands.
    """
    newest_first = (
        select(Evaluation.submission_id, Evaluation.findings, LeaderboardRow.cases_missing)
        .join(Evaluation.submission)
        .outerjoin(LeaderboardRow, LeaderboardRow.evaluation_id == Evaluation.id)
        .where(_in_phase(phase, team_ids), Evaluation.status == Status.SCORED)
        .order_by(Evaluation.created_at.desc())
    )
    return {
        submission_id: Flaws(
            cases_missing or 0, any(each["severity"] == Severity.WARNING for each in findings)
        )
        for submission_id, findings, cases_missing in session.execute(newest_first)
    }
