"""The entries that a ranking rests on."""

from sqlalchemy.orm import Session

from bratscore.contract.problems import Conflict
from bratscore.domain.access.phases import version_of
from bratscore.domain.containers.finals import require_finals_run
from bratscore.domain.leaderboard.entries import (
    FAILED,
    INVALIDATED,
    SCORED,
    Entry,
    counting_entries,
    entries_without_result,
)
from bratscore.domain.versions.rescoring import is_scoring
from bratscore.tables.challenges import Phase, PhaseVersion


def settled_entries(session: Session, phase: Phase) -> list[Entry]:
    """The entries to rank, under the latest version.

    Raises `Conflict` while scoring that is under way could still change them, or if there are none.
    """
    require_finals_run(session, phase)
    require_nothing_unscored(session, phase)
    return complete_entries(session, phase, version_of(session, phase, phase.latest_version))


def require_nothing_unscored(session: Session, phase: Phase) -> None:
    """Refuse while any of the phase's submissions is being scored or rescored."""
    if is_scoring(session, phase):
        raise Conflict("still-scoring", "Submissions are still being scored. Try again shortly.")


def complete_entries(session: Session, phase: Phase, version: PhaseVersion) -> list[Entry]:
    """The entries to rank. Raises `Conflict` if one lacks its result, or if there are none."""
    _require_every_entry(session, phase, version)
    rows, without_paper = counting_entries(session, phase, version)
    if without_paper and not rows:
        raise Conflict("nothing-to-rank", "No team with an entry has sent its paper.")
    if not rows:
        raise Conflict("nothing-to-rank", "No team has a scored submission.")
    return rows


def _require_every_entry(session: Session, phase: Phase, version: PhaseVersion) -> None:
    """Refuse while a team's entry has no result.

    A team cannot send another to a closed test phase, so only an organizer's decision may cost it
    its entry.
    """
    among = SCORED | FAILED | INVALIDATED if phase.is_test else SCORED
    if lost := entries_without_result(session, phase, version, among):
        entries = ", ".join(f"{each.submission_id} of {each.team}" for each in lost)
        raise Conflict(
            "entries-unscored",
            f"These entries failed, or a new version made them invalid: {entries}. Retry them or"
            " correct the phase. To rank without one, cancel it.",
        )
