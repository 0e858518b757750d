"""`bratscore analyse`."""

from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import print_findings, printable, results
from bratscore.cli.outputs import check_new_folder
from bratscore.cli.progress import steps_bar
from scoring_core.findings import group_findings
from scoring_core.inputs.ranking_choices import Method

app = typer.Typer()


@app.command()
def analyse(
    teams: Annotated[
        list[Path],
        typer.Argument(
            exists=True, metavar="TEAM...", help="Each team's folder or archive, named after it."
        ),
    ],
    scheme: Annotated[str, typer.Option(help=options.SCHEME_HELP)],
    ref: Annotated[Path, typer.Option(exists=True, help="The references: a folder or archive.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the result.")],
    cohorts: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A table of case and cohort or site."),
    ] = None,
    second_ref: Annotated[
        Path | None,
        typer.Option(exists=True, help="Another rater's references, of some or all cases."),
    ] = None,
    title: Annotated[str, typer.Option(help="The report's title.")] = "Results",
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric or column to rank. Repeatable."),
    ] = None,
    method: Annotated[
        Method | None,
        typer.Option(case_sensitive=False, help="How teams are ranked. By default the scheme's."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**63 - 1, help="Fixes shuffles and samples.")
    ] = None,
    missing: options.Missing = None,
    ref_labels: options.RefLabels = None,
    pred_labels: options.PredLabels = None,
    ref_name: options.RefName = None,
    meant: options.Meant = None,
    jobs: options.Jobs = None,
) -> None:
    """Write a challenge's results: the ranking, hard cases, fusion and suspect references."""
    from scoring_core.ranking.options import RankingOptions
    from scoring_core.segmentation.cohorts import with_cohorts
    from scoring_core.workflows.analyse import AnalysisOptions, analyse_folders, can_analyse
    from scoring_core.workflows.analyse.folders import team_names

    try:
        team_names(teams)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="TEAM") from error
    check_new_folder(out, [ref, *teams, *filter(None, [second_ref])])
    loaded = options.scheme_option(scheme)
    if not can_analyse(loaded):
        raise typer.BadParameter(f"{scheme} is no segmentation scheme", param_hint="--scheme")
    given = {name: each for name, each in (("method", method), ("seed", seed)) if each is not None}
    chosen = AnalysisOptions(
        title,
        RankingOptions.model_validate(given),
        tuple(metric or ()),
        missing or loaded.default_missing,
    )
    stated = (with_cohorts(loaded, cohorts) if cohorts else loaded).stating(
        ref_labels=ref_labels, pred_labels=pred_labels, meant=meant or ()
    )
    with steps_bar() as progress:
        analysed = analyse_folders(
            stated,
            ref,
            teams,
            out,
            chosen,
            second_references=second_ref,
            ref_name=ref_name,
            jobs=jobs,
            progress=progress,
        )
    print_findings(group_findings(analysed.findings))
    results.print(printable(f"Wrote {out / 'report.html'}"))
