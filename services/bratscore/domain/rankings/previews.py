"""Starts the preview of a ranking, which only organizers see."""

from importlib.metadata import version as installed_version

from sqlalchemy.orm import Session

from bratscore.contract.rankings import RankingView
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.phases import PhaseName, organized_phase, version_of
from bratscore.domain.audit.log import record
from bratscore.domain.containers.finals import require_finals_run
from bratscore.domain.jobs.leases import enqueue, live_slots
from bratscore.domain.leaderboard.changes import change_count
from bratscore.domain.leaderboard.entries import SCORED, teams_with_candidate
from bratscore.domain.leaderboard.order import complete_values
from bratscore.domain.rankings.access import WAITING, ranking_view
from bratscore.domain.rankings.computing import compute_preview, record_preview
from bratscore.domain.rankings.entries import (
    complete_entries,
    require_nothing_unscored,
    settled_entries,
)
from bratscore.platform.database.columns import new_id
from bratscore.platform.runtime import Runtime
from bratscore.tables.challenges import Phase, PhaseVersion
from bratscore.tables.rankings import Ranking
from scoring_core.ranking.options import RankingOptions

_MOST_TEAMS_WORTH_NO_JOB = 50
_MOST_TEAMS_IN_A_REQUEST = 300


def preview(
    runtime: Runtime,
    caller: Caller,
    name: PhaseName,
    options: RankingOptions,
    *,
    can_follow: bool = False,
) -> RankingView:
    """Rank by the phase's rule, changed by the options that were given.

    A few teams are ranked at once. More are ranked by a job if the caller `can_follow` its progress
    and a worker is alive, and always if they are too many for a request. The answer then has the
    status `running`.
    """
    with runtime.database.read() as session:
        phase = organized_phase(session, caller, name)
        changes = change_count(session, phase)
        version = version_of(session, phase, phase.latest_version)
        if is_large := _has_many_teams(session, phase, version):  # then the job checks the entries
            require_nothing_unscored(session, phase)
    as_job = is_large
    if not is_large:
        complete_values(runtime, phase.id)
        with runtime.database.read() as session:
            phase = organized_phase(session, caller, name)
            version = version_of(session, phase, phase.latest_version)
            is_worth_a_job = len(settled_entries(session, phase)) > _MOST_TEAMS_WORTH_NO_JOB
            as_job = is_worth_a_job and can_follow and live_slots(session) > 0
    ranking = Ranking(
        id=new_id(),
        phase_id=phase.id,
        version_id=version.id,
        options=options.over(version.ranking).model_dump(mode="json"),
        software_version=installed_version("bratscore"),
        entries=[],
        files=[],
        created_by=caller.name,
        change_count=changes,
    )
    if as_job:
        ranking.progress = WAITING
    else:
        record_preview(ranking, compute_preview(runtime, ranking))
    with runtime.database.write() as session:
        session.add(ranking)
        if as_job:
            payload = {"ranking": ranking.id, "unchecked": is_large}
            enqueue(session, "ranking", [payload], at_once=True)
        record(session, caller, "ranking.previewed", name.challenge, ranking=ranking.id)
        session.flush()
        return ranking_view(caller, ranking)


def _has_many_teams(session: Session, phase: Phase, version: PhaseVersion) -> bool:
    beyond = teams_with_candidate(phase, version, SCORED).offset(_MOST_TEAMS_IN_A_REQUEST).limit(1)
    return session.scalar(beyond) is not None


def check_entries(runtime: Runtime, ranking: Ranking) -> None:
    """Raise the `Conflict` with which the request would have refused a smaller phase's entries."""
    complete_values(runtime, ranking.phase_id)
    with runtime.database.read_slowly() as session:
        phase = session.get_one(Phase, ranking.phase_id)
        require_finals_run(session, phase)
        complete_entries(session, phase, session.get_one(PhaseVersion, ranking.version_id))
