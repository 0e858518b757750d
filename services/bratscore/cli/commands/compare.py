"""`bratscore compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import (
    CommandFailed,
    format_cell,
    print_findings,
    print_table,
    printable,
    results,
)
from bratscore.cli.outputs import check_outputs
from bratscore.cli.progress import progress_bar
from scoring_core.findings import group_findings
from scoring_core.records import Convention

if TYPE_CHECKING:
    from scoring_core.segmentation.scheme import SegmentationScheme
    from scoring_core.workflows.compare import Comparison, Row

app = typer.Typer()

_BAR_CHARACTERS = 30


@app.command()
def compare(
    scheme: Annotated[
        list[str], typer.Option(help=f"Repeat it, or separate with commas. {options.SCHEME_HELP}")
    ],
    ref: Annotated[Path, typer.Option(exists=True, help="The references: a folder or an archive.")],
    pred: Annotated[
        Path, typer.Option(exists=True, help="Your predictions: a folder or an archive.")
    ],
    labels: Annotated[
        Convention | None,
        typer.Option(
            case_sensitive=False,
            help="The labels of references and predictions. By default the first scheme's.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the table as CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw it to an SVG, PNG or PDF file.")] = None,
    missing: options.Missing = None,
    meant: options.Meant = None,
    jobs: options.Jobs = None,
) -> None:
    """Score the same files under several schemes, side by side."""
    from scoring_core.workflows.compare import compare_schemes

    names = [name for each in scheme for name in _split(each)]
    if plot:
        _check_format(plot)
    check_outputs({"--out": out, "--plot": plot}, [ref, pred, *map(Path, names)])
    schemes = _load(names)
    with progress_bar("Scoring") as progress:
        comparison = compare_schemes(
            schemes,
            ref,
            pred,
            labels=labels,
            missing=missing,
            meant=meant or (),
            jobs=jobs,
            progress=progress,
        )
    if out:
        options.write_whole(out, comparison.csv())
    if plot:
        from scoring_core.workflows import compare_plot

        if not any(row.ranked for row in comparison.rows):
            raise CommandFailed("there is nothing to plot: every ranked column is blank")
        options.write_whole(plot, compare_plot.plot(comparison, plot.suffix[1:].lower()))
    print_findings(group_findings(comparison.findings))
    _print_means(comparison)
    _print_bars(comparison)


def _split(option: str) -> list[str]:
    parts = [option] if Path(option).is_file() else option.split(",")
    return [part.strip() for part in parts if part.strip()]


def _check_format(plot: Path) -> None:
    from scoring_core.workflows.compare_plot import FORMATS

    if plot.suffix[1:].lower() not in FORMATS:
        endings = ", ".join(f".{each}" for each in FORMATS)
        raise typer.BadParameter(f"{plot} ends in none of {endings}", param_hint="--plot")


def _load(names: list[str]) -> dict[str, "SegmentationScheme"]:
    schemes: dict[str, SegmentationScheme] = {}
    for name in dict.fromkeys(names):
        loaded = options.segmentation_option(name)
        schemes[name if loaded.name in schemes else loaded.name] = loaded
    if len(schemes) < 2:
        raise typer.BadParameter("name two or more schemes", param_hint="--scheme")
    return schemes


def _print_means(comparison: "Comparison") -> None:
    first = next(iter(comparison.results.values()))
    missing = f"{len(first.missing_cases):,} missing (policy: {first.policy})"
    results.print(f"{first.cases_scored:,} cases scored, {missing}")
    for name, changes in comparison.conversions.items():
        if changes:
            steps = ", ".join(f"{old} as {new or 'background'}" for old, new in changes.items())
            results.print(printable(f"{name} reads label {steps}"))
    rows = [
        [row.metric, row.region.upper(), *(_cell(row, name) for name in comparison.results)]
        for row in comparison.rows
    ]
    print_table(["Mean", "Region", *comparison.results], rows)
    results.print("* ranked by default")


def _cell(row: "Row", scheme: str) -> str:
    if scheme not in row.means:
        return ""
    return format_cell(row.means[scheme]) + ("*" if scheme in row.ranked else "")


def _print_bars(comparison: "Comparison") -> None:
    """Each scheme's ranked Dice, which is the number that people quote."""
    mark = "#" if results.console().options.ascii_only else "█"
    bars = [
        [region.upper(), name, row.metric, f"{mean:.3f}", mark * round(mean * _BAR_CHARACTERS)]
        for region in comparison.shared_regions()
        for name in comparison.results
        for row in comparison.rows
        if row.region == region and row.metric.endswith("Dice") and name in row.ranked
        if (mean := row.means[name]) is not None
    ]
    if bars:
        results.print()
        print_table(["Region", "Scheme", "Ranked Dice", "Mean", ""], bars)
