"""Queues mail. A letter is a job that sends one message to one person."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy.orm import Session

from bratscore.domain.jobs.leases import enqueue
from bratscore.platform.database.columns import new_id

LETTER = "letter"


def send_mail(
    session: Session,
    recipients: Iterable[str],
    subject: str,
    text: str,
    *,
    awaited: bool = False,
    bulk: bool = False,
    expires_at: datetime | None = None,
) -> None:
    """Send plain text to each address, in a message of its own, once this transaction commits.

    A letter waits for as long as the mail server fails, but not past `expires_at`. One that is
    given up is recorded in the audit log. An `awaited` letter goes before all other work, and
    `bulk` letters give way to it. Nothing is sent where no mail server is set.
    """
    letter = {"subject": subject, "text": text, "expires_at": expires_at and expires_at.isoformat()}
    payloads = [{**letter, "to": to, "message_id": new_id()} for to in dict.fromkeys(recipients)]
    if payloads:
        enqueue(session, LETTER, payloads, background=bulk, first=awaited, at_once=not bulk)
