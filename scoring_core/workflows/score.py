"""Scores or checks a folder or an archive, for any task."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from scoring_core.findings import (
    Code,
    Finding,
    Refused,
    Severity,
    has_errors,
    refuse_doubts,
    with_owner,
)
from scoring_core.inputs.names import aliases_of, find_images
from scoring_core.inputs.sources import Source, local_file, memory_file, open_own, open_source
from scoring_core.inputs.tables import NO_TABLE, read_table
from scoring_core.presentation.tabular import Rows, Tabular
from scoring_core.records import (
    CaseFiles,
    CaseOutcome,
    CaseSpec,
    InputFile,
    Limits,
    Manifest,
    Match,
    MissingPolicy,
    Result,
)
from scoring_core.scheme import Scheme
from scoring_core.schemes import build_scheme
from scoring_core.workflows import arguments, steps
from scoring_core.workflows.arguments import PathLike, SchemeLike
from scoring_core.workflows.parallel import Progress, map_cases
from scoring_core.workflows.submission import (
    about_variant,
    build_manifest,
    match_submission,
    read_manifest,
    split_variants,
)

_UPLOAD = Limits()

# One case's files and outcomes, by submission. None stands for a submission that lacks the case.
Sides = Sequence[CaseFiles | None]
Outcomes = Sequence[CaseOutcome | None]
Work = Callable[[Scheme[Any], Any, Sides], tuple[Outcomes, Any]]  # as `score_each`

NO_IMAGES = Code(
    "images-unusable",
    Severity.ERROR,
    "The images do not say what the submission must hold",
    "Give the folder of the cases' MRI volumes. A table needs the phase's manifest instead.",
)


@dataclass(frozen=True)
class Scored(Tabular):
    """What `score_submission` gives: the result table, and each case's outcome and findings."""

    result: Result  # its findings are those that the service would give
    specs: tuple[CaseSpec, ...]
    outcomes: dict[str, CaseOutcome]  # by case id, for the cases that were sent
    findings: tuple[Finding, ...]  # the result's, then those about the references

    def table_rows(self) -> tuple[str, Rows]:
        """A row for each case by its id or, for a CSV task, for each subject."""
        if rows := self.result.rows:
            return "case", {s.id: rows[s.row_name] for s in self.specs if s.row_name in rows}
        table = read_table(memory_file("subjects", self.result.ranking_csv))
        columns = list(enumerate(table.header))[1:]
        return "subject", {
            row.cells[0]: {name: table.number(row, at) for at, name in columns}
            for row in table.rows
        }


@dataclass(frozen=True)
class Checked(Tabular):
    """What `check_submission` gives for a submission that would be accepted."""

    cases_checked: int
    missing_cases: tuple[str, ...]
    findings: tuple[Finding, ...]

    def table_rows(self) -> tuple[str, Rows]:
        return "finding", dict(enumerate(map(asdict, self.findings)))


class _Done(NamedTuple):
    spec: CaseSpec | None  # None if the reference is unusable
    about_reference: CaseOutcome
    outcomes: Outcomes = ()
    more: Any = None


