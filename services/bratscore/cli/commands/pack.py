"""`bratscore pack`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli import options
from bratscore.cli.expectations import (
    ImagesOption,
    ManifestOption,
    RefOption,
    SchemeOption,
    expectations,
)
from bratscore.cli.output import print_findings, printable, results
from bratscore.cli.progress import progress_bar
from scoring_core.findings import group_findings
from scoring_core.records import Statements

app = typer.Typer()


@app.command()
def pack(
    pred: options.Predictions,
    out: Annotated[Path, typer.Option(help="The zip to write.")],
    scheme: SchemeOption = None,
    ref: RefOption = None,
    manifest: ManifestOption = None,
    images: ImagesOption = None,
    missing: options.Missing = None,
    pred_labels: options.PredLabels = None,
    ref_labels: options.RefLabels = None,
    ref_name: options.RefName = None,
    meant: options.Meant = None,
    jobs: options.Jobs = None,
) -> None:
    """Check your predictions, and write the flat zip that the official portal takes."""
    from scoring_core.workflows.pack import pack_submission

    _check_zip(out, [each for each in (pred, ref, manifest, images) if each])
    stated = Statements(ref_labels, pred_labels, tuple(meant or ()))
    expected, notes = expectations(scheme, stated, ref, ref_name, manifest, images, jobs)
    expected = replace(expected, missing=missing or expected.missing)
    with progress_bar("Packing") as progress:
        packed = pack_submission(
            expected,
            pred,
            out,
            pred_labels=pred_labels,
            meant=stated.meant,
            jobs=jobs,
            progress=progress,
        )
    print_findings(group_findings([*packed.findings, *notes]))
    counts = f"{packed.cases_checked:,} cases, {len(packed.missing_cases):,} missing"
    results.print(printable(f"Wrote {out}: {counts}"))


def _check_zip(out: Path, inputs: list[Path]) -> None:
    if out.suffix.lower() != ".zip" or (out.exists() and not out.is_file()):
        raise typer.BadParameter("give a file whose name ends in .zip", param_hint="--out")
    options.check_output(out, inputs)
