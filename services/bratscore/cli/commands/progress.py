"""A team's results over time, and the comparison of two of its submissions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli.answers import print_line, print_rows
from bratscore.cli.commands.diff import print_differences
from bratscore.cli.options import check_output, write_whole
from bratscore.cli.remote import (
    PANEL,
    AsJson,
    ChallengeOption,
    PhaseOption,
    logged_in,
    phase_name,
    print_json,
    say,
)

if TYPE_CHECKING:
    from bratscore.client.types import TeamProgress

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def progress(
    challenge: ChallengeOption = "",
    phase: PhaseOption = "",
    team: Annotated[str, typer.Option(help="An organizer names the team.")] = "",
    as_json: AsJson = False,
) -> None:
    """List the ranked scores of your team's submissions, oldest first."""
    with logged_in(as_json) as client:
        found = client.progress(phase_name(challenge, phase), team=team)
        (print_json if as_json else _print_progress)(found)


def _print_progress(found: "TeamProgress") -> None:
    from scoring_core.presentation.formats import number

    if not found.steps:
        return say("No submission has been scored yet.")
    if found.feedback == "guarded":
        say("This phase shows your team's best scores up to each submission, rounded.")
    names = [column.name for column in found.columns]
    rows = (
        [step.id, step.title, step.arrived_at, *(number(step.values[name]) for name in names)]
        for step in reversed(found.steps)
    )
    return print_rows(["id", "name", "arrived", *names], rows)


@app.command(rich_help_panel=PANEL)
def diff_submissions(
    a: Annotated[str, typer.Argument(metavar="A", help="A submission's id.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another, to the same phase.")],
    out: Annotated[Path | None, typer.Option(help="Also write the differences as CSV.")] = None,
    as_json: AsJson = False,
) -> None:
    """Is submission B better than A? As `diff`, on the hidden references."""
    if out:
        check_output(out, [])
    with logged_in(as_json) as client:
        comparison = client.compare(a, b)
        if out:
            write_whole(out, client.comparison_csv(a, b))
        if as_json:
            return print_json(comparison)
        print_line(f"A is {comparison.a.title}, and B is {comparison.b.title}.")
        return print_differences(comparison, comparison.case_count)
