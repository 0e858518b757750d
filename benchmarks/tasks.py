"""A full-size case of each volume task, against decoding and against only inflating its files."""

import gzip
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.typing import NDArray

from benchmarks.support.measuring import cpu_seconds
from benchmarks.support.report import Report
from scoring_core.inputs.sources import local_file
from scoring_core.inputs.streams import PIECE_BYTES, unzipped
from scoring_core.inputs.volumes import Volume, read_intensities
from scoring_core.records import CaseFiles, InputFile
from scoring_core.scheme import Reference, Scheme
from scoring_core.schemes import load_scheme

SHAPE = (240, 240, 155)
CASE = "BraTS-GLI-00001-000"
MAX_RATIO = 3

Volumes = Iterator[tuple[str, NDArray[Any]]]  # by "ref" or "pred" and the name's suffix

_REGION_DEPTHS = {"whole": 0.0, "core": 0.35, "enhance": 0.6}


def _depth(centre: tuple[int, ...], radii: tuple[int, ...]) -> NDArray[np.float32]:
    """1 at the centre of an ellipsoid, 0 on its surface and negative outside."""
    axes = zip(np.indices(SHAPE, np.float32, sparse=True), centre, radii, strict=True)
    depth: NDArray[np.float32] = 1 - np.sqrt(sum(((x - at) / r) ** 2 for x, at, r in axes))
    return depth


def _t1(random: np.random.Generator) -> NDArray[np.float32]:
    """A skull-stripped brain of 1.5 litres, with whole-numbered intensities."""
    brain = _depth((120, 120, 75), (68, 85, 62)) > 0
    image: NDArray[np.float32] = np.rint(800 + 150 * random.standard_normal(SHAPE, np.float32))
    return image * brain + 0


def _inpainting(random: np.random.Generator) -> Volumes:
    truth, mask = _t1(random), _depth((95, 130, 80), (28, 35, 26)) > 0  # 107 ml, a large tumour's
    yield "ref-t1n", truth
    yield "ref-mask-healthy", mask.astype(np.uint8)
    yield "ref-t1n-voided", truth * ~mask
    yield "pred-t1n-inference", truth + mask * 60 * random.standard_normal(SHAPE, np.float32)


def _region_maps(random: np.random.Generator, kind: str) -> Volumes:
    truth = _depth((95, 130, 80), (28, 35, 26))
    guess = _depth((97, 129, 80), (27, 36, 26)) + 0.03 * random.standard_normal(SHAPE, np.float32)
    t1 = _t1(random).astype(np.int16)
    yield "ref_t1", t1
    for name, depth in (("ref_seg", truth), ("pred", guess)):
        inside = [depth > level for level in _REGION_DEPTHS.values()]
        yield name, np.select(inside[::-1], [4, 1, 2]).astype(np.uint8)
    for word, level in _REGION_DEPTHS.items():
        probability = (t1 > 0) / (1 + np.exp(np.minimum(8 * (level - guess), 50)))
        uncertainty = np.rint(100 - 200 * np.abs(probability - 0.5)).astype(np.uint8)
        yield f"pred_{kind}_{word}", probability if kind == "prob" else uncertainty


def _write(folder: Path, volumes: Volumes) -> dict[str, list[InputFile]]:
    files: dict[str, list[InputFile]] = {"ref": [], "pred": []}
    for name, voxels in volumes:
        side = "ref" if name.startswith("ref") else "pred"
        path = folder / f"{CASE}{name.removeprefix(side)}.nii.gz"
        content = nibabel.Nifti1Image(voxels, np.eye(4)).to_bytes()
        path.write_bytes(gzip.compress(content, compresslevel=1))  # nibabel's level
        files[side].append(local_file(path))
    return files


def _decode(files: Iterable[InputFile]) -> list[Volume]:
    return [read_intensities(file) for file in files]


def _inflate(files: Iterable[InputFile]) -> None:
    """The least that any reader must do: no byte is kept or looked at."""
    for file in files:
        with file.open() as raw:
            stream = unzipped(raw)
            while stream.read(PIECE_BYTES):
                pass


def _measure(report: Report, name: str, files: dict[str, list[InputFile]]) -> None:
    scheme = load_scheme(name)
    scheme.warm_up()
    (truth,) = scheme.find_references(files["ref"]).cases
    (sent,) = scheme.match([truth.id], files["pred"]).cases
    packed = scheme.pack_reference(scheme.read_reference(truth))
    settings = {
        "from all files": (lambda: scheme.read_reference(truth), files["ref"] + files["pred"]),
        "with the reference packed": (lambda: scheme.unpack_reference(packed), files["pred"]),
    }
    for setting, (reference, read) in settings.items():
        decoding = cpu_seconds(partial(_decode, read))
        scoring = cpu_seconds(partial(_score, scheme, reference, sent))
        inflating = cpu_seconds(partial(_inflate, read))
        detail = f"{1000 * scoring:.0f} ms against {1000 * decoding:.0f} ms of decoding"
        report.at_most(f"{name}, {setting}", scoring / decoding, MAX_RATIO, MAX_RATIO, detail)
        bare = f"{scoring / inflating:.2f}×"
        report.note("  against inflating alone", f"{bare:<18}{1000 * inflating:.0f} ms")
    report.note(f"{name}, packed reference", f"{len(packed) / 1024:.0f} KiB")


def _score(scheme: Scheme[Any], reference: Callable[[], Reference], sent: CaseFiles) -> None:
    scheme.score_case(reference(), sent)


def run() -> bool:
    report, random = Report(), np.random.default_rng(0)
    tasks = {
        "2026-inpainting": _inpainting(random),
        "2020-uncertainty": _region_maps(random, "unc"),
        "2021-calibration": _region_maps(random, "prob"),
    }
    for name, volumes in tasks.items():
        with tempfile.TemporaryDirectory() as folder:
            _measure(report, name, _write(Path(folder), volumes))
    return report.passed
