"""The inpainting task behind the interface that every task shares."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.findings import Code, Finding, Severity
from scoring_core.inputs.documents import validate
from scoring_core.inputs.names import Role
from scoring_core.inputs.volumes import Volume, read_intensities
from scoring_core.kernels import compiled, smoothing
from scoring_core.records import CaseFiles, CaseOutcome, CaseSpec, Column, Explanation
from scoring_core.tasks.base import TaskRules
from scoring_core.tasks.casewise import CasewiseScheme
from scoring_core.tasks.inpainting import metrics
from scoring_core.tasks.inpainting.metrics import LOWEST_PSNR_DB
from scoring_core.tasks.inpainting.reference import MASK, TRUTH, VOIDED, InpaintingReference

IMAGE = "inpainted"

RESCALED = Code(
    "inpainting-rescaled",
    Severity.WARNING,
    "The image looks normalised",
    "Undo your normalisation: intensities are compared on the scale of the voided image.",
)

# SSIM's worst is −1 and not 0, since a bad prediction can score below 0.
COLUMNS = (
    Column("ssim", "ssim", "", "SSIM", "higher", -1.0, 1.0),
    Column("mse", "mse", "", "MSE", "lower", 1.0, 0.0),
    Column("rmse", "rmse", "", "RMSE", "lower", 1.0, 0.0),
    Column("msle", "msle", "", "MSLE", "lower", math.log(2) ** 2, 0.0),
    Column("mae", "mae", "", "MAE", "lower", 1.0, 0.0),
    Column("psnr", "psnr", "", "PSNR", "higher", LOWEST_PSNR_DB),
    Column("psnr_eps", "psnr_eps", "", "PSNR (finite)", "higher", LOWEST_PSNR_DB),
    Column("psnr_01", "psnr_01", "", "PSNR with peak 1", "higher", 0.0),
    Column("psnr_01_eps", "psnr_01_eps", "", "PSNR with peak 1 (finite)", "higher", 0.0),
)


def build(definition: Mapping[str, Any], file: str) -> "InpaintingScheme":
    """The scheme of an inpainting definition. Raises `Refused`, with findings that name `file`."""
    return InpaintingScheme(validate(TaskRules, definition, file), COLUMNS, file)


class InpaintingScheme(CasewiseScheme[InpaintingReference]):
    """Scores an inpainted T1 image by its similarity to the truth inside the healthy mask."""

    reference_roles = (
        Role(TRUTH, ("t1n",)),
        Role(MASK, ("mask-healthy",)),
        Role(VOIDED, ("t1n-voided", "voided")),
    )
    prediction_roles = (Role(IMAGE, ("t1n-inference", "inference", "t1n", "")),)
    public_roles = frozenset({MASK, VOIDED})

    def read_reference(self, case: CaseFiles) -> InpaintingReference:
        return InpaintingReference.read(case)

    def inspect_reference(self, reference: InpaintingReference) -> CaseOutcome:
        return CaseOutcome(findings=reference.findings)

    def pack_reference(self, reference: InpaintingReference) -> bytes:
        return reference.pack()

    def unpack_reference(self, packed: bytes) -> InpaintingReference:
        return InpaintingReference.unpack(packed)

    def check_case(self, spec: CaseSpec, case: CaseFiles) -> CaseOutcome:
        return CaseOutcome(findings=_read(spec, case)[1])

    def score_case(self, reference: InpaintingReference, case: CaseFiles) -> CaseOutcome:
        image, findings = _read(reference.spec, case)
        truth = reference.normalised(reference.truth)
        prediction = reference.normalised(reference.masked(image.voxels))
        data_range = max(_range(each, image.voxels.size) for each in (truth, prediction))
        ssim = metrics.ssim(truth, prediction, reference.mask, data_range)
        return CaseOutcome({"ssim": ssim, **metrics.errors(truth, prediction)}, findings)

    def warm_up(self) -> None:
        compiled.load(smoothing.__name__)

    def explain(self) -> Explanation:
        files = [
            ("ID-t1n-inference.nii.gz", "The inpainted image, on the voided image's grid."),
            ("Intensities", "Any finite values, on the scale of the voided image."),
        ]
        scores = [
            (
                "Normalisation",
                "Both images are set to 0 outside the healthy mask, clipped to the 0.5th and "
                "99.5th percentiles of the voided image, and scaled to run from 0 to 1.",
            ),
            ("ssim", "Structural similarity of each 2-D slice, averaged over the mask."),
            ("mse, rmse, mae", "The mean squared error in the mask, its root, the mean error."),
            ("msle", "The mean squared difference of ln(1 + x)."),
            ("psnr, psnr_01", "In dB, against the brightest true value in the mask, or against 1."),
            ("psnr_eps, psnr_01_eps", "The same, kept finite for a perfect prediction."),
        ]
        worst = [(column.name, f"{column.worst:.4g}") for column in self.columns]
        sections = {"Files": files, "Scores": scores, "Worst values": worst}
        return Explanation(self.description or self.title, sections)


def _read(spec: CaseSpec, case: CaseFiles) -> tuple[Volume, tuple[Finding, ...]]:
    file = case.files[IMAGE]
    image = read_intensities(file, spec.grid)
    if (highest := float(image.voxels.max())) > 1:
        return image, image.findings
    found = f"no value above {highest:.4g}"
    warning = RESCALED.at(file.name, found=found, expected="the scanner's intensities")
    return image, (*image.findings, warning)


def _range(masked: NDArray[np.float64], volume_voxels: int) -> float:
    """Of the whole volume, which is 0 wherever the mask does not reach."""
    return float(masked.max() - (masked.min() if masked.size == volume_voxels else 0))
