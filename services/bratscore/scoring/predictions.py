"""Opens a stored submission, and pairs its files with the cases."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bratscore.challenges.basis import Basis
from bratscore.runtime import Runtime
from bratscore.scoring.results import FULL
from bratscore.submissions.models import Submission
from bratscore.submissions.uploads import fetch_upload
from scoring_core.findings import Finding
from scoring_core.inputs.sources import open_source
from scoring_core.records import CaseFiles
from scoring_core.submission import match_submission, split_variants


@dataclass(frozen=True)
class Predictions:
    cases: dict[str, tuple[CaseFiles, ...]]  # by variant; FULL is always there
    findings: list[Finding]


def about_variant(variant: str, findings: Iterable[Finding]) -> list[Finding]:
    return [
        each
        if variant == FULL or variant in each.file
        else replace(each, file=f"{variant}/{each.file}")
        for each in findings
    ]


@contextmanager
def open_predictions(
    runtime: Runtime, basis: Basis, submission: Submission
) -> Iterator[Predictions]:
    """Raises `Refused` for an archive that cannot be opened."""
    with runtime.scratch() as folder:
        archive = fetch_upload(runtime.store, submission, folder / "upload")
        with open_source(archive, runtime.settings.limits, submission.filename) as source:
            full, variants = split_variants(source.files, basis.variants)
            sent = {FULL: full} | {name: files for name, files in variants.items() if files}
            cases, findings = {}, list(source.findings)
            for variant, files in sent.items():
                match = match_submission(basis.scheme, basis.manifest, files)
                cases[variant] = match.cases
                findings += about_variant(variant, match.findings)
            yield Predictions(cases, findings)
