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
from scoring_core.workflows.synthetic import Labels, write_labels

_BUNDLED = ("2026-mets", "2026-gli", "2025-gli", "2025-mets", "2023-mets", "2021-gli")
_SCHEMES = (*_BUNDLED, "2025-mets, pooled", "2023-mets, pooled")  # as an organizer may combine them
_REPEATS, _SLOW_SECONDS = 3, 0.3  # A slow case is timed once.
_GIB_IN_MIB = 1024
_CROWD = 400  # lesions in a generated reference, far more than in any of the real ones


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


def _seconds(pairs: list[Pair], name: str) -> float:
    scheme, total = on_common_labels(name), 0.0
    scheme.warm_up()
    for pair in pairs:
        first = cpu_seconds(partial(pair.score_cold, scheme), 1)
        is_slow = first > _SLOW_SECONDS
        total += first if is_slow else cpu_seconds(partial(pair.score_cold, scheme), _REPEATS)
    return total / len(pairs)


def _reference_lesions(pair: Pair) -> float:
    """Each is measured against the whole prediction under some procedures."""
    values = pair.score_cold(on_common_labels("2023-mets"))
    return sum(cell or 0 for name, cell in values.items() if name.startswith(("Num_TP", "Num_FN")))


def _crowded(like: Pair) -> Pair:
    """Small lesions all over the brain, and a prediction that is one voxel off."""
    image = nibabel.Nifti1Image.from_filename(like.reference)
    middle, random = np.array(image.shape) / 2, np.random.default_rng(1)
    sites = np.argwhere(np.ones([side // 16 for side in image.shape])) * 16 + 8
    sites = sites[np.linalg.norm((sites - middle) / (0.8 * middle), axis=1) < 1]
    from_centre = np.linalg.norm(np.indices((9, 9, 9)) - 4, axis=0)
    volume = np.zeros(image.shape, np.uint8, order="F")
    for site in random.choice(sites, _CROWD, replace=False):
        radius = random.uniform(2.6, 4.2)
        layers = [from_centre <= each for each in (1, radius - 0.8, radius)]
        volume[tuple(slice(at - 4, at + 5) for at in site)] = np.select(layers, [1, 3, 2])
    folder = scratch("crowded")
    pair = Pair("crowded", folder / "reference.nii.gz", folder / "prediction.nii.gz")
    write_labels(pair.reference, volume, image.affine)
    write_labels(pair.prediction, np.roll(volume, 1, axis=0), image.affine)
    return pair


def _spoiled(honest: Pair) -> Iterator[tuple[str, Pair]]:
    image = nibabel.Nifti1Image.from_filename(honest.prediction)
    for kind, volume in _predictions(np.asarray(image.dataobj, np.uint8)):
        pair = replace(honest, prediction=scratch("extreme") / "prediction.nii.gz")
        write_labels(pair.prediction, volume, image.affine)
        yield kind, pair


def run() -> bool:
    report = Report()
    for shape in (BRATS_SHAPE, LARGE_SHAPE):
        pairs = pairs_of_shape(shape)
        typical = {name: _seconds(pairs, name) for name in _SCHEMES}
        crowded = _crowded(pairs[0])
        honest = {name: _seconds([crowded], name) for name in _SCHEMES}
        for title, start, usual in (
            ("against a typical case", max(pairs, key=_reference_lesions), typical),
            (f"{_CROWD} reference lesions, against their honest prediction", crowded, honest),
        ):
            print(f"{'×'.join(map(str, shape))}, {title}")
            for kind, pair in _spoiled(start):
                for name in _SCHEMES:
                    seconds = _seconds([pair], name)
                    detail = f"{1000 * seconds:.0f} ms"
                    if usual is not typical:
                        detail += f", {seconds / typical[name]:.0f} typical cases"
                    report.at_most(f"  {kind}, {name}", seconds / usual[name], 50, 10, detail)
                peak_mib = usage([sys.executable, "-m", __name__, *pair.paths]).peak_mib
                share = peak_mib / _GIB_IN_MIB
                report.at_most(f"  {kind}, of 1 GiB", share, 1, 1, f"{peak_mib:.0f} MiB")
    return report.passed


if __name__ == "__main__":  # the process whose memory is measured
    for scheme_name in _SCHEMES:
        Pair("case", Path(sys.argv[1]), Path(sys.argv[2])).score_cold(on_common_labels(scheme_name))
