"""`bratscore fuse`."""

from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import print_findings, printable, results
from bratscore.cli.outputs import check_new_folder
from bratscore.cli.progress import progress_bar
from scoring_core.findings import group_findings
from scoring_core.records import FusionMethod

app = typer.Typer()


@app.command()
def fuse(
    teams: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            metavar="DIR DIR...",
            help="Each team's folder or archive. A tie goes to the first.",
        ),
    ],
    scheme: Annotated[str, typer.Option(help=options.SCHEME_HELP)],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the result.")],
    method: Annotated[
        FusionMethod, typer.Option(case_sensitive=False, help="How each region is decided.")
    ] = FusionMethod.MAJORITY,
    pred_labels: options.PredLabels = None,
    jobs: options.Jobs = None,
) -> None:
    """Write the consensus of several teams' or models' predictions."""
    from scoring_core.workflows.fuse import fuse_folders

    if len({team.resolve() for team in teams}) < max(len(teams), 2):
        raise typer.BadParameter("give two or more, each once", param_hint="DIR")
    check_new_folder(out, teams)
    loaded = options.segmentation_option(scheme)
    with progress_bar("Fusing") as progress:
        count, findings = fuse_folders(
            loaded, teams, out, method=method, pred_labels=pred_labels, jobs=jobs, progress=progress
        )
    print_findings(group_findings(findings))
    results.print(printable(f"Wrote {count:,} label maps to {out}"))
