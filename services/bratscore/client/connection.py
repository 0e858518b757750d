"""Requests to the API, with its problem documents as exceptions."""

import itertools
import os
import re
import secrets
import ssl
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from bratscore.client.errors import ApiError, ClientError, WrongCall

__all__ = ["ApiError", "Connection", "is_loopback", "require_encrypted", "route", "server_address"]

_TIMEOUT = httpx.Timeout(600, connect=10)  # checking a challenge's references can take minutes
_PAGE_ROWS = 1000
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_PAGE = re.compile(
    r"/(api/v1|account|challenges|docs|invitations|organize|password-reset|rankings|sign-in"
    r"|series|sign-up|submissions|team)"
    r"(/.*)?$"
)


def is_loopback(server: str) -> bool:
    """Whether the server's URL names this machine, so that nothing crosses a network."""
    return bool(_LOOPBACK.fullmatch(httpx.URL(server).host))


def require_encrypted(server: str) -> None:
    """Refuse plain http:// to another host, unless BRATSCORE_ALLOW_HTTP is 1.

    Call this before a token, a password or an invitation's secret is sent.
    """
    is_readable = server.startswith("http:") and not is_loopback(server)
    if is_readable and os.environ.get("BRATSCORE_ALLOW_HTTP", "").strip() != "1":
        raise WrongCall(
            f"{server} is not encrypted, so others on the network could read your token. Use"
            " https://, or set BRATSCORE_ALLOW_HTTP=1 if you trust the whole network."
        )


def server_address(text: str) -> str:
    """The service's base URL, from its host's name or from the address of any of its pages."""
    text = text.strip()
    try:
        if "://" not in text:
            text = f"{'http' if is_loopback(f'http://{text}') else 'https'}://{text}"
        url = httpx.URL(str(httpx.URL(text)))  # twice: after HTTPS://, httpx keeps a default port
        is_valid = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        is_valid = False
    if not is_valid or url.userinfo:
        raise WrongCall("Give the service's address, such as https://scores.example.org")
    return f"{url.scheme}://{url.netloc.decode()}{_PAGE.sub('', url.path)}".rstrip("/")


def route(*parts: str) -> str:
    """A path in which each part stays one segment, whatever a user typed."""
    if any(not part.strip(". ") or "/" in part for part in parts):
        raise WrongCall("An id or a slug can neither be empty nor hold a slash.")
    return "".join(f"/{quote(part.strip(), safe='', errors='replace')}" for part in parts)


def _trust(server: str) -> ssl.SSLContext:
    """Plain HTTP gets a context that trusts no one, since loading the certificates is slow."""
    if server.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.create_ssl_context()


class Connection:
    """HTTP requests to one service. No redirect is followed, so no other host gets the token."""

    def __init__(
        self, server: str, token: str | None = None, transport: httpx.BaseTransport | None = None
    ) -> None:
        if token and not re.fullmatch(r"[!-~]+", token):
            raise WrongCall("That is no token. Copy it again: it is one word, starting with bs_.")
        self.server = server_address(server)
        if token:
            require_encrypted(self.server)
        trust = _trust(self.server)  # made once, where httpx would make one for each proxy
        if transport is None and is_loopback(self.server):
            # With a transport httpx ignores HTTP_PROXY, whose loopback is another machine's.
            transport = httpx.HTTPTransport(verify=trust)
        self.http = httpx.Client(
            base_url=f"{self.server}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUT,
            verify=trust,
            transport=transport,
        )

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Send one request to a path below `/api/v1`. Raises `ApiError` unless it succeeds."""
        response = self.http.request(method, path, **arguments)
        if not response.is_success:
            raise ApiError(response)
        return response

    def json(self, method: str, path: str, **arguments: Any) -> Any:
        """Like `request`, but return the parsed body. Raises `ClientError` if it is not JSON."""
        return self.json_of(self.request(method, path, **arguments))

    def pages(self, path: str) -> Iterator[Any]:
        """Each page of a list, for as long as the service says that another follows."""
        for offset in itertools.count(0, _PAGE_ROWS):
            response = self.request("GET", path, params={"limit": _PAGE_ROWS, "offset": offset})
            yield self.json_of(response)
            if "next" not in response.links:
                return

    def json_of(self, response: httpx.Response) -> Any:
        """The parsed body of a response. Raises `ClientError` if it is not JSON."""
        if response.headers.get("content-type") == "application/json":
            with suppress(ValueError):
                return response.json()
        raise ClientError(f"{self.server} does not answer as a bratscore service does.")

    def download(self, path: str, target: Path, sha256: str | None = None) -> None:
        """Save the answer of `path` as `target`, which appears only when it is complete.

        With a `sha256`, a download that breaks off keeps its bytes, and the next call resumes it.
        """
        from scoring_core.inputs.sources import local_file  # Most commands need no file reader.

        if target.exists() and not target.is_file():
            raise WrongCall(f"{target} is no plain file, and would be replaced by one.")
        target = target.resolve()
        draft = target.with_name(f".bratscore-{(sha256 or secrets.token_hex(8))[:16]}")
        try:
            resumed = self._append(path, draft)
            if (
                resumed and local_file(draft).sha256() != sha256
            ):  # what was kept may have been damaged
                draft.unlink()
                self._append(path, draft)
            if sha256 and local_file(draft).sha256() != sha256:
                draft.unlink()
                raise ClientError(f"{target.name} arrived damaged. Try again.")
            draft.replace(target)
        finally:
            if sha256 is None:
                draft.unlink(missing_ok=True)

    def _append(self, path: str, draft: Path) -> bool:
        """Fetch what the draft lacks, and say whether any of its earlier bytes were kept."""
        held_bytes = draft.stat().st_size if draft.exists() else 0
        headers = {"Range": f"bytes={held_bytes}-"} if held_bytes else {}
        with self.http.stream("GET", path, headers=headers) as response:
            if held_bytes and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return True  # it lacks nothing
            if not response.is_success:
                response.read()
                raise ApiError(response)
            resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
            with draft.open("ab" if resumed else "wb") as file:
                file.writelines(response.iter_bytes())
        return resumed
