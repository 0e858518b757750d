"""Rewrites label maps under other label numbers, from channels, or on the grid of their images."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scoring_core.findings import Code, Finding, Refused, Severity, has_errors
from scoring_core.inputs.grids import locate_window, shape_finding
from scoring_core.inputs.labels import MAX_LABEL, LabelMap
from scoring_core.inputs.names import (
    ANY_LABELS,
    find_cases,
    match_cases,
    settle_by_alias,
    volume_stem,
)
from scoring_core.inputs.sources import Source, memory_file, open_own
from scoring_core.inputs.volumes import read_grid, read_labels
from scoring_core.kernels.masks import LabelRuns
from scoring_core.records import CaseSpec, Grid, InputFile
from scoring_core.workflows.channels import labels_from_channels
from scoring_core.workflows.parallel import Progress, map_cases
from scoring_core.workflows.writing import drafted, encode

_ANY_LABEL = range(MAX_LABEL + 1)

NO_COUNTERPART = Code(
    "label-unmapped",
    Severity.ERROR,
    "A label has no single counterpart in the other convention",
    "Check --from, or say what the label becomes with `--map OLD=NEW`; 0 removes it.",
)
GRID_REPLACED = Code(
    "grid-replaced",
    Severity.WARNING,
    "The grid was replaced, and the voxels were not moved",
    "Lay one result over its MRI. If it is mirrored, flip the array where you save it.",
)


@dataclass(frozen=True)
class Conversion:
    """What `bratscore convert` does to each file. `mapping` gives each label's new number."""

    mapping: Mapping[int, int]  # a label that it lacks is refused
    reverse_axes: bool = False
    channels: tuple[str, ...] = ()  # the nested regions of a 4-D file, in its order


class _Job(NamedTuple):
    file: InputFile
    grid: Grid | None
    name: str


def relabel(labels: LabelMap, mapping: Mapping[int, int], file: str) -> LabelMap:
    """The same map under other numbers, as `conventions.label_map` gives them."""
    if unmapped := [label for label in labels.labels if label not in mapping]:
        found = "label " + ", ".join(map(str, unmapped[:8]))
        expected = "only " + ", ".join(map(str, sorted(mapping)))
        raise Refused([NO_COUNTERPART.at(file, found=found, expected=expected)])
    return labels.renumbered(mapping)


def _fits(file: InputFile, grid: Grid) -> bool:
    try:
        read_grid(file, grid)
    except Refused:
        return False
    return True


def _read_onto(file: InputFile, grid: Grid | None, reverse_axes: bool) -> LabelMap:
    """A file that already lies on the grid is only reoriented; any other takes the grid as is."""
    if grid is None or _fits(file, grid):
        return read_labels(file, _ANY_LABEL, grid)
    labels = read_labels(file, _ANY_LABEL, placed=False)
    shape = labels.grid.shape
    if (
        sorted(shape) != sorted(grid.shape)
        and not reverse_axes
        and (padded := _padded(labels, grid))
    ):
        return padded
    if reverse_axes:
        shape = shape[::-1]
        labels = replace(labels, runs=LabelRuns.of(labels.voxels.T, labels.offset[::-1]))
    if shape != grid.shape:
        raise Refused([shape_finding(shape, grid.shape, file.name)])
    replaced = GRID_REPLACED.at(file.name, found="another grid", expected="the image's")
    return replace(labels, grid=grid, findings=(*labels.findings, replaced))


def _padded(labels: LabelMap, grid: Grid) -> LabelMap | None:
    """The labels on the whole grid, if their header places every one of them within it."""
    if not (located := locate_window(labels.grid, grid)):
        return None
    if not labels.voxels.size:
        return replace(labels, grid=grid)
    orientation, corner = located
    voxels = orientation.apply(labels.voxels)
    within = orientation.move_box(labels.offset, labels.voxels.shape, labels.grid.shape)
    offset = np.add(within, corner)
    if offset.min() < 0 or (offset + voxels.shape > grid.shape).any():
        return None
    return replace(labels, runs=LabelRuns.of(voxels, tuple(offset.tolist())), grid=grid)


def _convert_one(conversion: Conversion, folder: Path, job: _Job) -> tuple[Finding, ...]:
    try:
        file = job.file
        if conversion.channels:
            file = memory_file(file.name, encode(labels_from_channels(file, conversion.channels)))
        labels = _read_onto(file, job.grid, conversion.reverse_axes)
        content = encode(relabel(labels, conversion.mapping, job.file.name))
    except Refused as refusal:
        return refusal.findings
    with (folder / job.name).open("xb") as written:
        written.write(content)
    return labels.findings


def _new_name(case: str, file: InputFile) -> str:
    """The old base name, after the case's id if only its folder held that."""
    stem = volume_stem(file) or ""
    return re.sub(r"[^\w.+ -]", "_", stem if case in stem else f"{case}-seg") + ".nii.gz"


def _plan(source: Source, specs: Sequence[CaseSpec] | None) -> tuple[list[_Job], list[Finding]]:
    grids = {spec.id: spec.grid for spec in specs or ()}
    files = settle_by_alias(source.files, {spec.id: spec.aliases for spec in specs or ()})
    roles = (ANY_LABELS,)
    match = match_cases(list(grids), files, roles) if specs else find_cases(files, roles)
    jobs = [
        _Job(file, grids.get(case.id), _new_name(case.id, file))
        for case in match.cases
        for file in case.files.values()
    ]
    return jobs, [*source.findings, *match.findings]


def convert_source(
    source: Path,
    out: Path,
    conversion: Conversion,
    specs: Sequence[CaseSpec] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[int, list[Finding]]:
    """Write every label map to `out`, a new or empty folder, or none if any is refused.

    With `specs` each gets its case's grid. Gives the number written, and the warnings.
    """
    with open_own(source) as opened, drafted(out) as draft:
        plan, findings = _plan(opened, specs)
        work = partial(_convert_one, conversion, draft)
        findings += [each for found in map_cases(work, plan, jobs, progress) for each in found]
        if has_errors(findings):
            raise Refused(findings)
    return len(plan), findings
