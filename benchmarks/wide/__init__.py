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


def run(pattern: str = "") -> None:
    """A call or a command that fails, or a route that answers 500, ends the run."""
    print_worst([row for section in SECTIONS for row in print_table(section, pattern)])
