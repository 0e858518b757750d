"""What `pip install .` puts into a new environment, and how long the first result then takes.

The comparison is with the code of 0.1.0, which needs this repository's history.
"""

import os
import subprocess
import sys
import tarfile
from io import BytesIO
from operator import truediv
from pathlib import Path
from statistics import median

from benchmarks.support.cases import BRATS_SHAPE, as_folders, pairs_of_shape, scratch
from benchmarks.support.measuring import ROOT, score_command, wall_seconds
from benchmarks.support.report import Report
from tests.deploy.upgrade import RELEASE

_ROUNDS = 3
_MUST_MB, _AIM_MB = 450, 330
_LARGEST_SHOWN = 6


def run() -> bool:
    report, environment = Report(), scratch("install") / "venv"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    python = environment / "bin/python"
    empty_mb = _megabytes(environment)
    _install(report, python)
    _size(report, environment, empty_mb)
    _first_result(report, environment)
    return report.passed


def _install(report: Report, python: Path) -> None:
    """The two steps of `pip install .`, timed apart, because the first compiles the kernels."""
    wheels, pip = scratch("wheel"), [python, "-m", "pip"]
    building = wall_seconds([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, ROOT], os.environ)
    installing = wall_seconds([*pip, "install", *wheels.iterdir()], os.environ)
    report.note("Building the wheel, with fetching Numba and compiling", f"{building:.0f} s")
    report.note("Installing it with its dependencies", f"{installing:.0f} s")


def _megabytes(folder: Path) -> float:
    """The space on disk, as `du -m` counts it."""
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) * 512 / 1024**2


def _size(report: Report, environment: Path, empty_mb: float) -> None:
    size_mb = _megabytes(environment) - empty_mb
    label, detail = (
        f"Base install, of {_MUST_MB} MB",
        f"{size_mb:.0f} MB, beside {empty_mb:.0f} MB of pip",
    )
    report.at_most(label, size_mb / _MUST_MB, 1, _AIM_MB / _MUST_MB, detail)
    sizes = {path.name: _megabytes(path) for path in environment.glob("lib/*/site-packages/*")}
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_LARGEST_SHOWN]
    report.note("  the largest parts", ", ".join(f"{name} {sizes[name]:.0f}" for name in largest))


def _first_result(report: Report, environment: Path) -> None:
    released = scratch("released")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(released, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", released], check=True)
    old_path = {"PYTHONPATH": os.pathsep.join([str(released), str(released / "services")])}
    case = as_folders(pairs_of_shape(BRATS_SHAPE)[-1:])
    _, *arguments = score_command("2026-mets-official", *case)

    python = environment / "bin/python"
    (shipped,) = environment.glob("lib/*/site-packages/scoring_core/kernels/compiled/shipped")

    def seconds(interpreter: object, variables: dict[str, str]) -> float:
        empty = {"NUMBA_CACHE_DIR": str(scratch("kernels"))}
        return wall_seconds([interpreter, "-P", *arguments], os.environ | variables | empty)

    def seconds_without_shipped_code() -> float:
        hidden = shipped.rename(shipped.with_name("hidden"))
        taken = seconds(python, {})
        hidden.rename(shipped)
        return taken

    rounds = [
        (seconds(python, {}), seconds_without_shipped_code(), seconds(sys.executable, old_path))
        for _ in range(_ROUNDS)
    ]
    ours, compiling, old = zip(*rounds, strict=True)
    detail = f"{median(ours):.2f} s against {median(old):.1f} s"
    ratio = median(map(truediv, ours, old))
    report.at_most("The first result against 0.1.0's", ratio, 1 / 3, 1 / 10, detail)
    detail = f"{median(map(truediv, compiling, old)):.2f}×: {median(compiling):.1f} s"
    report.note("  where the wheel's machine code does not fit", detail)
