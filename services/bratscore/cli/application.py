"""Builds the `bratscore` application, runs it, and turns refusals into exit statuses."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from bratscore.cli import commands
from bratscore.cli.arguments import skip_needless_conversions
from bratscore.cli.discovery import add_commands
from bratscore.cli.output import CommandFailed, errors, print_findings, printable
from scoring_core.findings import PluginFailed, Refused, group_findings


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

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


def build_app(words: Sequence[str]) -> typer.Typer:
    """The application, with as much of it as a call with these arguments needs."""
    app = typer.Typer(callback=_options, no_args_is_help=True, add_completion=False)
    add_commands(app, commands, words)
    return app


def _clean_up_when_terminated() -> None:
    """SIGTERM unwinds, so that temporary files go. A pool's children must still just die."""
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def run() -> None:
    """Run the command in `sys.argv`. It always ends with `SystemExit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # as standard error does: no locale has every name
        sys.stdout.reconfigure(errors="backslashreplace")
    _clean_up_when_terminated()
    try:
        command = typer.main.get_command(build_app(sys.argv[1:]))
        skip_needless_conversions(command)
        command(prog_name="bratscore")
    except Refused as refusal:
        print_findings(group_findings(refusal.findings))
        sys.exit(1)
    except (CommandFailed, OSError, PluginFailed) as failure:
        errors.print(printable(f"Error: {failure}"))
        sys.exit(1)
