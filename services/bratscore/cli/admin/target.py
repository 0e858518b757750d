"""The service that an admin command acts on: a remote one by token, or the one at hand."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli.output import CommandFailed, print_findings
from bratscore.cli.settings import load_settings

if TYPE_CHECKING:
    from bratscore.client.connection import Connection

Server = Annotated[
    str | None,
    typer.Option(
        envvar="BRATSCORE_SERVER",
        help="A remote service's address. The token is read from BRATSCORE_TOKEN.",
    ),
]


@contextmanager
def connect(data: Path | None, server: str | None) -> Iterator["Connection"]:
    import httpx

    from bratscore.client.connection import ApiError, Connection

    with ExitStack() as stack:
        if server and not data:
            connection = Connection(server, os.environ.get("BRATSCORE_TOKEN"))
        else:
            settings = load_settings(data)
            from bratscore.api.server import operator_socket
            from bratscore.cli.local import local_runtime

            path = stack.enter_context(
                operator_socket(stack.enter_context(local_runtime(settings)))
            )
            connection = Connection(
                "http://127.0.0.1:8000", transport=httpx.HTTPTransport(uds=path)
            )
        stack.enter_context(connection.http)
        try:
            yield connection
        except ApiError as error:
            print_findings(error.findings)
            raise CommandFailed(str(error)) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise CommandFailed(f"{server} did not answer: {error}") from error
