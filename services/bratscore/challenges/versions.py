"""A change to what decides a phase's numbers makes a new version and rescores everything."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from bratscore.accounts.caller import Caller
from bratscore.audit.log import record
from bratscore.challenges.access import PhaseName, lock_phase, organized_phase, version_of
from bratscore.challenges.definition import Quota
from bratscore.challenges.models import Phase, PhaseVersion
from bratscore.challenges.schemas import AppliedPhase, Revision, VersionView
from bratscore.leaderboard.entries import HAD_RESULT, SCORED, entries_without_result
from bratscore.problems import Unprocessable
from bratscore.scoring.evaluations import begin_evaluation
from bratscore.scoring.models import Evaluation
from bratscore.submissions.models import UNFINISHED, Status, Submission
from bratscore.work.jobs import lock_submission

CONTENT = ("scheme_name", "scheme", "missing", "ranked", "variants", "cases")
_DAY = timedelta(days=1)


def _case_ids(cases: list[Any]) -> set[str]:
    return {case["spec"]["id"] for case in cases}


def add_version(
    session: Session,
    caller: Caller,
    phase: Phase,
    content: dict[str, Any],
    excluded: dict[str, str],
    reason: str,
) -> AppliedPhase:
    """The phase must be locked. Its board stays on the old version until all is rescored."""
    case_ids = _case_ids(content["cases"])
    if not case_ids - set(excluded):
        raise Unprocessable("no-case-left", "At least one case must stay in the phase.")
    known: set[str] = set()
    if phase.latest_version:
        previous = version_of(session, phase, phase.latest_version)
        known = _case_ids(previous.cases) | set(previous.retired)
    phase.latest_version += 1
    version = PhaseVersion(
        phase_id=phase.id,
        number=phase.latest_version,
        **content,
        case_count=len(case_ids - set(excluded)),
        excluded=excluded,
        retired=sorted(known - case_ids),  # so that older submissions stay valid
        reason=reason,
    )
    session.add(version)
    session.flush()
    rescoring = _rescore(session, phase, version)
    switch_if_rescored(session, phase.id)
    details = {"phase": phase.slug, "version": version.number, "reason": reason}
    record(session, caller, "version.created", phase.challenge_slug, **details, excluded=excluded)
    return AppliedPhase(
        slug=phase.slug,
        cases=version.case_count,
        version=version.number,
        new_version=True,
        rescoring=rescoring,
    )


def _rescore(session: Session, phase: Phase, version: PhaseVersion) -> int:
    """Invalid submissions too, since the references may have been at fault."""
    wanted = select(Submission.id).where(Submission.phase_id == phase.id)
    newest_first = session.scalars(wanted.order_by(Submission.arrived_at.desc())).all()
    submissions = [lock_submission(session, each) for each in newest_first]
    beyond_quota = _refused_beyond_quota(session, phase, submissions)
    return sum(
        begin_evaluation(session, submission, version)
        for submission in submissions
        if submission.status != Status.CANCELLED and submission.id not in beyond_quota
    )


def _refused_beyond_quota(
    session: Session, phase: Phase, newest_first: list[Submission]
) -> set[str]:
    """A refusal cost no quota, so a team could stock up on uploads that a correction revives."""
    under_way = exists().where(
        Evaluation.submission_id == Submission.id, Evaluation.status.in_(UNFINISHED)
    )
    invalid = select(Submission.id).filter_by(phase_id=phase.id, status=Status.INVALID)
    refused = set(session.scalars(invalid.where(~HAD_RESULT, ~under_way)))
    counted: dict[str, list[datetime]] = defaultdict(list)
    for each in newest_first:
        if each.status != Status.CANCELLED and each.id not in refused:
            counted[each.team_id].append(each.arrived_at)
    for each in newest_first:
        if each.id in refused and _fits(phase.rules.quota, counted[each.team_id], each.arrived_at):
            counted[each.team_id].append(each.arrived_at)
            refused.remove(each.id)
    return refused


def _fits(quota: Quota, arrivals: list[datetime], at: datetime) -> bool:
    """Whether a team that has these arrivals has room for one more at that time."""
    if quota.total and len(arrivals) >= quota.total:
        return False
    if quota.per_day is None:
        return True
    near = sorted([at, *(each for each in arrivals if abs(each - at) < _DAY)])
    return all(
        last - first >= _DAY for first, last in zip(near, near[quota.per_day :], strict=False)
    )


def switch_if_rescored(session: Session, phase_id: str) -> None:
    """A rescoring that failed holds the board back too, if that would cost a team its entry."""
    phase = lock_phase(session, phase_id)
    version = version_of(session, phase, phase.latest_version)
    waiting = (
        select(Evaluation.id)
        .join(Evaluation.submission)
        .where(Evaluation.version_id == version.id, Evaluation.status.in_(UNFINISHED))
        .where(Submission.arrived_at <= version.created_at)
    )
    if session.scalar(select(waiting.exists())):
        return
    if not entries_without_result(session, phase, version, SCORED & HAD_RESULT):
        phase.live_version = version.number


def revise(session: Session, caller: Caller, name: PhaseName, revision: Revision) -> AppliedPhase:
    """Rescore with the same references, perhaps leaving cases out or taking them back."""
    phase = lock_phase(session, organized_phase(session, caller, name).id)
    latest = version_of(session, phase, phase.latest_version)
    unknown = (set(revision.exclude) - _case_ids(latest.cases)) | (
        set(revision.include) - set(latest.excluded)
    )
    if unknown:
        names = ", ".join(sorted(unknown))
        detail = f"Not a case of this phase, or not excluded: {names}."
        raise Unprocessable("case-unknown", detail)
    excluded = {case: why for case, why in latest.excluded.items() if case not in revision.include}
    excluded |= dict.fromkeys(revision.exclude, revision.reason)
    content = {key: getattr(latest, key) for key in CONTENT}
    return add_version(session, caller, phase, content, excluded, revision.reason)


def list_versions(session: Session, caller: Caller, name: PhaseName) -> list[VersionView]:
    phase = organized_phase(session, caller, name)
    query = select(PhaseVersion).where(PhaseVersion.phase_id == phase.id)
    versions = session.scalars(query.order_by(PhaseVersion.number))
    return [VersionView.model_validate(version) for version in versions]
