"""Every library call, command, route and page, on a small input and on one ten times as large.

`python -m benchmarks.wide PATTERN` times only the rows whose names match a regular expression.
"""

from benchmarks.wide import image, library, local_commands, routes, service_commands
from benchmarks.wide.table import print_table, print_worst

SECTIONS = (
    library.SECTION,
    local_commands.SECTION,
    image.SECTION,
    service_commands.SECTION,
    routes.REST,
    routes.PAGES,
)


def run(pattern: str = "") -> bool:
    """False if a call or a command fails, or if a route refuses its request or fails."""
    rows = [row for section in SECTIONS for row in print_table(section, pattern)]
    print_worst(rows)
    failures = sum(row.failed for row in rows)
    print(f"\nRows: {len(rows)}. Refused or failed, and so without a time: {failures}.")
    return not failures
