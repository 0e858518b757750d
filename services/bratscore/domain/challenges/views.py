"""What participants may know of a challenge."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from bratscore.contract.challenges import ChallengeView, PhaseView
from bratscore.contract.problems import Forbidden
from bratscore.domain.access.caller import Caller
from bratscore.domain.access.members import visible_challenges
from bratscore.domain.access.phases import (
    PhaseName,
    enrolment_status,
    find_challenge,
    find_phase,
    phase_state,
    require_enrolled,
    require_open,
    version_of,
)
from bratscore.domain.challenges.loaded_version import load_version
from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.paging import WHOLE_LIST, Page
from bratscore.platform.runtime import Runtime
from bratscore.tables.challenges import Challenge, Enrolment, Phase, PhaseVersion
from scoring_core.records import Explanation, Manifest


def list_challenges(
    session: Session, caller: Caller, page: Page = WHOLE_LIST, *, series: str | None = None
) -> list[ChallengeView]:
    """The challenges that the caller may see, by slug. Anonymous callers get the public ones."""
    query = visible_challenges(caller).options(selectinload(Challenge.phases))
    query = query.order_by(Challenge.slug)
    if series is not None:
        query = query.where(Challenge.series == series)
    return _challenge_views(session, caller, session.scalars(page.of(query)).all())


def organized_slugs(session: Session, caller: Caller) -> list[str]:
    """The slugs of the challenges that the caller organizes, in order."""
    slugs = session.scalars(select(Challenge.slug).order_by(Challenge.slug))
    return [slug for slug in slugs if caller.organizes(slug)]


def joined_titles(session: Session, caller: Caller, team_id: str) -> dict[str, str]:
    """By slug, the titles of the challenges that enrol teams, where this one is the caller's."""
    scopes = [scope for scope, team in caller.teams.items() if team.id == team_id]
    query = select(Challenge.slug, Challenge.title).order_by(Challenge.slug)
    query = query.where(Challenge.scope.in_(scopes), Challenge.enrolment != "all")
    return {each.slug: each.title for each in session.execute(query)}


def describe_challenge(session: Session, caller: Caller, slug: str) -> ChallengeView:
    """One challenge with its phases, and the caller's team and enrolment in it."""
    return _challenge_views(session, caller, [find_challenge(session, caller, slug)])[0]


def _challenge_views(
    session: Session, caller: Caller, challenges: Sequence[Challenge]
) -> list[ChallengeView]:
    """Takes the same number of queries for any number of challenges and phases."""
    slugs = [challenge.slug for challenge in challenges]
    # The versions are read after the phases, so that every phase finds one.
    phase_ids = [phase.id for challenge in challenges for phase in challenge.phases]
    latest = select(PhaseVersion).join(Phase, Phase.id == PhaseVersion.phase_id)
    latest = latest.where(Phase.id.in_(phase_ids), PhaseVersion.number == Phase.latest_version)
    versions = {version.phase_id: version for version in session.scalars(latest)}
    own = select(Enrolment).where(
        Enrolment.team_id.in_([each.id for each in caller.all_teams]),
        Enrolment.challenge_slug.in_(slugs),
    )
    by_slug = {challenge.slug: challenge for challenge in challenges}
    enrolments = {
        each.challenge_slug: each
        for each in session.scalars(own)
        if caller.is_in(each.team_id, by_slug[each.challenge_slug])
    }
    return [
        _challenge_view(each, caller, enrolments.get(each.slug), versions) for each in challenges
    ]


def _challenge_view(
    challenge: Challenge,
    caller: Caller,
    enrolment: Enrolment | None,
    versions: dict[str, PhaseVersion],
) -> ChallengeView:
    team, elsewhere = caller.team_in(challenge), "none" if caller.all_teams else None
    own = enrolment_status(challenge, enrolment)[0] if team else elsewhere
    return ChallengeView(
        slug=challenge.slug,
        title=challenge.title,
        description=challenge.description,
        series=challenge.series,
        enrolment=challenge.enrolment,
        registration=challenge.registration,
        terms_version=challenge.terms_version,
        your_team=team.name if team else None,
        your_enrolment=own,
        phases=[_phase_view(phase, versions[phase.id]) for phase in challenge.phases],
    )


def _phase_view(phase: Phase, version: PhaseVersion) -> PhaseView:
    rules = phase.rules
    return PhaseView(
        slug=phase.slug,
        title=rules.title or phase.slug.capitalize(),
        kind=rules.kind,
        state=phase_state(phase, utcnow()),
        opens=rules.opens,
        closes=rules.closes,
        quota=phase.quota,
        scheme=version.scheme_name,
        missing_policy=version.missing,
        ranked=version.ranked,
        variants=version.variants,
        cases=version.case_count,
        version=version.number,
        rescoring=phase.live_version != phase.latest_version,
        requires_paper=rules.requires_paper,
        has_inputs=rules.inputs is not None,
        takes_images=rules.containers is not None,
        published=phase.published_version is not None,
    )


def explain_scheme(runtime: Runtime, caller: Caller, name: PhaseName) -> Explanation:
    """The scheme of the phase's latest version, in plain words."""
    with runtime.database.read() as session:
        phase = find_phase(session, caller, name)
        version = version_of(session, phase, phase.latest_version)
    return load_version(runtime, version.id).scheme.explain()


def phase_manifest(runtime: Runtime, caller: Caller, name: PhaseName) -> Manifest:
    """What a submission to a validation phase must fit, for organizers and enrolled teams.

    A test phase has no manifest, because its cases are hidden.
    """
    with runtime.database.read() as session:
        caller.require_signed_in()
        phase = find_phase(session, caller, name)
        if phase.is_test:
            raise Forbidden("no-manifest", "A test phase has no manifest: its cases are hidden.")
        if not caller.organizes(name.challenge):
            require_enrolled(session, phase.challenge, caller)
            if phase_state(phase, utcnow()) == "upcoming":
                require_open(phase, utcnow())
        version = version_of(session, phase, phase.latest_version)
    return load_version(runtime, version.id).manifest
