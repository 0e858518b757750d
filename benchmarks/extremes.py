"""Pathological predictions under every procedure, against honest ones on the same grid."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import nibabel
import numpy as np

from benchmarks.eras import on_common_labels
from benchmarks.support.cases import BRATS_SHAPE, LARGE_SHAPE, Pair, pairs_of_shape, scratch
from benchmarks.support.measuring import cpu_seconds, usage
from benchmarks.support.report import Report
from scoring_core.synthetic import Labels, write_labels

_SCHEMES = ("2026-mets", "2026-gli", "2025-gli", "2023-mets", "2021-gli")
_GIB_IN_MIB = 1024


def _predictions(honest: Labels) -> Iterator[tuple[str, Labels]]:
    """Labels are mixed where they can be, so that no two regions share their work."""
    random = np.random.default_rng(0)
    volume = np.full_like(honest, 3)
    volume[:3], volume[3:6] = 2, 1
    yield "all tumour", volume
    volume = honest.copy(order="F")
    places = random.choice(volume.size, 50_000, replace=False)
    volume.flat[places] = random.integers(1, 5, len(places))
    yield "50,000 stray voxels", volume
    volume = np.zeros_like(honest)
    lattice = volume[::2, ::2, ::2]
    lattice[:] = random.choice([1, 2, 3], lattice.shape, p=[0.1, 0.1, 0.8])
    yield f"{math.prod(lattice.shape):,} lesions", volume


def _seconds(pairs: list[Pair], name: str, repeats: int) -> float:
    scheme = on_common_labels(name)
    scheme.warm_up()
    return sum(cpu_seconds(partial(p.score_cold, scheme), repeats) for p in pairs) / len(pairs)


def _reference_lesions(pair: Pair) -> float:
    """Each is measured against the whole prediction under some procedures."""
    values = pair.score_cold(on_common_labels("2023-mets"))
    return sum(cell or 0 for name, cell in values.items() if name.startswith(("Num_TP", "Num_FN")))


def run() -> bool:
    report = Report()
    for shape in (BRATS_SHAPE, LARGE_SHAPE):
        pairs = pairs_of_shape(shape)
        typical = {name: _seconds(pairs, name, 3) for name in _SCHEMES}
        hardest = max(pairs, key=_reference_lesions)
        image = nibabel.Nifti1Image.from_filename(hardest.prediction)
        for kind, volume in _predictions(np.asarray(image.dataobj, np.uint8)):
            pair = replace(hardest, prediction=scratch("extreme") / "prediction.nii.gz")
            write_labels(pair.prediction, volume, image.affine)
            label = f"{'×'.join(map(str, shape))}, {kind}"
            for name in _SCHEMES:
                seconds = _seconds([pair], name, 2)
                detail = f"{1000 * seconds:.0f} ms"
                report.at_most(f"{label}, {name}", seconds / typical[name], 50, 10, detail)
            peak_mib = usage([sys.executable, "-m", __name__, *pair.paths]).peak_mib
            report.at_most(
                f"{label}, of 1 GiB", peak_mib / _GIB_IN_MIB, 1, 1, f"{peak_mib:.0f} MiB"
            )
    return report.passed


if __name__ == "__main__":  # the process whose memory is measured
    for scheme_name in _SCHEMES:
        Pair("case", Path(sys.argv[1]), Path(sys.argv[2])).score_cold(on_common_labels(scheme_name))
