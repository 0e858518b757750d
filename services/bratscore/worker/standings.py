"""The jobs that order a large phase's teams: its board, and the preview of its ranking."""

from bratscore.contract.problems import Conflict
from bratscore.domain.jobs.attempt import Attempt
from bratscore.domain.leaderboard import stored
from bratscore.domain.rankings.computing import compute_preview, record_preview
from bratscore.domain.rankings.previews import check_entries
from bratscore.tables.rankings import Ranking
from bratscore.worker.progress import STEP_SECONDS, progress_in
from scoring_core.findings import Refused


def build_board(attempt: Attempt) -> None:
    """Build a phase's board and store it."""
    attempt.step("ordering the board", STEP_SECONDS)
    built = stored.build(attempt.runtime, attempt.lease.payload["phase"])
    with attempt.complete() as session:
        stored.store(session, built)


def make_preview(attempt: Attempt) -> None:
    """Rank the entries for a preview that is waiting, and say in its row how far that is."""
    ranking_id = attempt.lease.payload["ranking"]
    progress = progress_in(attempt, Ranking, ranking_id)
    with attempt.runtime.database.read() as session:
        ranking = session.get_one(Ranking, ranking_id)
    try:
        if attempt.lease.payload.get("unchecked"):
            progress("choosing the entries", 0)
            check_entries(attempt.runtime, ranking)
        preview = compute_preview(attempt.runtime, ranking, progress)
    except (Conflict, Refused) as refusal:
        with attempt.complete() as session:
            session.get_one(Ranking, ranking_id).error = str(refusal)
        return
    with attempt.complete() as session:
        record_preview(session.get_one(Ranking, ranking_id), preview)
