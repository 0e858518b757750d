import typer

from bratscore.cli import admin
from bratscore.cli.discovery import add_commands

app = typer.Typer()
_admin = typer.Typer(no_args_is_help=True, help="Run a challenge, locally or on a remote service.")
add_commands(_admin, admin)
app.add_typer(_admin, name="admin", rich_help_panel="Run the service")
