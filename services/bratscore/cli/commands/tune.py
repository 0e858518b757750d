"""`bratscore tune` and `bratscore postprocess`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import print_findings, print_table, printable, results
from bratscore.cli.outputs import check_new_folder
from bratscore.cli.progress import progress_bar
from scoring_core.findings import group_findings

if TYPE_CHECKING:
    from scoring_core.workflows.tune import Tuned

app = typer.Typer()


@app.command()
def tune(
    scheme: Annotated[str, typer.Option(help=options.SCHEME_HELP)],
    ref: Annotated[Path, typer.Option(exists=True, help="The references: a folder or an archive.")],
    pred: options.Predictions,
    out: Annotated[Path, typer.Option(help="The rules.yaml to write.")],
    missing: options.Missing = None,
    pred_labels: options.PredLabels = None,
    ref_labels: options.RefLabels = None,
    ref_name: options.RefName = None,
    meant: options.Meant = None,
    jobs: options.Jobs = None,
) -> None:
    """Find the lesion sizes below which removing predictions raises your ranked scores."""
    from scoring_core.workflows.tune import tune as search

    options.check_output(out, [ref, pred, Path(scheme)])
    loaded = options.segmentation_option(scheme)
    loaded = loaded.stating(ref_labels=ref_labels, pred_labels=pred_labels, meant=meant or ())
    with progress_bar("Tuning") as progress:
        tuned = search(
            loaded, ref, pred, missing=missing, ref_name=ref_name, jobs=jobs, progress=progress
        )
    options.write_whole(out, tuned.as_yaml().encode())
    print_findings(group_findings(tuned.findings))
    _print_gains(tuned, out)


def _print_gains(tuned: "Tuned", out: Path) -> None:
    print_table(["column", "without rules", "with rules", "cross-validated"], tuned.table())
    verdict = (
        f"Gain on a scale from 0 to 1: {tuned.fitted_gain:.3f} fitted, "
        f"{tuned.cross_validated_gain:.3f} cross-validated."
        if tuned.rules.rules
        else "No rule helps on cases that did not choose it, so none is recommended."
    )
    tried = f"Tried {tuned.rule_sets_tried:,} rule sets on {tuned.cases:,} cases."
    results.print(printable(f"{tried} {verdict} Wrote {out}"))


@app.command()
def postprocess(
    rules: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="The file that `tune` wrote.")
    ],
    pred: options.Predictions,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the result.")],
    meant: options.Meant = None,
    jobs: options.Jobs = None,
) -> None:
    """Remove small lesions from label maps, keeping the files' names and grids."""
    from scoring_core.workflows.postprocess import postprocess_folder

    check_new_folder(out, [pred])
    with progress_bar("Post-processing") as progress:
        count, findings = postprocess_folder(
            pred, rules, out, meant=meant or (), jobs=jobs, progress=progress
        )
    print_findings(group_findings(findings))
    results.print(printable(f"Wrote {count:,} label maps to {out}"))
