"""Makes a ranking as a preview, publishes exactly that preview, and exports it."""

import io
import json
import shlex
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version as installed_version
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from bratscore.accounts.caller import Caller
from bratscore.audit.log import record
from bratscore.challenges.access import PhaseName, lock_phase, organized_phase, version_of
from bratscore.challenges.basis import Basis, load_basis
from bratscore.challenges.models import Phase, PhaseVersion
from bratscore.containers.finals import require_finals_run
from bratscore.database.columns import new_id, utcnow
from bratscore.leaderboard.board import counting_rows
from bratscore.leaderboard.entries import FAILED, INVALIDATED, SCORED, entries_without_result
from bratscore.problems import Conflict
from bratscore.rankings.access import EXPORT_NAME, file_key, find_ranking, ranking_view
from bratscore.rankings.models import Ranking
from bratscore.rankings.schemas import RankedEntry, RankingView
from bratscore.runtime import Runtime
from bratscore.schemas import encode_cells
from bratscore.scoring.models import Evaluation
from bratscore.scoring.results import read_ranking_csv
from bratscore.submissions.models import UNFINISHED, Submission
from scoring_core.ranking.options import RankingOptions


def _settled_rows(session: Session, phase: Phase) -> tuple[PhaseVersion, Sequence[Row[Any]]]:
    """The entries, once nothing that arrived in time can still change them."""
    require_finals_run(session, phase)
    in_phase = Submission.phase_id == phase.id
    unfinished = select(Evaluation).join(Evaluation.submission).where(in_phase)
    if session.scalar(select(unfinished.where(Evaluation.status.in_(UNFINISHED)).exists())):
        raise Conflict("still-scoring", "Submissions are still being scored. Try again shortly.")
    version = version_of(session, phase, phase.latest_version)
    _require_every_entry(session, phase, version)
    rows = counting_rows(session, phase, version)
    if not rows:
        raise Conflict("nothing-to-rank", "No team has a scored submission.")
    return version, rows


def _require_every_entry(session: Session, phase: Phase, version: PhaseVersion) -> None:
    """A test phase's teams cannot send another, so none loses its entry but by a decision."""
    among = SCORED | FAILED | INVALIDATED if phase.is_test else SCORED
    if lost := entries_without_result(session, phase, version, among):
        entries = ", ".join(f"{each.submission_id} of {each.team}" for each in lost)
        raise Conflict(
            "entries-unscored",
            f"These entries failed, or a new version made them invalid: {entries}. Retry them or"
            " correct the phase. To rank without one, cancel it.",
        )


def preview(
    runtime: Runtime, caller: Caller, name: PhaseName, options: RankingOptions
) -> RankingView:
    # Loads NumPy and matplotlib, which the API does not otherwise wait for at start-up.
    from scoring_core.ranking.run import export_inputs, rank_results

    with runtime.database.read() as session:
        phase = organized_phase(session, caller, name)
        version, rows = _settled_rows(session, phase)
    basis = load_basis(runtime, version.id)
    by_team = {row.team: row for row in rows}
    tables = {
        row.team: read_ranking_csv(runtime.store, row.evaluation_id, basis.scheme) for row in rows
    }
    title = f"{phase.challenge.title}: {phase.rules.title or phase.slug}"
    report = rank_results(tables, basis.scheme, basis.ranked, options, title)
    export = export_inputs(tables, basis.scheme, basis.ranked, options, title)
    ranking = Ranking(
        id=new_id(),
        phase_id=phase.id,
        version_id=version.id,
        options=options.model_dump(mode="json"),
        software_version=installed_version("bratscore"),
        entries=[_entry(each, by_team[each.team]) for each in report.standings],
        files=sorted(report.files),
        created_by=caller.name,
    )
    command = shlex.join(["bratscore", "rank", *export.arguments, "--out", "reproduced"])
    bundle = {
        **export.files,
        **{f"published/{file}": content for file, content in report.files.items()},
        "reproduce.sh": f"{command}\n".encode(),
        "snapshot.json": _snapshot(ranking, version, basis),
    }
    for file, content in {**report.files, EXPORT_NAME: _zip(bundle)}.items():
        runtime.store.put(file_key(ranking.id, file), content)
    with runtime.database.write() as session:
        session.add(ranking)
        record(session, caller, "ranking.previewed", name.challenge, ranking=ranking.id)
        session.flush()
        return ranking_view(ranking)


def _entry(standing: Any, row: Row[Any]) -> dict[str, Any]:
    return RankedEntry(
        team=standing.team,
        rank=standing.rank,
        **encode_cells({"score": standing.score}),
        tier=standing.tier,
        rank_low=standing.rank_low,
        rank_high=standing.rank_high,
        submission_id=row.submission_id,
        submission_sha256=row.sha256,
        evaluation_id=row.evaluation_id,
    ).model_dump(mode="json")


def _snapshot(ranking: Ranking, version: PhaseVersion, basis: Basis) -> bytes:
    references = {
        file.name: file.sha256 for case in basis.cases.values() for file in case.files.values()
    }
    snapshot = {
        "ranking": ranking.id,
        "software_version": ranking.software_version,
        "phase_version": version.number,
        "scheme": basis.scheme.definition,
        "missing_policy": basis.missing,
        "ranked": basis.ranked,
        "options": ranking.options,
        "excluded_cases": version.excluded,
        "reference_sha256": references,
        "entries": ranking.entries,
    }
    return json.dumps(snapshot, indent=2).encode()


def _zip(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def publish(session: Session, caller: Caller, ranking_id: str) -> RankingView:
    """Publishing a test phase's ranking unseals its results, and closes it for good."""
    ranking = find_ranking(session, caller, ranking_id)
    caller.require_organizer(ranking.phase.challenge_slug)
    phase = lock_phase(session, ranking.phase_id)
    session.refresh(ranking, ["published_at"])
    if ranking.published_at:
        return ranking_view(ranking)
    if phase.is_test and phase.rules.closes and utcnow() <= phase.rules.closes:
        detail = f"Teams may submit until {phase.rules.closes.isoformat()}."
        raise Conflict("phase-open", detail, retry_at=phase.rules.closes)
    version, rows = _settled_rows(session, phase)
    if {row.evaluation_id for row in rows} != {each["evaluation_id"] for each in ranking.entries}:
        raise Conflict("preview-outdated", "The entries have changed since. Make a new preview.")
    ranking.published_at = utcnow()
    phase.published_version = version.number
    record(session, caller, "ranking.published", phase.challenge_slug, ranking=ranking.id)
    return ranking_view(ranking)


def read_export(runtime: Runtime, caller: Caller, ranking_id: str) -> Iterator[bytes]:
    """It holds every team's table and, for a CSV task, the hidden labels."""
    with runtime.database.write() as session:
        challenge = find_ranking(session, caller, ranking_id).phase.challenge_slug
        caller.require_organizer(challenge)
        record(session, caller, "ranking.exported", challenge, ranking=ranking_id)
    return runtime.store.stream(file_key(ranking_id, EXPORT_NAME))