def _about_references(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """A reference and its prediction may have the same name."""
    return tuple(with_owner("references", findings))


@contextmanager
def open_references(
    scheme: Scheme[Any], path: Path, ref_name: str | None = None
) -> Iterator[Match]:
    """The cases of a folder, archive or table of the caller's own. Findings may be errors."""
    arguments.require(ref_name or "", str, "ref_name")
    with ExitStack() as stack:
        try:
            source = stack.enter_context(open_own(path))
        except Refused as refusal:
            raise Refused(_about_references(refusal.findings)) from refusal
        found = steps.find_references(scheme, source.files, ref_name)
        findings = _about_references(
            [*source.findings, *refuse_doubts(found.findings, scheme.stated.meant)]
        )
        if not found.cases:
            raise Refused(findings)
        yield Match(found.cases, findings)


def score_each(scheme: Scheme[Any], reference: Any, predictions: Sides) -> tuple[Outcomes, None]:
    """The plain work on a case for `score_side_by_side`, which gives nothing but outcomes."""
    score = partial(steps.score_case, scheme, reference)
    return [score(each) if each else None for each in predictions], None


def _do_case(scheme: Scheme[Any], work: Work, files: tuple[CaseFiles, Sides]) -> _Done:
    truth, predictions = files
    try:
        reference = scheme.read_reference(truth)
    except Refused as refusal:
        return _Done(None, CaseOutcome(findings=refusal.findings))
    spec = steps.with_aliases(reference.spec, truth)
    about_reference = steps.inspect_reference(scheme, reference)
    return _Done(spec, about_reference, *work(scheme, reference, predictions))


def _reference_findings(scheme: Scheme[Any], truth: Match, done: Sequence[_Done]) -> list[Finding]:
    findings = steps.review_references(scheme, [each.about_reference for each in done])
    return [*truth.findings, *_about_references(findings)]


def _share_names(done: _Done) -> _Done:
    """Each outcome arrives with its own copy of the column names, which outweigh its numbers."""
    outcomes = [
        each and replace(each, values={sys.intern(k): v for k, v in each.values.items()})
        for each in done.outcomes
    ]
    return done._replace(outcomes=outcomes)


def score_submission(
    scheme: SchemeLike,
    references: PathLike,
    predictions: PathLike,
    *,
    missing: str | None = None,
    ref_labels: str | None = None,
    pred_labels: str | None = None,
    meant: str | Iterable[str] = (),
    ref_name: str | None = None,
    add: str | Iterable[str] = (),
    limits: Limits = _UPLOAD,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Scored:
    """Score a folder, archive or table of predictions against the references.

    `missing` is "worst", "exclude" or "reject", by default the scheme's own. `Scheme.stating`
    explains `ref_labels`, `pred_labels` and `meant`. Where a case has several label maps,
    `ref_name` is what follows the id in the reference's name. `add` names further measures, such
    as "assd". Raises `Refused` with every finding if any is an error, and `ValueError` or
    `TypeError` for a wrong argument.
    """
    scheme = arguments.scheme(scheme, add).stating(
        ref_labels=ref_labels, pred_labels=pred_labels, meant=meant
    )
    arguments.require(limits, Limits, "limits")
    scored, _ = score_side_by_side(
        scheme,
        references,
        {"": predictions},
        missing=missing,
        ref_name=ref_name,
        limits=limits,
        jobs=jobs,
        progress=progress,
    )
    return scored[""]


def score_side_by_side(
    scheme: Scheme[Any],
    references: PathLike,
    submissions: Mapping[str, PathLike],
    work: Work = score_each,
    *,
    missing: str | None = None,
    ref_name: str | None = None,
    limits: Limits = _UPLOAD,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[dict[str, Scored], dict[str, Any]]:
    """Score submissions as `score_submission` does, reading each reference only once.

    Gives their results by name, and by case id what else `work` gave. The findings of a refusal
    carry the submission's name, unless that is empty.
    """
    policy, jobs = arguments.missing(missing, scheme), arguments.jobs(jobs)
    references = arguments.path(references)
    paths = {name: arguments.path(path) for name, path in submissions.items()}
    with ExitStack() as stack:
        truth = stack.enter_context(open_references(scheme, references, ref_name))
        matches = {}
        for name, path in paths.items():
            with _refusal_of(name):
                source = stack.enter_context(open_source(path, limits, follow_links=True))
                matches[name] = _match(scheme, truth, source)
        sent = [{case.id: case for case in match.cases} for match in matches.values()]
        scheme.warm_up()
        cases = [(case, [each.get(case.id) for each in sent]) for case in truth.cases]
        do_case = partial(_do_case, scheme, work)
        done = map_cases(do_case, cases, jobs, progress, compact=_share_names)
    scored = {}
    for side, (name, match) in enumerate(matches.items()):
        with _refusal_of(name):
            scored[name] = _conclude(scheme, truth, done, side, policy, match.findings)
    return scored, {each.spec.id: each.more for each in done if each.spec}


@contextmanager
def _refusal_of(name: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if not name:
            raise
        raise Refused(with_owner(name, refusal.findings)) from refusal


def _match(scheme: Scheme[Any], truth: Match, source: Source) -> Match:
    """The source's predictions by case, with all findings so far. Refuses if there is none."""
    if has_errors(truth.findings):
        # While the cases are in doubt, a right prediction may seem to belong to none.
        raise Refused(truth.findings)
    match = steps.match_predictions(scheme, truth, source.files)
    findings = (*source.findings, *match.findings)
    if not match.cases:
        raise Refused([*findings, *truth.findings])
    return replace(match, findings=findings)


def _conclude(
    scheme: Scheme[Any],
    truth: Match,
    done: Sequence[_Done],
    side: int,
    policy: MissingPolicy,
    earlier: Sequence[Finding],
) -> Scored:
    specs = tuple(each.spec for each in done if each.spec)
    outcomes = {each.spec.id: own for each in done if each.spec and (own := each.outcomes[side])}
    about_references = _reference_findings(scheme, truth, done)
    if has_errors(about_references):
        if len(specs) == len(done):
            sent_findings = steps.gather_findings(scheme, specs, outcomes, policy, earlier)
        else:  # a review of the set would blame the predictions for the unusable references
            sent_findings = [*earlier, *(f for each in outcomes.values() for f in each.findings)]
        raise Refused([*about_references, *sent_findings])
    try:
        result = steps.conclude(scheme, specs, outcomes, policy, earlier)
    except Refused as refusal:
        # A warning about the references, such as a case without labels, may be the real cause.
        warnings = [each for each in about_references if each.severity is Severity.WARNING]
        raise Refused([*refusal.findings, *warnings]) from None
    return Scored(result, specs, outcomes, (*result.findings, *about_references))


def manifest_from_references(
    scheme: Scheme[Any],
    references: Path,
    *,
    missing: MissingPolicy | None = None,
    ref_name: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[Manifest, tuple[Finding, ...]]:
    """Read and check every reference. Gives their manifest, with the warnings and notes."""
    with open_references(scheme, references, ref_name) as truth:
        scheme.warm_up()
        cases = [(case, ()) for case in truth.cases]
        done = map_cases(partial(_do_case, scheme, score_each), cases, jobs, progress)
    findings = tuple(_reference_findings(scheme, truth, done))
    if has_errors(findings):
        raise Refused(findings)
    return build_manifest(scheme, [each.spec for each in done if each.spec], missing), findings


def manifest_from_images(
    scheme: Scheme[Any], files: Sequence[InputFile], missing: MissingPolicy | None = None
) -> Manifest:
    """The cases and grids of a participant's MRI volumes. Only their headers are read."""
    if any(each.code == NO_TABLE.name for each in scheme.match([], []).findings):
        found = f"the scheme {scheme.name}, which scores a table"
        raise Refused([NO_IMAGES.at("images", found=found, expected="a task on volumes")])
    return build_manifest(scheme, specs_from_images(files), missing)


def specs_from_images(files: Sequence[InputFile]) -> list[CaseSpec]:
    """Each case's grid is that of its first image, which its others must share."""
    from scoring_core.inputs.volumes import read_grid

    specs, findings = [], list[Finding]()
    for case, (first, *others) in find_images(files).items():
        try:
            grid = read_grid(first, any_channels=True)
            specs.append(CaseSpec(case, case, grid, aliases=aliases_of([first, *others])))
            for image in others:
                read_grid(image, grid, any_channels=True)
        except Refused as refusal:
            findings += with_owner("images", refusal.findings)
    if not specs and not findings:
        findings.append(NO_IMAGES.at("images", found="no volume", expected=".nii.gz files"))
    if findings:
        raise Refused(findings)
    return specs


def _check_pair(scheme: Scheme[Any], pair: tuple[CaseSpec, CaseFiles]) -> CaseOutcome:
    return steps.check_case(scheme, *pair)


def check_submission(
    manifest: Manifest | PathLike,
    predictions: PathLike,
    *,
    pred_labels: str | None = None,
    meant: str | Iterable[str] = (),
    limits: Limits = _UPLOAD,
    jobs: int | None = None,
    progress: Progress | None = None,
    follow_links: bool = False,
) -> Checked:
    """Check predictions as scoring would, but against a manifest and without the references.

    `manifest` is a `Manifest` or the path of a phase's manifest file. The other arguments are those
    of `score_submission`. Raises `Refused`, with every finding, if scoring would refuse.
    """
    if not isinstance(manifest, Manifest):
        manifest = read_manifest(local_file(arguments.path(manifest)))
    scheme = build_scheme(manifest.scheme, "manifest").stating(pred_labels=pred_labels, meant=meant)
    predictions, jobs = arguments.path(predictions), arguments.jobs(jobs)
    specs = [spec for spec in manifest.cases if spec.id not in manifest.ignored_cases]
    check = partial(_check_set, scheme, manifest, specs, jobs, progress)
    with open_source(predictions, limits, follow_links=follow_links) as source:
        main, variants = split_variants(source.files, manifest.variants)
        checked = check(main)
        findings = [*source.findings, *checked.findings]
        for variant, files in variants.items():
            findings += about_variant(variant, check(files).findings) if files else []
    if has_errors(findings):
        raise Refused(findings)
    return replace(checked, findings=tuple(findings))


def _check_set(
    scheme: Scheme[Any],
    manifest: Manifest,
    specs: Sequence[CaseSpec],
    jobs: int | None,
    progress: Progress | None,
    files: Sequence[InputFile],
) -> Checked:
    match = match_submission(scheme, manifest, files)
    sent = {case.id: case for case in match.cases}
    if not sent and has_errors(match.findings):
        return Checked(*_count_cases(specs, {}), match.findings)
    scheme.warm_up()
    pairs = [(spec, sent[spec.id]) for spec in specs if spec.id in sent]
    checked = map_cases(partial(_check_pair, scheme), pairs, jobs, progress)
    outcomes = {spec.id: outcome for (spec, _), outcome in zip(pairs, checked, strict=True)}
    findings = steps.gather_findings(scheme, specs, outcomes, manifest.missing, match.findings)
    return Checked(*_count_cases(specs, outcomes), tuple(findings))


def _count_cases(
    specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome]
) -> tuple[int, tuple[str, ...]]:
    """How many were sent, and which are missing. To its author, a table's cases are its rows."""
    sent: dict[str, bool] = {}
    for spec in specs:
        if not spec.subjects:
            sent[spec.id] = spec.id in outcomes
            continue
        rows = outcomes.get(spec.id, CaseOutcome()).facts.get("predictions", ())
        sent |= {subject: row is not None for subject, row in zip_longest(spec.subjects, rows)}
    return sum(sent.values()), tuple(case for case, present in sent.items() if not present)
