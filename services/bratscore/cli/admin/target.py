"""The service that an admin command acts on: a remote one by token, or the one at hand."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bratscore.cli.output import CommandFailed
from bratscore.cli.remote import explained, say
from bratscore.cli.settings import load_settings

if TYPE_CHECKING:
    from bratscore.client import Client
    from bratscore.client.connection import Connection
    from bratscore.platform.settings import Settings

Server = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="A remote service. By default BRATSCORE_SERVER, or else the saved login.",
    ),
]
Challenge = Annotated[str, typer.Argument(metavar="CHALLENGE")]
Phase = Annotated[str, typer.Argument(metavar="CHALLENGE/PHASE")]

_DEFAULT_ADDRESS = "http://127.0.0.1:8000"  # of `bratscore serve`, and of the compose file


def is_local(data: Path | None, server: str | None) -> bool:
    """Options come before variables, and variables before the saved login."""
    from bratscore.client.logins import login_file, variable

    if data and server:
        raise typer.BadParameter("give either --data or --server")
    if data or server or variable("SERVER"):
        return data is not None
    if variable("DATA") or variable("DATABASE_URL"):
        return True
    if not login_file().exists():
        raise typer.BadParameter(
            "give --data DIR or --server URL, run `bratscore login URL`, or set the deployed"
            " setting's variables, such as BRATSCORE_DATABASE_URL"
        )
    return False


@contextmanager
def connect(
    data: Path | None, server: str | None, as_json: bool = False, *, may_create: bool = False
) -> Iterator["Connection"]:
    from bratscore.client.connection import Connection
    from bratscore.client.logins import find_login

    with ExitStack() as stack:
        # What an organizer downloads may hold hidden labels, so it is for its owner alone.
        stack.callback(os.umask, os.umask(0o077))
        local = _local(stack, load_settings(data), may_create) if is_local(data, server) else None
        with explained(as_json):
            if local is None:
                login = find_login(server)
            connection = local or Connection(login.server, login.token)
            with connection.http:
                yield connection


@contextmanager
def organizing(data: Path | None, server: str | None, as_json: bool = False) -> Iterator["Client"]:
    from bratscore.client.quick import QuickClient

    with (
        connect(data, server, as_json) as connection,
        QuickClient(connection, patience_seconds=0) as client,
    ):
        yield client


def _local(stack: ExitStack, settings: "Settings", may_create: bool) -> "Connection":
    if settings.data and not (settings.data / "bratscore.db").is_file():
        if not may_create:
            raise CommandFailed(f"{settings.data} holds no service. `admin apply` makes one.")
        say(f"Creating a new service in {settings.data}.")
    import httpx

    from bratscore.cli.local import local_runtime
    from bratscore.client.connection import Connection
    from bratscore.web.server import operator_socket

    path = stack.enter_context(operator_socket(stack.enter_context(local_runtime(settings))))
    return Connection(_DEFAULT_ADDRESS, transport=httpx.HTTPTransport(uds=path))


def complete_links(
    invitations: list[dict[str, Any]], data: Path | None, server: str | None
) -> None:
    """A command on the service's own folder or database has no address to start its links with."""
    if invitations and is_local(data, server) and not (settings := load_settings(data)).public_url:
        address = local_address(settings)
        for each in invitations:
            each["link"] = f"{address}/invitations/{each['secret']}"
        say(f"If others do not reach the service at {address}, set BRATSCORE_PUBLIC_URL.")


def local_address(settings: "Settings") -> str:
    """Without a public address: where the folder was last served, as others would reach it."""
    record = settings.data / "address" if settings.data else None
    address = record.read_text().strip() if record and record.is_file() else _DEFAULT_ADDRESS
    for every_interface in ("//0.0.0.0:", "//[::]:"):
        address = address.replace(every_interface, f"//{socket.gethostname()}:")
    return address
