"""`bratscore check`."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import print_findings, results
from bratscore.cli.progress import progress_bar
from scoring_core.findings import Finding, Refused, group_findings, has_errors
from scoring_core.records import Manifest

app = typer.Typer()


@app.command()
def check(
    pred: options.Predictions,
    scheme: Annotated[
        str | None, typer.Option(help=f"{options.SCHEME_HELP} A manifest brings its own.")
    ] = None,
    ref: Annotated[
        Path | None, typer.Option(exists=True, help="Check against the references.")
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Check against a phase's manifest."),
    ] = None,
    images: Annotated[
        Path | None, typer.Option(exists=True, help="Check against the cases' MRI volumes.")
    ] = None,
    missing: options.Missing = None,
    jobs: options.Jobs = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Find every fault in a submission's files, without scoring it."""
    from scoring_core.pipeline import check_submission

    if [ref, manifest, images].count(None) != 2:
        raise typer.BadParameter("give one of --ref, --manifest and --images")
    try:
        expected, notes = _expectations(scheme, ref, manifest, images, jobs)
        expected = replace(expected, missing=missing or expected.missing)
        with progress_bar("Checking") as progress:
            checked = check_submission(
                expected, pred, jobs=jobs, progress=progress, follow_links=True
            )
    except Refused as refusal:
        _report(refusal.findings, as_json)
        raise typer.Exit(1) from refusal
    _report([*checked.findings, *notes], as_json)
    if not as_json:
        absent = f"{len(checked.missing_cases):,} missing (policy: {expected.missing})"
        results.print(f"Valid: {checked.cases_checked:,} cases checked, {absent}")


def _expectations(
    scheme: str | None,
    ref: Path | None,
    manifest: Path | None,
    images: Path | None,
    jobs: int | None,
) -> tuple[Manifest, tuple[Finding, ...]]:
    from scoring_core import pipeline
    from scoring_core.inputs.sources import open_own

    if manifest:
        return _manifest_for(scheme, manifest), ()
    if scheme is None:
        raise typer.BadParameter("it is needed with --ref and --images", param_hint="--scheme")
    loaded = options.scheme_option(scheme)
    if images:
        with open_own(images) as source:
            return pipeline.manifest_from_images(loaded, source.files), ()
    assert ref is not None
    with progress_bar("Reading references") as progress:
        return pipeline.manifest_from_references(loaded, ref, jobs=jobs, progress=progress)


def _manifest_for(scheme: str | None, path: Path) -> Manifest:
    from scoring_core.inputs.sources import local_file
    from scoring_core.submission import read_manifest

    manifest = read_manifest(local_file(path))
    name = manifest.scheme.get("name")
    if scheme and options.scheme_option(scheme).name != name:
        raise typer.BadParameter(f"the manifest is for {name!r}", param_hint="--scheme")
    return manifest


def _report(findings: Iterable[Finding], as_json: bool) -> None:
    findings = list(findings)
    groups = group_findings(findings)
    if as_json:
        report = {"valid": not has_errors(findings), "findings": [asdict(g) for g in groups]}
        print(json.dumps(report, indent=2))
    else:
        print_findings(groups)
