"""Folders of cases at full resolution, with three teams' predictions and what is made from them."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from benchmarks.support.cases import BRATS_SHAPE, as_folders, pairs_of_shape, scratch
from scoring_core import load_scheme, score_submission
from scoring_core.inputs.tables import write_csv
from scoring_core.records import Manifest
from scoring_core.workflows.score import manifest_from_references
from scoring_core.workflows.synthetic import write_predictions

SCHEME = "2026-goat"
CASES = 12
RANKED_TEAMS = 10

_RULES = """
rules:
  - {region: et, labels: [3], min_lesion_mm3: 50, min_total_mm3: 200, becomes: 1}
  - {region: wt, labels: [1, 2, 3], min_lesion_mm3: 200}
"""
_OWN_SCHEME = """
extends: 2023-gli
hd95: {form: pooled}
"""


@cache
def _originals() -> dict[str, Path]:
    references, predictions = as_folders(pairs_of_shape(BRATS_SHAPE)[-CASES:])
    folders = {"ref": references, "a": predictions, "b": scratch("b"), "c": scratch("c")}
    write_predictions(references, folders["b"], skill=0.8, seed=1)
    write_predictions(references, folders["c"], skill=0.4, seed=2)
    return folders


@cache
def case_folder(scale: int) -> Path:
    """Holds the folders `ref`, `a`, `b` and `c`, which repeat the cases under new ids."""
    folder = scratch("wide")
    for name, original in _originals().items():
        (folder / name).mkdir()
        for number, path in enumerate(sorted(original.iterdir()) * scale):
            shutil.copyfile(path, folder / name / f"BraTS-GLI-{number:05}-000.nii.gz")
    manifest, _ = manifest_from_references(load_scheme(SCHEME), folder / "ref")
    (folder / "manifest.json").write_bytes(TypeAdapter(Manifest).dump_json(manifest))
    (folder / "own.yaml").write_text(_OWN_SCHEME)
    (folder / "rules.yaml").write_text(_RULES)
    for side in "ab":
        scored = score_submission(SCHEME, folder / "ref", folder / side)
        (folder / f"{side}.csv").write_bytes(scored.result.csv)
    _write_tables(folder / "tables", CASES * scale)
    return folder


def _write_tables(folder: Path, cases: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    header = ["case", *(f"Dice_{region}" for region in ("ET", "TC", "WT"))]
    for team in range(RANKED_TEAMS):
        dice = random.beta(8, 1 + team / 10, (cases, 3)).tolist()
        rows = ([f"case{number}", *row] for number, row in enumerate(dice))
        (folder / f"team{team}.csv").write_bytes(write_csv([header, *rows]))
