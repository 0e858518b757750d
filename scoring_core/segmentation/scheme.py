"""A segmentation scheme behind the interface that every task shares."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from scoring_core.findings import Code, Finding, Refused, Severity
from scoring_core.inputs import names
from scoring_core.inputs.documents import WRONG_VALUE, validate
from scoring_core.records import (
    CaseFiles,
    CaseOutcome,
    CaseSpec,
    Cell,
    Explanation,
    Grid,
    InputFile,
    Match,
    MissingPolicy,
    Result,
)
from scoring_core.scheme import Scheme
from scoring_core.schemes import case_table
from scoring_core.schemes.conventions import convention_of, enhancing_labels
from scoring_core.segmentation.columns import build_columns, missing_row, ranked_columns
from scoring_core.segmentation.consistency import mistakes
from scoring_core.segmentation.definition import Definition
from scoring_core.segmentation.explanation import explain
from scoring_core.segmentation.numbering import Numbering, label_facts

if TYPE_CHECKING:
    from scoring_core.inputs.volumes import LabelMap
    from scoring_core.segmentation.case import Case
    from scoring_core.segmentation.reference import LabelReference

ROLE = "labels"

REFERENCES_UNLIKELY = Code(
    "references-unlikely",
    Severity.WARNING,
    "No reference has any label, enhancing tumour or background",
    "Check the references' numbers against `bratscore schemes NAME`. If enhancing tumour is 4, as "
    "until 2022, state `--ref-labels 2017` or the phase's `reference_labels`.",
)


def build(definition: Mapping[str, Any], file: str) -> "SegmentationScheme":
    """The scheme of a segmentation definition. Raises `Refused`, with findings that name `file`."""
    rules = validate(Definition, dict(definition), file)
    wrong = [
        WRONG_VALUE.at(file, found=found, expected=wanted) for found, wanted in mistakes(rules)
    ]
    if wrong:
        raise Refused(wrong)
    return SegmentationScheme(rules)


def outcome_of(case: "Case", prediction: "LabelMap") -> CaseOutcome:
    """A case's values, with what reading its prediction has shown."""
    return CaseOutcome(case.values(), prediction.findings, label_facts(prediction.runs))


