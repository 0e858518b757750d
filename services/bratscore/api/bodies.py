"""Limits on request bodies: small for all, unless a route streams its own."""

from datetime import datetime
from typing import Any

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bratscore.api.dependencies import caller_of
from bratscore.contract.problems import TooLarge, Unauthenticated
from bratscore.platform.database.columns import utcnow
from bratscore.platform.runtime import OUTAGES

MAX_DOCUMENT_BYTES = 64 * 1024
MAX_ORGANIZERS_DOCUMENT_BYTES = 16 * 1024**2  # a challenge lists every one of its files
_STREAMS, _ARRIVED_AT = "bratscore.streams", "bratscore.arrived_at"
# When the bytes of a read had reached the machine, if the server says so.
_FIRST_READ, _LATEST_READ = "bratscore.first_read", "bratscore.latest_read"

BINARY_SCHEMA = {"type": "string", "format": "binary"}
OCTET_STREAM_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": BINARY_SCHEMA}}}
}


class BodyLimit:
    """FastAPI reads a JSON body or a form whole, before it knows who is asking.

    Parsed, and with an error for each wrong item, a body takes hundreds of times its size.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope.setdefault("state", {})
        state[_ARRIVED_AT] = state.get(_FIRST_READ) or utcnow()
        received_bytes, limit_bytes = 0, MAX_DOCUMENT_BYTES

        async def limited() -> Message:
            nonlocal received_bytes, limit_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if state.get(_STREAMS):
                return message
            state[_ARRIVED_AT] = state.get(_LATEST_READ) or utcnow()
            if received_bytes > limit_bytes == MAX_DOCUMENT_BYTES:
                limit_bytes = await _limit_of_sender(Request(scope))
            if received_bytes > limit_bytes:
                raise HTTPException(413, f"The body is over {limit_bytes:,} bytes.")
            return message

        await self.app(scope, limited, send)


async def _limit_of_sender(request: Request) -> int:
    """Raises only HTTPException: FastAPI reports any other as a body that it cannot parse."""
    try:
        caller = await caller_of(request)
    except Unauthenticated as refusal:
        raise HTTPException(401, refusal.detail) from refusal
    except OUTAGES as outage:
        raise HTTPException(503, "The database is unavailable. Try again.") from outage
    return MAX_ORGANIZERS_DOCUMENT_BYTES if caller.is_organizer else MAX_DOCUMENT_BYTES


def too_large(limit_bytes: int) -> TooLarge:
    """The refusal to raise for an upload beyond the limit."""
    return TooLarge("too-large", f"The upload is over the limit of {limit_bytes:,} bytes.")


def allow_streaming(request: Request) -> None:
    """Lifts the limit on this request's body. The route then applies a limit of its own."""
    request.scope["state"][_STREAMS] = True


def note_receipt(state: dict[str, Any], received_at: datetime) -> None:
    """The server calls this with a request's state after each read from its connection."""
    state.setdefault(_FIRST_READ, received_at)
    state[_LATEST_READ] = received_at


def arrival_of(request: Request) -> datetime:
    """When the request arrived, with its body unless that is streamed.

    Deadlines go by this time, since a busy service may come to the request much later.
    """
    arrived_at: datetime = request.scope["state"][_ARRIVED_AT]
    return arrived_at
