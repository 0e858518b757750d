"""The library's public names, called in a process that has its kernels loaded."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml

import scoring_core as core
from benchmarks.support.cases import scratch
from benchmarks.wide.folders import CASES, SCHEME, case_folder
from benchmarks.wide.table import Section, Timer, timed
from scoring_core.workflows.synthetic import make_prediction, make_reference, write_labels

_SHAPE = np.array([144, 160, 128])
_REGIONS = 3

_ARRAYS, _FILES, _FOLDERS = "comparing two arrays", "gunzip of two files", "gunzip of two folders"
_BASELINES = {
    _ARRAYS: None,
    "score_arrays": _ARRAYS,
    "Metric": "score_arrays",
    "list_lesions": "score_arrays",
    "postprocess": "score_arrays",
    _FILES: None,
    "score_files": _FILES,
    _FOLDERS: None,
    "score_submission": _FOLDERS,
    "check_submission": "score_submission",
    "diff": "score_submission",
    "tune": "score_submission",
    "yaml.safe_load": None,
    "load_scheme": "yaml.safe_load",
}
Calls = dict[str, Callable[[], object]]


@contextmanager
def _timer_at(scale: int) -> Iterator[Timer]:
    calls = _on_one_case(scale) | _on_folders(case_folder(scale)) | _on_a_scheme_file(scale)
    yield lambda name: timed(calls[name])


def _gunzip(*paths: Path) -> None:
    for path in paths:
        gzip.decompress(path.read_bytes())


def _on_one_case(scale: int) -> Calls:
    """The same tumours at both sizes, on a finer grid at the larger."""
    fineness, random = scale ** (1 / 3), np.random.default_rng(5)
    reference = make_reference((1, 2, 3), np.rint(_SHAPE * fineness).astype(int).tolist(), random)
    arrays = reference, make_prediction(reference, 0.6, random)
    spacing, folder = (1.5 / fineness,) * 3, scratch("one-case")
    files = folder / "reference.nii.gz", folder / "prediction.nii.gz"
    for path, array in zip(files, arrays, strict=True):
        write_labels(path, array, np.diag([*spacing, 1.0]))
    scheme, rules = core.load_scheme(SCHEME), case_folder(1) / "rules.yaml"

    def accumulate() -> None:
        metric = core.Metric(scheme)
        metric.update(*arrays, spacing_mm=spacing)
        metric.compute()

    return {
        _ARRAYS: lambda: np.count_nonzero(arrays[0] != arrays[1]),
        "score_arrays": lambda: core.score_arrays(*arrays, scheme, spacing_mm=spacing),
        "Metric": accumulate,
        "list_lesions": lambda: core.list_lesions(*arrays, scheme, spacing_mm=spacing),
        "postprocess": lambda: core.postprocess(arrays[1], rules, spacing_mm=spacing),
        _FILES: lambda: _gunzip(*files),
        "score_files": lambda: core.score_files(*files, scheme),
    }


def _on_folders(folder: Path) -> Calls:
    references, a, b = (folder / name for name in ("ref", "a", "b"))
    return {
        _FOLDERS: lambda: _gunzip(*references.iterdir(), *a.iterdir()),
        "score_submission": lambda: core.score_submission(SCHEME, references, a, jobs=1),
        "check_submission": lambda: core.check_submission(folder / "manifest.json", a, jobs=1),
        "diff": lambda: core.diff(SCHEME, references, a, b, jobs=1),
        "tune": lambda: core.tune(SCHEME, references, a, jobs=1),
    }


def _on_a_scheme_file(scale: int) -> Calls:
    labels, path = list(range(1, _REGIONS * scale + 1)), scratch("scheme") / "own.yaml"
    regions = {f"region{label}": [label] for label in labels}
    metrics = ["dice", "hd95", "lesion_dice"]
    path.write_text(yaml.safe_dump({"labels": labels, "regions": regions, "metrics": metrics}))
    return {
        "yaml.safe_load": lambda: yaml.safe_load(path.read_text()),
        "load_scheme": lambda: core.load_scheme(path),
    }


SECTION = Section(
    f"The library, on one case of {_SHAPE.prod():,} voxels, on {CASES} cases, or on a scheme of"
    f" {_REGIONS} regions.",
    _BASELINES,
    _timer_at,
    untimed={
        "Lesion": "It is a record, which `list_lesions` makes.",
        "Refused": "It is an exception.",
        "custom_measure": "It only describes a function, whose time is its author's.",
    },
)