class SegmentationScheme(Scheme["LabelReference"]):
    """Scores one label map for each case, by the regions, lesion rules and metrics of `rules`.

    NumPy and the kernels are imported only by the methods that read voxels, so that listing or
    explaining a scheme stays quick.
    """

    revision = 3

    def __init__(self, rules: Definition) -> None:
        self.rules = rules
        self.name, self.title = rules.name, rules.title or rules.name
        self.definition = rules.model_dump(mode="json", exclude_none=True)
        # The order of regions is the order of columns, and a database's JSON need not keep it.
        self.definition["regions"] = [
            {"name": name, **region} for name, region in self.definition["regions"].items()
        ]
        self.labels = tuple(sorted(rules.labels))
        self.columns = build_columns(rules)
        self.ranked = ranked_columns(rules, self.columns)
        self.ref_numbering = self.pred_numbering = Numbering(self.labels, convention_of(self))

    def _adopt_conventions(self) -> None:
        regions = [region.labels for region in self.rules.regions.values()]
        self.ref_numbering, self.pred_numbering = (
            self.ref_numbering.stated_as(each, regions, self.name)
            for each in (self.stated.ref_labels, self.stated.pred_labels)
        )

    def explain(self) -> Explanation:
        return explain(self.rules)

    def find_references(self, files: Sequence[InputFile]) -> Match:
        return names.find_cases(files)

    def match(self, case_ids: Sequence[str], files: Sequence[InputFile]) -> Match:
        return names.match_cases(case_ids, files)

    def read_reference(self, case: CaseFiles) -> "LabelReference":
        file = case.files[ROLE]
        by_file = self.rules.table.row_names == "file_name"
        row_name = names.name_with_id(case.id, file) if by_file else case.id
        return self.prepare(self.read_reference_labels(file), case.id, row_name)

    def read_reference_labels(self, file: InputFile) -> "LabelMap":
        """A reference's label map, in the scheme's numbers."""
        return self.ref_numbering.read(file)

    def read_labels(self, file: InputFile, grid: Grid | None = None) -> "LabelMap":
        """A prediction's label map, in the scheme's numbers and on its reference's `grid`."""
        return self.pred_numbering.read(file, grid)

    def prepare(
        self, labels: "LabelMap", case_id: str = "", row_name: str = ""
    ) -> "LabelReference":
        """Encode a label map, already in the scheme's numbers, as a reference for `compare`."""
        from scoring_core.segmentation.reference import LabelReference

        spec = CaseSpec(case_id, row_name, labels.grid)
        return LabelReference(spec, labels.grid, labels.runs, labels.findings)

    def inspect_reference(self, reference: "LabelReference") -> CaseOutcome:
        return CaseOutcome(findings=reference.findings, facts=label_facts(reference.labels))

    def review_references(self, inspected: Sequence[CaseOutcome]) -> list[Finding]:
        """Add findings if the references as a whole seem to use another year's label numbers.

        Checking each file cannot reveal this. For example, the old labels 1, 2 and 4 are all
        allowed in a scheme where 4 is the resection cavity.
        """
        findings = super().review_references(inspected)
        if misnumbered := self.ref_numbering.review(inspected):
            return [*findings, *misnumbered]
        used = {label for each in inspected for label in each.facts["labels"]}
        wanted = sorted(enhancing_labels(self) or self.labels)
        if used.isdisjoint(wanted):
            found = "only " + ", ".join(map(str, [0, *sorted(used)]))
            expected = "also " + " or ".join(map(str, wanted))
            findings.append(REFERENCES_UNLIKELY.at("all files", found=found, expected=expected))
        elif sum(each.code == "no-background" for each in findings) >= len(inspected):
            found, expected = "no voxel of 0 in any reference", "0 as the background"
            findings.append(REFERENCES_UNLIKELY.at("all files", found=found, expected=expected))
        return findings

    def pack_reference(self, reference: "LabelReference") -> bytes:
        return reference.pack()

    def unpack_reference(self, packed: bytes) -> "LabelReference":
        from scoring_core.segmentation.reference import LabelReference

        return LabelReference.unpack(packed)

    def check_case(self, spec: CaseSpec, case: CaseFiles) -> CaseOutcome:
        prediction = self.read_labels(case.files[ROLE], spec.grid)
        facts = label_facts(prediction.runs)
        return CaseOutcome({}, prediction.findings, facts)

    def score_case(self, reference: "LabelReference", case: CaseFiles) -> CaseOutcome:
        prediction = self.read_labels(case.files[ROLE], reference.grid)
        return outcome_of(self.compare(reference, prediction), prediction)

    def compare(self, reference: "LabelReference", prediction: "LabelMap") -> "Case":
        """The case, ready to give its values or its lesions. Both must lie on one grid."""
        from scoring_core.segmentation.case import Case

        predicted, grid = prediction.runs, reference.grid
        return Case(self.rules, reference.labels, predicted, grid.shape, grid.spacing_mm)

    def review(
        self, specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome], policy: MissingPolicy
    ) -> list[Finding]:
        missing = case_table.review_missing(specs, outcomes, policy)
        misnumbered = self.pred_numbering.review(outcomes.values())
        return [*missing, *(misnumbered or case_table.review_labels(self.labels, outcomes))]

    def missing_values(self, spec: CaseSpec) -> dict[str, Cell]:
        """The values that this case gets if it is missing under the policy `worst`, by column."""
        if spec.grid is None:
            return {column.name: column.worst for column in self.columns}
        return missing_row(self.rules, spec.grid)

    def tabulate(
        self, specs: Sequence[CaseSpec], outcomes: Mapping[str, CaseOutcome], policy: MissingPolicy
    ) -> Result:
        layout = case_table.Layout(self.rules.table.first_header, self.rules.table.summary)
        return case_table.tabulate(
            specs, outcomes, policy, self.columns, layout, self.missing_values
        )

    def warm_up(self) -> None:
        from scoring_core.segmentation.warming import warm_up

        warm_up(self.rules)
