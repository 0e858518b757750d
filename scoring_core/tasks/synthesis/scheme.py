"""The synthesis task behind the interface that every task shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.findings import Code, Refused, Severity
from scoring_core.inputs.documents import validate
from scoring_core.inputs.names import Role
from scoring_core.inputs.volumes import Volume, read_intensities, read_labels
from scoring_core.kernels import compiled, smoothing
from scoring_core.records import CaseFiles, CaseOutcome, CaseSpec, Column, Explanation, InputFile
from scoring_core.tasks import base
from scoring_core.tasks.casewise import CasewiseScheme
from scoring_core.tasks.similarity import intensity_range
from scoring_core.tasks.synthesis.metrics import Scan, masked_ssim

LABELS, UNNAMED = "labels", "synthesized"
SEQUENCES = ("t1n", "t1c", "t2w", "t2f")
_ANY_LABEL = range(256)

NOT_ONE_SEQUENCE = Code(
    "synthesis-not-one-sequence",
    Severity.ERROR,
    "A reference case does not have exactly one MRI sequence",
    "Beside each case's `seg` file, keep only the sequence that was withheld from the teams.",
)
OTHER_SEQUENCE = Code(
    "synthesis-other-sequence",
    Severity.ERROR,
    "A case has no one image of the sequence that it lacked",
    "Send the sequence that the case's inputs lack, once, and name the file after it.",
)
NO_CONTRAST = Code(
    "synthesis-no-contrast",
    Severity.ERROR,
    "The image has no range of intensities",
    "Give an MRI volume whose brain is brighter than its background, and above 0.",
)

# SSIM's worst is −1 and not 0, since a bad prediction can score below 0.
COLUMNS = (
    Column("ssim_tumour", "ssim", "tumour", "SSIM", "higher", -1.0, 1.0, "dropped"),
    Column("ssim_healthy", "ssim", "healthy", "SSIM", "higher", -1.0, 1.0, "dropped"),
)


@dataclass(frozen=True)
class SynthesisReference:
    """The withheld scan and its tumour, on one grid."""

    spec: CaseSpec
    scan: Scan
    tumour: NDArray[np.bool_]
    findings: base.Findings


def build(definition: Mapping[str, Any], file: str) -> "SynthesisScheme":
    """The scheme of a synthesis definition. Raises `Refused`, with findings that name `file`."""
    return SynthesisScheme(validate(base.TaskRules, definition, file), COLUMNS, file)


class SynthesisScheme(CasewiseScheme[SynthesisReference]):
    """Scores a synthesised MRI sequence by its SSIM inside and outside the tumour."""

    _by_sequence = tuple(Role(name, (name,), required=False) for name in SEQUENCES)
    reference_roles = (Role(LABELS, ("seg",)), *_by_sequence)
    # A team may send its three inputs along with the image that it made.
    prediction_roles = (Role(UNNAMED, ("", "inference"), required=False), *_by_sequence)

    def read_reference(self, case: CaseFiles) -> SynthesisReference:
        present = [name for name in SEQUENCES if name in case.files]
        if len(present) != 1:
            found, expected = " and ".join(present) or "none", "one of " + ", ".join(SEQUENCES)
            name = case.files[LABELS].name
            raise Refused([NOT_ONE_SEQUENCE.at(name, found=found, expected=expected)])
        file = case.files[present[0]]
        truth = read_intensities(file)
        labels = read_labels(case.files[LABELS], _ANY_LABEL, truth.grid)
        tumour = np.zeros(truth.grid.shape, bool, order="F")
        box = zip(labels.offset, labels.voxels.shape, strict=True)
        tumour[tuple(slice(at, at + size) for at, size in box)] = labels.voxels > 0
        spec = CaseSpec(case.id, case.id, truth.grid, sequence=present[0])
        findings = truth.findings + labels.findings
        return SynthesisReference(spec, _scan(truth, file), tumour, findings)

    def inspect_reference(self, reference: SynthesisReference) -> CaseOutcome:
        return CaseOutcome(findings=reference.findings)

    def pack_reference(self, reference: SynthesisReference) -> bytes:
        scan = reference.scan
        arrays = {"voxels": scan.voxels, "range": (scan.low, scan.high), "tumour": reference.tumour}
        return base.pack(reference.spec, reference.findings, **arrays)

    def unpack_reference(self, packed: bytes) -> SynthesisReference:
        spec, findings, arrays = base.unpack(packed)
        scan = Scan(arrays["voxels"], *arrays["range"].tolist())
        return SynthesisReference(spec, scan, arrays["tumour"], findings)

    def check_case(self, spec: CaseSpec, case: CaseFiles) -> CaseOutcome:
        if spec.sequence:
            return CaseOutcome(findings=_read(_wanted(spec, case), spec)[1])
        # The grid is that of the team's own images, and nothing says which file will be scored.
        read = [_read(file, spec)[1] for file in case.files.values()]
        return CaseOutcome(findings=tuple(each for findings in read for each in findings))

    def score_case(self, reference: SynthesisReference, case: CaseFiles) -> CaseOutcome:
        scan, findings = _read(_wanted(reference.spec, case), reference.spec)
        masks = {"ssim_tumour": reference.tumour, "ssim_healthy": ~reference.tumour}
        values = {name: masked_ssim(reference.scan, scan, mask) for name, mask in masks.items()}
        return CaseOutcome(values, findings)

    def warm_up(self) -> None:
        compiled.load(smoothing.__name__)

    def explain(self) -> Explanation:
        files = [
            ("ID-SEQUENCE.nii.gz", "The one of t1n, t1c, t2w and t2f that the case's inputs lack."),
            ("Intensities", "Any finite values, on any scale. Negative ones count as 0."),
        ]
        scores = [
            (
                "Normalisation",
                "Each image is clipped to its own 0.5th and 99.5th percentiles, and scaled to run "
                "from 0 to 1.",
            ),
            (
                "ssim_tumour",
                "The 3-D structural similarity with all but the tumour set to 0. It is the mean "
                "over the whole volume, and so stays close to 1. It is blank without a tumour.",
            ),
            ("ssim_healthy", "The same with the tumour set to 0."),
        ]
        worst = [(column.name, f"{column.worst:g}") for column in self.columns]
        sections = {"Files": files, "Scores": scores, "Worst values": worst}
        return Explanation(self.description or self.title, sections)


def _wanted(spec: CaseSpec, case: CaseFiles) -> InputFile:
    fitting = [case.files[role] for role in (spec.sequence, UNNAMED) if role in case.files]
    if len(fitting) != 1:
        names = [file.name for file in fitting or case.files.values()]
        expected = f"one file, {spec.id}-{spec.sequence}.nii.gz"
        raise Refused([OTHER_SEQUENCE.at(names[0], found=" and ".join(names), expected=expected)])
    return fitting[0]


def _read(file: InputFile, spec: CaseSpec) -> tuple[Scan, base.Findings]:
    image = read_intensities(file, spec.grid)
    return _scan(image, file), image.findings


def _scan(image: Volume, file: InputFile) -> Scan:
    low, high = intensity_range(image.voxels)
    if high <= low:
        found = f"99% of the voxels at or below {high:g}"
        raise Refused([NO_CONTRAST.at(file.name, found=found, expected="an MRI volume")])
    return Scan(image.voxels, low, high)
