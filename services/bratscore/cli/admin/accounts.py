from typing import Annotated

import typer

from bratscore.cli.admin.target import Server, connect
from bratscore.cli.settings import Data

app = typer.Typer()


@app.command()
def token(
    email: str,
    team: Annotated[str | None, typer.Option(help="Make the user a member of this team.")] = None,
    organizer: Annotated[bool, typer.Option("--organizer", help="Make the user one.")] = False,
    challenge: Annotated[
        str | None, typer.Option(help="With --organizer: of this challenge, not the whole site.")
    ] = None,
    expires: Annotated[str | None, typer.Option(help="A time with its offset.")] = None,
    data: Data = None,
    server: Server = None,
) -> None:
    """Print a new token, creating the user and the team if they are missing."""
    if (team is not None) == organizer or (challenge and not organizer):
        raise typer.BadParameter("give either --team NAME or --organizer [--challenge SLUG]")
    wanted = {
        "email": email,
        "team": team,
        "organizer_of": challenge,
        "site_organizer": organizer and not challenge,
        "expires_at": expires,
    }
    with connect(data, server) as connection:
        print(connection.json("POST", "/access", json=wanted)["token"])
