"""Ranks a phase's entries, and stores the report and the export. A request or a job calls it."""

import shlex
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bratscore.contract.base import encode_cells
from bratscore.contract.rankings import RankedEntry
from bratscore.domain.challenges.loaded_version import load_version
from bratscore.domain.leaderboard.entries import Entry, counting_entries
from bratscore.domain.leaderboard.order import ranked_columns, ranked_values, rule_for, rule_of
from bratscore.domain.leaderboard.result_tables import read_ranking_csv
from bratscore.domain.rankings.access import EXPORT_NAME, file_key
from bratscore.domain.rankings.exports import snapshot_json
from bratscore.platform.runtime import Runtime
from bratscore.tables.challenges import Phase, PhaseVersion
from bratscore.tables.rankings import Ranking
from scoring_core.ranking.cases import CaseTask
from scoring_core.ranking.entries import task_of
from scoring_core.ranking.options import RankingOptions
from scoring_core.ranking.progress import Progress, unreported
from scoring_core.ranking.standings import place_teams
from scoring_core.ranking.task import Task


@dataclass(frozen=True)
class Preview:
    """What a ranking's row gets once its files are stored."""

    entries: list[dict[str, Any]]  # RankedEntry, best first
    files: list[str]
    identical: list[list[str]]  # groups of teams
    without_paper: list[str]
    follows_rule: bool  # whether every team has the rank that the phase's own rule gives it


def compute_preview(runtime: Runtime, ranking: Ranking, progress: Progress = unreported) -> Preview:
    """Rank the phase's entries, and store the report's files and the export.

    Raises `Refused` if the entries cannot be ranked. Call it outside any session.
    """
    # These load SciPy and matplotlib, which the API does not otherwise wait for at start-up.
    from scoring_core.ranking.copies import fingerprint, identical_groups
    from scoring_core.ranking.run import export_arguments, rank_tasks, table_paths

    with runtime.database.read_slowly() as session:
        phase = session.get_one(Phase, ranking.phase_id)
        version = session.get_one(PhaseVersion, ranking.version_id)
        counting, without_paper = counting_entries(session, phase, version)
    entries = {entry.team: entry for entry in counting}
    loaded_version = load_version(runtime, version.id)
    scheme, ranked, columns = loaded_version.scheme, loaded_version.ranked, ranked_columns(version)
    options = RankingOptions.model_validate(ranking.options)
    title = f"{phase.challenge.title}: {phase.rules.title or phase.slug}"

    with runtime.scratch() as folder:
        bundle = zipfile.ZipFile(folder / EXPORT_NAME, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        with bundle:
            values, fingerprints = {}, {}
            for number, (team, path) in enumerate(table_paths(entries).items()):
                progress("reading the results", number / len(entries))
                table = read_ranking_csv(runtime.store, str(entries[team].evaluation_id), scheme)
                bundle.writestr(path, table)
                values[team] = ranked_values(loaded_version, table)
                fingerprints[team] = fingerprint(table, values[team], columns)
            identical = identical_groups(fingerprints)
            task = task_of(values, scheme, ranked)
            report = rank_tasks([task], options, title, progress)
            preview = Preview(
                entries=[_entry(each, entries[each.team]) for each in report.standings],
                files=sorted(report.files),
                identical=identical,
                without_paper=without_paper,
                follows_rule=_follows_rule(task, version, report.standings),
            )
            export = export_arguments(list(entries), scheme, ranked, options, title)
            command = shlex.join(["bratscore", "rank", *export.arguments, "--out", "reproduced"])
            _add(bundle, export.files)
            _add(bundle, {f"published/{name}": each for name, each in report.files.items()})
            snapshot = snapshot_json(ranking, preview.entries, version, loaded_version)
            _add(bundle, {"reproduce.sh": f"{command}\n".encode(), "snapshot.json": snapshot})
        progress("storing the report", 0)
        for name, content in report.files.items():
            runtime.store.put(file_key(ranking.id, name), content)
        runtime.store.put(file_key(ranking.id, EXPORT_NAME), folder / EXPORT_NAME)
    return preview


def record_preview(ranking: Ranking, preview: Preview) -> None:
    """Make the ranking ready."""
    ranking.entries, ranking.files = preview.entries, preview.files
    ranking.identical, ranking.follows_rule = preview.identical, preview.follows_rule
    ranking.without_paper, ranking.progress = preview.without_paper, None


def _follows_rule(task: Task, version: PhaseVersion, standings: Sequence[Any]) -> bool:
    rule = rule_for(version, len(task.teams))
    if rule != rule_of(version) and isinstance(task, CaseTask):  # the rule itself gives no ranks
        return False
    by_rule = {each.team: each.rank for each in place_teams(task, rule)}
    return all(by_rule[each.team] == each.rank for each in standings)


def _add(bundle: zipfile.ZipFile, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        bundle.writestr(name, content)


def _entry(standing: Any, entry: Entry) -> dict[str, Any]:
    return RankedEntry(
        team=standing.team,
        rank=standing.rank,
        **encode_cells({"score": standing.score}),
        tier=standing.tier,
        rank_low=standing.rank_low,
        rank_high=standing.rank_high,
        submission_id=entry.submission_id,
        submission_sha256=entry.sha256,
        evaluation_id=entry.evaluation_id,
    ).model_dump(mode="json")
