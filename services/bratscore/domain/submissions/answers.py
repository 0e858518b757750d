"""The answer to a poll. One that takes several queries is kept until its team's state changes."""

import threading
from typing import NamedTuple

from cachetools import TTLCache
from sqlalchemy import BindParameter, bindparam, case, exists, func, select
from sqlalchemy.orm import Session

from bratscore.domain.accounts.tokens import Sender
from bratscore.domain.submissions.polled import Polled, find_polled
from bratscore.domain.submissions.standing import tells_entry
from bratscore.domain.submissions.views import view_of
from bratscore.platform.database.snapshots import plain_rows
from bratscore.tables.challenges import Enrolment
from bratscore.tables.papers import Paper
from bratscore.tables.rankings import Ranking
from bratscore.tables.submissions import UNFINISHED, FinalEntry, Submission


class Answer(NamedTuple):
    """A `SubmissionView` as JSON, and whether its submission has ended."""

    body: bytes
    ended: bool


_KEPT_BYTES, _KEPT_SECONDS = 16 * 1024**2, 60
_kept: TTLCache[tuple[object, ...], bytes] = TTLCache(_KEPT_BYTES, _KEPT_SECONDS, getsizeof=len)
_keeping = threading.Lock()

_OWN: dict[str, BindParameter[str]] = {
    "phase_id": bindparam("phase_id"),
    "team_id": bindparam("team_id"),
}
# A new result changes its submission's status or its evaluation.
_OF_A_SUBMISSION = (
    Submission.evaluation_id
    + Submission.status
    + case((Submission.upload_deleted_at.is_(None), ""), else_="deleted")
)
# All that an answer rests on beyond the rows that `find_polled` reads.
_TEAM_STATE = select(
    *(
        each.scalar_subquery()
        for each in (
            select(func.aggregate_strings(_OF_A_SUBMISSION, ",")).filter_by(**_OWN),
            select(FinalEntry.submission_id).filter_by(**_OWN),
            select(Enrolment.status).filter_by(
                challenge_slug=bindparam("challenge"), team_id=_OWN["team_id"]
            ),
            select(func.max(Ranking.published_at)).where(Ranking.phase_id == _OWN["phase_id"]),
        )
    ),
    exists(select(Paper.team_id).filter_by(**_OWN)),
)


def answer_poll(session: Session, sender: Sender, submission_id: str) -> Answer:
    """As `submission_view`, for a session that changes nothing."""
    polled = find_polled(session, sender, submission_id)
    phase, ended = polled.submission.phase, polled.submission.status not in UNFINISHED
    if not (ended and (tells_entry(phase) or phase.is_guarded or phase.is_test)):
        return Answer(_body(session, polled), ended)
    key = _key(session, polled)
    with _keeping:
        body = _kept.get(key)
    if body is None:
        body = _body(session, polled)
        # A state can come back, as when a pick is undone, so an answer to a later one is not kept.
        if len(body) <= _KEPT_BYTES and key == _key(session, polled):
            with _keeping:
                _kept[key] = body
    return Answer(body, ended)


def _body(session: Session, polled: Polled) -> bytes:
    return view_of(session, polled).model_dump_json().encode()


def _key(session: Session, polled: Polled) -> tuple[object, ...]:
    submission, slug = polled.submission, polled.submission.phase.challenge_slug
    own = {"phase_id": submission.phase_id, "team_id": submission.team_id, "challenge": slug}
    state = tuple(plain_rows(session, _TEAM_STATE, own)[0])
    return submission.id, polled.caller.organizes(slug), polled.rows_hash, hash(state)
