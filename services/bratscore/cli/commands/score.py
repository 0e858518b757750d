"""`bratscore score`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import print_findings
from bratscore.cli.progress import progress_bar
from scoring_core.findings import group_findings

app = typer.Typer()


@app.command()
def score(
    scheme: Annotated[str, typer.Option(help=options.SCHEME_HELP)],
    ref: Annotated[
        Path, typer.Option(exists=True, help="The references: a folder, an archive or a CSV.")
    ],
    pred: options.Predictions,
    out: Annotated[
        Path | None, typer.Option(help="Where the CSV goes. By default standard output.")
    ] = None,
    missing: options.Missing = None,
    jobs: options.Jobs = None,
) -> None:
    """Score predictions against references."""
    from bratscore.cli.summary import print_summary
    from scoring_core.pipeline import score_submission

    if out == Path("-"):
        out = None
    if out:
        options.check_output(out, [ref, pred, Path(scheme)])
    loaded = options.scheme_option(scheme)
    with progress_bar("Scoring") as progress:
        scored = score_submission(loaded, ref, pred, missing=missing, jobs=jobs, progress=progress)
    if out:
        options.write_whole(out, scored.result.csv)
    else:
        sys.stdout.buffer.write(scored.result.csv)
        sys.stdout.flush()
    print_findings(group_findings(scored.findings))
    with redirect_stdout(sys.stdout if out else sys.stderr):
        print_summary(loaded, scored.result)
