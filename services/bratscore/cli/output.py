"""How commands speak: results on standard output, everything else on standard error."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, TextIO

import typer

from scoring_core.findings import FindingGroup, Severity

if TYPE_CHECKING:
    from rich.console import Console

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_EXAMPLES_SHOWN = 3
_IGNORED_SHOWN = 20
_UNWRAPPED_WIDTH = 10_000


class Stream:
    """Standard output or standard error. Only what must be laid out pays for importing rich."""

    def __init__(self, name: Literal["stdout", "stderr"]) -> None:
        self._name = name
        self.redirected_to: TextIO | None = None

    @property
    def file(self) -> TextIO:
        return self.redirected_to or getattr(sys, self._name)

    @property
    def is_terminal(self) -> bool:
        """Whether it is a terminal that can show styles and redraw a line."""
        return bool(self.file and self.file.isatty()) and os.environ.get("TERM") != "dumb"

    def print(self, line: str = "", *, bold: bool = False) -> None:
        """Print the line as it is, without wrapping it."""
        if self.file:  # A process may have been started without the stream.
            print(self.bold(line) if bold else line, file=self.file, flush=True)

    def bold(self, text: str, colour: str | None = None) -> str:
        """The text in bold, if this stream can show that."""
        if not self.is_terminal:
            return text
        return typer.style(text, bold=True, fg=None if os.environ.get("NO_COLOR") else colour)

    def console(self) -> "Console":
        """For tables, paragraphs and bars. Markup is off, as names of files and teams are shown."""
        from rich.console import Console

        # Messages pass through the console while it draws a bar, and must not be folded then.
        folds = self._name == "stdout"
        return Console(
            file=self.file, markup=False, highlight=False, emoji=False, soft_wrap=not folds
        )


results, errors = Stream("stdout"), Stream("stderr")


class CommandFailed(Exception):
    """Ends the command with its message and exit status 1."""


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_findings(groups: Iterable[FindingGroup]) -> None:
    for group in groups:
        times = f" ({group.count} times)" if group.count > 1 else ""
        heading = printable(f"{group.severity} {group.code}")
        heading = errors.bold(heading, _COLOURS.get(group.severity))
        errors.print(f"{heading}: {printable(group.title)}{times}")
        shown = group.examples[:_EXAMPLES_SHOWN]
        for each in shown:
            errors.print(printable(f"  {each.file}: found {each.found}; expected {each.expected}"))
        if others := group.files[len({each.file for each in shown}) :]:
            # Every file that needs mending is named, but thousands may have been ignored.
            named = others[:_IGNORED_SHOWN] if group.severity == Severity.NOTE else others
            rest = f" and {len(others) - len(named):,} more" if named != others else ""
            errors.print(printable(f"  also: {', '.join(named)}{rest}"))
        errors.print(printable(f"  fix: {group.fix}"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich.table import Table

    table = Table(title=printable(title), title_justify="left", box=None, pad_edge=False)
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
    console = results.console()
    if not results.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    console.print(table)


def format_cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3e}" if 0 < abs(value) < 0.001 else f"{value:.4f}"
