"""How commands speak: results on standard output, everything else on standard error."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scoring_core.findings import FindingGroup, Severity

# Markup is off because names of files and teams are printed.
results = Console(markup=False, highlight=False, emoji=False)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTE: "bold"}
_EXAMPLES_SHOWN = 3
_IGNORED_SHOWN = 20
_UNWRAPPED_WIDTH = 10_000


class CommandFailed(Exception):
    """Ends the command with its message and exit status 1."""


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_findings(groups: Iterable[FindingGroup]) -> None:
    for group in groups:
        times = f" ({group.count} times)" if group.count > 1 else ""
        heading = f"{group.severity} {group.code}"
        errors.print(Text.assemble((heading, _STYLES[group.severity]), f": {group.title}{times}"))
        shown = group.examples[:_EXAMPLES_SHOWN]
        for each in shown:
            errors.print(printable(f"  {each.file}: found {each.found}; expected {each.expected}"))
        if others := group.files[len({each.file for each in shown}) :]:
            # Every file that needs mending is named, but thousands may have been ignored.
            named = others[:_IGNORED_SHOWN] if group.severity is Severity.NOTE else others
            rest = f" and {len(others) - len(named):,} more" if named != others else ""
            errors.print(printable(f"  also: {', '.join(named)}{rest}"))
        errors.print(printable(f"  fix: {group.fix}"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    table = Table(title=printable(title), title_justify="left", box=None, pad_edge=False)
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
    if not results.is_terminal:
        results.width = _UNWRAPPED_WIDTH
    results.print(table)
