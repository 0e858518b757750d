"""Opens a stored submission or an image's stored output, and pairs the files with the cases."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bratscore.challenges.basis import Basis
from bratscore.containers.output import OUTPUT_LIMITS, about_output
from bratscore.containers.runs import hidden_runs, output_prefix
from bratscore.runtime import Runtime
from bratscore.scoring.results import FULL
from bratscore.submissions.models import Submission
from bratscore.submissions.uploads import fetch_parts, upload_prefix
from scoring_core.findings import Finding, Refused
from scoring_core.inputs.sources import Source, open_source
from scoring_core.records import CaseFiles
from scoring_core.submission import match_submission, split_variants


@dataclass(frozen=True)
class Predictions:
    cases: dict[str, tuple[CaseFiles, ...]]  # by variant; FULL is always there
    findings: dict[str, list[Finding]]  # by variant, about the archive and its names


@contextmanager
def open_predictions(
    runtime: Runtime, basis: Basis, submission: Submission
) -> Iterator[Predictions]:
    """Raises `Refused` for an upload that cannot be opened. Call it outside any session."""
    with runtime.scratch() as folder, ExitStack() as stack:
        opener = _open_outputs if submission.is_image else _open_upload
        cases, findings = {}, {}
        for variant, source in opener(runtime, basis, submission, folder, stack):
            match = match_submission(basis.scheme, basis.manifest, source.files)
            cases[variant], findings[variant] = match.cases, [*source.findings, *match.findings]
        yield Predictions(cases, findings)


def _open_upload(
    runtime: Runtime, basis: Basis, submission: Submission, folder: Path, stack: ExitStack
) -> Iterable[tuple[str, Source]]:
    prefix = upload_prefix(submission.id)
    archive = fetch_parts(runtime.store, prefix, submission.sha256, folder / "upload")
    source = stack.enter_context(open_source(archive, runtime.settings.limits, submission.filename))
    full, variants = split_variants(source.files, basis.variants)
    yield FULL, Source(tuple(full), source.findings)
    yield from ((name, Source(tuple(files))) for name, files in variants.items() if files)


def _open_outputs(
    runtime: Runtime, basis: Basis, submission: Submission, folder: Path, stack: ExitStack
) -> Iterable[tuple[str, Source]]:
    with runtime.database.read() as session:
        runs = hidden_runs(session, submission.id)
    for variant in (FULL, *filter(runs.__contains__, basis.variants)):
        run = runs[variant]
        output = fetch_parts(
            runtime.store, output_prefix(run.id), run.output_sha256, folder / run.id
        )
        try:
            source = stack.enter_context(open_source(output, OUTPUT_LIMITS, "output.zip"))
        except Refused as refusal:
            source = Source((), tuple(map(about_output, refusal.findings)))
        yield variant, source
