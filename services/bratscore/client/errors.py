"""What the client raises, beside `httpx.HTTPError` when no service answers."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from scoring_core.findings import FindingGroup


class ClientError(Exception):
    """The base of the client's errors. Its message is meant for the user."""


class WrongCall(ClientError):
    """An argument is missing, malformed or ambiguous."""


class Misfit(ClientError):
    """An answer has another shape than this version expects."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The answer does not fit this version of bratscore ({cause.strip(': ')})."
            " Install the service's."
        )


class OverQuota(ClientError):
    """The service says that it would refuse an upload now."""

    def __init__(self, detail: str, retry_at: datetime | None) -> None:
        super().__init__(detail)
        self.retry_at = retry_at.isoformat() if retry_at else None


class ApiError(ClientError):
    """The service refused the request."""

    def __init__(self, response: httpx.Response) -> None:
        problem = {}
        if response.headers.get("content-type") == "application/problem+json":
            with suppress(ValueError):  # A proxy may keep the type and replace the body.
                problem = response.json()
        self.status = response.status_code
        self.code: str = problem.get("code", "")
        self.retry_at: str | None = problem.get("retry_at")
        self.retry_after_seconds = retry_after_seconds(response)
        self.findings = parse_findings(problem.get("findings"))
        moved = f" It points to {response.headers['location']}" if response.next_request else ""
        super().__init__(problem.get("detail", f"{response.url} answered {self.status}.{moved}"))


def parse_findings(groups: object) -> list[FindingGroup]:
    """The findings in an answer's JSON. Most have none, and then pydantic is not imported."""
    if not groups:
        return []
    from pydantic import TypeAdapter

    return TypeAdapter(list[FindingGroup]).validate_python(groups)


def retry_after_seconds(response: httpx.Response) -> float:
    """The wait that `Retry-After` asks for, as seconds or as a date. 0 without the header."""
    text = response.headers.get("retry-after", "")
    try:
        if text.isdecimal():
            return float(text)
        return max((parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds(), 0)
    except (TypeError, ValueError):
        return 0
