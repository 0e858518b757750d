"""`bratscore schemes`: list the bundled schemes, or explain one."""

from typing import Annotated

import typer

from bratscore.cli.options import scheme_option
from bratscore.cli.output import print_table, printable, results

app = typer.Typer()


@app.command()
def schemes(
    name: Annotated[
        str | None, typer.Argument(help="A bundled scheme, or the path of your own YAML file.")
    ] = None,
) -> None:
    """List the scoring schemes, or check one and explain it."""
    from scoring_core.schemes import bundled_titles

    if name is None:
        newest_first = sorted(bundled_titles().items(), key=lambda row: row[0][:4], reverse=True)
        print_table(["Scheme", "Title"], newest_first)
        return
    scheme = scheme_option(name)
    explanation = scheme.explain()
    results.print(printable(f"{scheme.name}: {scheme.title}"), bold=True)
    results.console().print(printable(" ".join(explanation.summary.split())))
    for title, entries in explanation.sections.items():
        results.print()
        print_table([title, ""], entries)
