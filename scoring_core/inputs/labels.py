"""Turns stored values into labels, slab by slab and run by run."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.findings import Code, Finding, Severity
from scoring_core.inputs.headers import Header
from scoring_core.kernels.masks import LabelRuns
from scoring_core.kernels.runs import Encoder, Runs, bytes_of
from scoring_core.records import Grid

LABEL_TOLERANCE = 0.05
MAX_LABEL = 255

_FLOAT32_SLACK = 1e-6  # 3.05 in float32 is a little more than 3.05
_FEW_LABELS = 16
_MANY_VALUES = 32

NOT_FINITE = Code(
    "value-not-finite",
    Severity.ERROR,
    "The volume holds NaN or infinity",
    "Find the step that makes them, often a division by zero, and write 0 for background.",
)
NEGATIVE = Code(
    "label-negative",
    Severity.ERROR,
    "The label map holds negative values",
    "Save class numbers, not logits, and write 0 for background and for ignored voxels. "
    "If this is a normalised MRI, give the segmentation in its place.",
)
PROBABILITIES = Code(
    "label-probabilities",
    Severity.ERROR,
    "The volume holds probabilities, not labels",
    "Take the argmax, or apply your threshold, and save the class numbers as uint8. "
    "If this is an MRI scaled to 1, give the segmentation in its place.",
)
FRACTIONS = Code(
    "label-fractional",
    Severity.ERROR,
    "The label map holds values between labels",
    "Resample label maps with nearest-neighbour interpolation, and save them as uint8.",
)
INTENSITIES = Code(
    "label-intensities",
    Severity.ERROR,
    "This looks like an MRI, not a label map",
    "Give the segmentation in its place. Check which folder you named, and which array you saved.",
)
UNKNOWN_LABEL = Code(
    "label-unknown",
    Severity.ERROR,
    "The label map holds a label that the scheme does not have",
    "Use the labels that `bratscore schemes NAME` lists.",
)
FOUR_FOR_THREE = Code(
    "label-4-for-3",
    Severity.ERROR,
    "The labels look like those of 2017 to 2021, where enhancing tumour is 4",
    "State their convention with `--pred-labels 2017` (`--ref-labels` for references, `labels` in "
    "an upload), or renumber them: `bratscore convert --from 2017 --to current`.",
)
THREE_FOR_FOUR = Code(
    "label-3-for-4",
    Severity.ERROR,
    "Enhancing tumour seems to be 3, as it is today and in nnU-Net",
    "State their convention with `--pred-labels` (`--ref-labels` for references, `labels` in an "
    "upload): `nnunet` if oedema is 1, so that 1 and 2 are swapped too, and `current` if it is 2.",
)
NO_BACKGROUND = Code(
    "no-background",
    Severity.WARNING,
    "Every voxel is labelled",
    "Background must be 0. Check for class numbers that start at 1, or an inverted mask.",
)


@dataclass(frozen=True)
class LabelMap:
    """A checked label map on its grid."""

    runs: LabelRuns
    grid: Grid
    findings: tuple[Finding, ...] = ()

    @property
    def labels(self) -> tuple[int, ...]:
        """Those present, in rising order and without 0."""
        return tuple(sorted(self.runs.present))

    @property
    def voxels(self) -> NDArray[np.uint8]:
        """The smallest box that holds every label, indexed i, j, k and in Fortran order.

        It has the shape (0, 0, 0) if there is no label.
        """
        return self._box[0]

    @property
    def offset(self) -> tuple[int, ...]:
        """Where `voxels` begins on the grid."""
        return self._box[1]

    @cached_property
    def _box(self) -> tuple[NDArray[np.uint8], tuple[int, ...]]:
        return self.runs.box()

    def full(self) -> NDArray[np.uint8]:
        """The whole grid, indexed i, j, k and in Fortran order."""
        return self.runs.to_array(self.grid.shape)

    def renumbered(self, mapping: Mapping[int, int]) -> "LabelMap":
        """The same map under other numbers. `mapping` must hold every label that is present."""
        table = np.zeros(MAX_LABEL + 1, np.uint8)
        table[list(self.labels)] = [mapping[label] for label in self.labels]
        return replace(self, runs=self.runs.relabelled(table.take(self.runs.labels)))


class LabelCollector:
    """Takes a volume's slabs in the order of their memory, and notes what is wrong with its values.

    Only each run of equal values is judged, which is far less work than judging each voxel.
    """

    def __init__(self, allowed: Collection[int], header: Header) -> None:
        self._allowed, self._header = allowed, header
        self._runs, self._run_labels = bytearray(), bytearray()  # These grow without a copy.
        self._lowest, self._highest = 0.0, 0.0
        self._not_finite = False
        self._many_values = False
        self._fraction: float | None = None
        self.labels: set[int] = set()

    def add_slabs(self, slabs: Iterable[tuple[int, Any]]) -> None:
        """Take the volume as the bytes of whole slices, each with the index of its first slice."""
        header = self._header
        dtype = np.dtype(np.float64) if header.intercept else header.dtype
        encoder = Encoder(header.grid.shape, dtype, self.add_runs)
        for first, slab in slabs:
            if header.intercept:  # A stored 0 is then no background.
                stored = np.frombuffer(slab, header.dtype).astype(np.float64)
                slab = bytes_of(stored * header.slope + header.intercept)
            encoder.add(slab, 0, 0, first)
        encoder.flush()

    def finish(self) -> LabelRuns:
        """The label map. It means nothing if there are `problems`."""
        runs = np.frombuffer(self._runs, np.int64) if self._runs else np.empty(0, np.int64)
        return LabelRuns(runs, np.frombuffer(self._run_labels, np.uint8))

    def add_runs(self, runs: Runs, values: NDArray[Any]) -> None:
        """Take the next runs in file order, with the value of each."""
        if not len(runs):
            return
        if self._header.slope != 1 and not self._header.intercept:
            values = values.astype(np.float64) * self._header.slope
        if (labels := self._to_labels(values)) is None:
            return
        part = LabelRuns(runs, labels)
        if values.dtype.kind == "f":  # Rounding may have made neighbours equal, or given 0.
            part = part.relabelled(labels)
        self.labels |= part.present
        if all(label in self._allowed for label in self.labels):  # An MRI would fill the memory.
            self._runs += part.runs.data
            self._run_labels += part.labels.data

    def _to_labels(self, values: NDArray[Any]) -> NDArray[np.uint8] | None:
        lowest = 0.0 if values.dtype.kind == "u" else float(values.min())
        highest = float(values.max())
        if not (math.isfinite(lowest) and math.isfinite(highest)):
            self._not_finite = True
            return None
        self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)
        if values.dtype.kind == "f" and not np.array_equal(rounded := np.rint(values), values):
            gaps = np.abs(values - rounded)
            if gaps.max() > LABEL_TOLERANCE + _FLOAT32_SLACK:
                self._fraction = float(values.flat[gaps.argmax()])
                return None
            values = rounded
        in_range = round(lowest) >= 0 and round(highest) <= MAX_LABEL
        if not (in_range or self._many_values):
            self._many_values = len(np.unique(values)) > _MANY_VALUES
        return values.astype(np.uint8, copy=False) if in_range else None

    def problems(self, file: str) -> list[Finding]:
        """The errors in the values, once the collector has finished."""
        allowed = self._allowed
        expected = "the labels " + _listed({0, *allowed})
        faults = [(NOT_FINITE, "NaN or infinity")] if self._not_finite else []
        if self._looks_like_mri(allowed):
            faults.append((INTENSITIES, f"intensities up to {self._highest:.6g}"))
        elif self._lowest < -LABEL_TOLERANCE - _FLOAT32_SLACK:
            faults.append((NEGATIVE, f"values down to {self._lowest:.4g}"))
        elif self._fraction is not None:
            code = PROBABILITIES if self._highest <= 1 + LABEL_TOLERANCE else FRACTIONS
            faults.append((code, f"values such as {self._fraction:.4g}"))
        elif round(self._highest) > MAX_LABEL:
            faults.append((UNKNOWN_LABEL, f"values up to {self._highest:.10g}, as an MRI has"))
        elif unknown := self.labels - set(allowed):
            code = _convention_code(self.labels, set(allowed) - {0})
            faults.append((code, f"label {_listed(unknown)}"))
        return [code.at(file, found=found, expected=expected) for code, found in faults]

    def _looks_like_mri(self, allowed: Collection[int]) -> bool:
        """Interpolated labels stay near the labels, and an odd numbering has few values."""
        is_graded = self._many_values or self._fraction is not None
        is_high = self._highest > max([_MANY_VALUES, *allowed])
        is_logits = self._lowest < -self._highest / 2
        return is_high and not is_logits and (is_graded or len(self.labels) > _MANY_VALUES)


def _convention_code(present: set[int], allowed: set[int]) -> Code:
    if allowed == {1, 2, 3} and present <= {1, 2, 4}:
        return FOUR_FOR_THREE
    if allowed == {1, 2, 4} and present <= {1, 2, 3}:
        return THREE_FOR_FOUR
    return UNKNOWN_LABEL


def _listed(labels: Collection[int]) -> str:
    shown = ", ".join(map(str, sorted(labels)[:_FEW_LABELS]))
    return shown if len(labels) <= _FEW_LABELS else f"{shown} and more"
