"""The `bratscore` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from bratscore.cli import commands
from bratscore.cli.discovery import add_commands
from bratscore.cli.output import CommandFailed, errors, print_findings, printable
from scoring_core.findings import Refused, group_findings


def _print_version(asked: bool) -> None:
    if asked:
        print(version("bratscore"))
        raise typer.Exit


def _options(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Score, check and rank BraTS submissions, or run a challenge."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    add_commands(app, commands)
    return app


def main() -> None:
    try:
        build_app()(prog_name="bratscore")
    except Refused as refusal:
        print_findings(group_findings(refusal.findings))
        sys.exit(1)
    except (CommandFailed, OSError) as failure:
        errors.print(printable(f"Error: {failure}"))
        sys.exit(1)
