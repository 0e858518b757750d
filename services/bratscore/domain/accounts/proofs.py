"""Proves that someone reads an address's mail, by a link that is mailed there and works once."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bratscore.contract.problems import Conflict, NotFound
from bratscore.domain.accounts.throttle import count_mail_request
from bratscore.domain.accounts.tokens import hash_secret, new_secret
from bratscore.domain.jobs.mail import send_mail
from bratscore.platform.database.columns import utcnow
from bratscore.platform.database.engine import take_turns
from bratscore.platform.settings import Settings
from bratscore.tables.accounts import AddressProof

LIFETIME = timedelta(hours=1)
_CLOSING = "The link works once, for an hour. If you did not ask for it, ignore this mail."


def can_mail_links(settings: Settings) -> bool:
    """Whether both a mail server and the public address are set.

    A mailed link never takes its host from the request, where anyone could name their own.
    """
    return bool(settings.smtp_url and settings.public_url)


def require_mailed_links(settings: Settings) -> None:
    """Refuse, naming the settings, unless this service can prove an address by mail."""
    if not can_mail_links(settings):
        raise Conflict(
            "no-mail",
            "This site cannot confirm an address by mail. Its operator must set"
            " BRATSCORE_SMTP_URL, BRATSCORE_MAIL_FROM and BRATSCORE_PUBLIC_URL.",
        )


def request_proof(
    session: Session,
    settings: Settings,
    email: str,
    *,
    purpose: str,
    network_address: str,
    subject: str,
    text: str,
    details: Mapping[str, Any] | None = None,
    send: bool = True,
) -> None:
    """Mail `text` and the link `PUBLIC_URL/purpose/SECRET`, whose proof keeps the `details`.

    `purpose` is the path of the page that uses the proof, such as "sign-up/confirm". With `send`
    false the request is only checked and counted, so that the answer does not tell whether an
    address has an account. Raises `TooMany` past the limits on mail.
    """
    require_mailed_links(settings)
    count_mail_request(session, email, network_address)
    session.execute(delete(AddressProof).where(AddressProof.expires_at < utcnow()))
    if send:
        secret, expires_at = new_secret(), utcnow() + LIFETIME
        session.add(
            AddressProof(
                secret_sha256=hash_secret(secret),
                email=email,
                purpose=purpose,
                details=dict(details or {}),
                expires_at=expires_at,
            )
        )
        link = f"{settings.public_url.rstrip('/')}/{purpose}/{secret}"
        body = f"{text}\n\n{link}\n\n{_CLOSING}"
        send_mail(session, [email], subject, body, awaited=True, expires_at=expires_at)


def find_proof(session: Session, purpose: str, secret: str) -> AddressProof:
    """The open proof with this secret, without using it up.

    A link's page calls this, because mail scanners follow links.
    """
    proof = session.scalar(
        select(AddressProof).where(
            AddressProof.secret_sha256 == hash_secret(secret),
            AddressProof.purpose == purpose,
            AddressProof.expires_at > utcnow(),
        )
    )
    if proof is None:
        raise NotFound("link; it may have expired or been used")
    return proof


def use_proof(session: Session, purpose: str, secret: str) -> AddressProof:
    """Return the proof, and delete it along with the address's other proofs for that purpose."""
    email = find_proof(session, purpose, secret).email
    take_turns(session, f"proofs of {email}")
    proof = find_proof(session, purpose, secret)  # another request may just have used it
    session.expunge(proof)
    of_purpose = delete(AddressProof).where(AddressProof.purpose == purpose)
    session.execute(of_purpose.where(AddressProof.email == email))
    return proof
