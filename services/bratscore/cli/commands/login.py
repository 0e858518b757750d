"""`bratscore login`, `logout`, `whoami` and `accept`."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli.answers import print_done, print_line
from bratscore.cli.output import CommandFailed
from bratscore.cli.remote import PANEL, AsJson, explained, logged_in, print_json, say

if TYPE_CHECKING:
    from bratscore.client import Client

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def login(
    server: Annotated[str, typer.Argument(metavar="URL", help="The service's address.")],
    as_json: AsJson = False,
) -> None:
    """Save a service's address and your token, which is asked for or read from a pipe."""
    from bratscore.client.connection import Connection, require_encrypted, server_address
    from bratscore.client.quick import QuickClient

    with explained(as_json):
        server = server_address(server)
        require_encrypted(server)
        if sys.stdin.isatty():
            token = typer.prompt(f"Token (from {server}/account)", hide_input=True, err=True)
        else:
            token = sys.stdin.readline()
        if not (token := token.strip()):
            raise typer.BadParameter("no token came on standard input")
        with QuickClient(Connection(server, token), patience_seconds=0) as client:
            _print_user(client, as_json)
        _save(server, token)


@app.command(rich_help_panel=PANEL)
def accept(
    link: Annotated[str, typer.Argument(help="The whole link.")], as_json: AsJson = False
) -> None:
    """Use the link of an invitation, a sign-up or a password reset, and log in."""
    from bratscore.client.connection import Connection, require_encrypted, server_address
    from bratscore.client.quick import QuickClient

    if not (
        found := re.search(
            r"(/invitations|/sign-up/confirm|/password-reset/confirm)/([\w-]+)", link
        )
    ):
        raise typer.BadParameter("give the whole link: https://HOST/invitations/...")
    with explained(as_json):
        server = server_address(link)
        require_encrypted(server)
        path = "/invitations/accept" if found[1] == "/invitations" else found[1]
        token = _redeem(server, path, found[2], _new_password() if sys.stdin.isatty() else None)
        try:
            _save(server, token)
        except OSError as error:  # the link is spent, so the token must not be lost
            raise CommandFailed(f"{error}. Keep your token yourself: {token}") from error
        with QuickClient(Connection(server, token), patience_seconds=0) as client:
            _print_user(client, as_json)


def _new_password() -> str | None:
    question = "A password for the web pages (12 characters or more; Enter for none)"
    password = typer.prompt(question, "", hide_input=True, show_default=False, err=True)
    if password and password != typer.prompt("Again", hide_input=True, err=True):
        raise CommandFailed("The two passwords differ. The link still works.")
    return password or None


def _redeem(server: str, path: str, secret: str, password: str | None) -> str:
    """Our token is sent only if the service asks for it, and only if it is that service's."""
    from bratscore.client import ApiError, WrongCall
    from bratscore.client.connection import Connection
    from bratscore.client.logins import find_login

    def post(token: str | None, **more: str | None) -> str:
        connection = Connection(server, token)
        with connection.http:
            body = {"secret": secret, **more}
            return str(connection.json("POST", path, json=body)["token"])

    try:
        return post(None, password=password)
    except ApiError as refusal:
        try:
            ours = find_login() if refusal.code == "sign-in-first" else None
        except WrongCall:
            ours = None
        if ours is None or ours.server != server:
            raise
    if password:
        say("Your account exists, and keeps its password.")
    return post(ours.token)


@app.command(rich_help_panel=PANEL)
def logout(as_json: AsJson = False) -> None:
    """Forget the saved login."""
    from bratscore.client.logins import login_file

    was_saved = login_file().exists()
    login_file().unlink(missing_ok=True)
    if as_json:
        print_json({"logged_out": was_saved})
    elif was_saved:
        print_line("Logged out. The token works until you revoke it on the page /account.")
    else:
        print_line("No login was saved.")


@app.command(rich_help_panel=PANEL)
def whoami(as_json: AsJson = False) -> None:
    """Show the service, the account and the team that the commands use."""
    with logged_in(as_json) as client:
        _print_user(client, as_json)


def _print_user(client: "Client", as_json: bool) -> None:
    user, server = client.me(), client.connection.server
    teams = dict.fromkeys([user.team, *(each.team for each in user.memberships)])
    roles = [f"team {team}" for team in teams if team]
    roles += ["site organizer"] if user.site_organizer else []
    roles += [f"organizer of {slug}" for slug in user.organizes]
    line = f"{user.email} at {server}: {', '.join(roles) or 'in no team'}"
    print_done(line, {"server": server, **dict(user)}, as_json)


def _save(server: str, token: str) -> None:
    from bratscore.client.logins import Login, login_file, save_login, variable

    save_login(Login(server, token))
    say(f"The login is saved in {login_file()}.")
    for name in filter(variable, ("SERVER", "TOKEN")):
        say(f"BRATSCORE_{name} is set, and overrides it.")
