"""Requests to the API, with its problem documents as exceptions."""

from typing import Any

import httpx
from pydantic import TypeAdapter

from scoring_core.findings import FindingGroup

_TIMEOUT = httpx.Timeout(600, connect=10)  # checking a challenge's references can take minutes


class ApiError(Exception):
    """The service refused the request."""

    def __init__(self, response: httpx.Response) -> None:
        is_problem = response.headers.get("content-type") == "application/problem+json"
        problem = response.json() if is_problem else {}
        self.status = response.status_code
        self.code: str = problem.get("code", "")
        self.retry_at: str | None = problem.get("retry_at")
        self.findings = TypeAdapter(list[FindingGroup]).validate_python(problem.get("findings", []))
        super().__init__(problem.get("detail", f"{response.url} answered {self.status}."))


class Connection:
    def __init__(
        self, server: str, token: str | None = None, transport: httpx.BaseTransport | None = None
    ) -> None:
        self.http = httpx.Client(
            base_url=f"{server.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUT,
            transport=transport,
        )

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        response = self.http.request(method, path, **arguments)
        if not response.is_success:
            raise ApiError(response)
        return response

    def json(self, method: str, path: str, **arguments: Any) -> Any:
        return self.request(method, path, **arguments).json()
