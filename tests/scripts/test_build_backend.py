"""Real builds, and what their wheels then do."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from build import ProjectBuilder

from tests.support.needs import ROOT

LOAD_ALL = """
import os
from scoring_core.kernels import compiled, runs
import numpy as np

assert compiled.__file__.startswith(os.getcwd())
compiled.load_all()
assert runs.count_voxels(np.array([2 << 16 | 7])) == 5
"""


@pytest.fixture(scope="module")
def unpacked_sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    with tarfile.open(ProjectBuilder(ROOT).build("sdist", folder)) as files:
        files.extractall(folder, filter="data")
    (source,) = folder.glob("*/")
    return source


@pytest.fixture
def source(unpacked_sdist, tmp_path):
    return shutil.copytree(unpacked_sdist, tmp_path / "source")


def build(source):
    """The folder into which the built wheel is unpacked."""
    installed = source.with_name("installed")
    with zipfile.ZipFile(ProjectBuilder(source).build("wheel", source.parent)) as files:
        files.extractall(installed)
    return installed


def test_a_wheel_brings_every_kernel_until_the_source_changes(source, tmp_path):
    # The environment that pip builds in has none of these.
    absent = {"nibabel", "pydantic", "yaml", "zlib_ng"}
    with (source / "scoring_core/__init__.py").open("a") as first_import:
        first_import.write(f"import sys; sys.modules.update(dict.fromkeys({absent}))\n")
    installed, cache = build(source), tmp_path / "cache"

    def run(code):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        subprocess.run([sys.executable, "-c", code], cwd=installed, env=environment, check=True)

    run(LOAD_ALL)
    marked = sum(path.read_text().count("\n@kernel\n") for path in installed.rglob("*.py"))
    assert len(list(installed.rglob("*.kernel"))) == marked
    assert not cache.exists()
    assert not list(source.rglob("*.kernel"))

    with (installed / "scoring_core/kernels/runs.py").open("a") as changed:
        changed.write("\n")
    run(
        "from scoring_core.kernels import compiled; compiled.load('scoring_core.kernels.smoothing')"
    )
    assert len(list(cache.iterdir())) == 1


def test_a_compiler_that_fails_does_not_fail_the_build(source, capfd):
    (source / "scoring_core/kernels/compiled/compiler.py").write_text("raise SystemExit(1)")
    installed = build(source)
    assert (installed / "scoring_core/kernels/runs.py").exists()
    assert not list(installed.rglob("*.kernel"))
    assert "The first scoring tries again" in capfd.readouterr().err


def test_an_editable_install_fetches_no_compiler(source):
    def needs_numba(kind):
        return any("numba" in each for each in ProjectBuilder(source).get_requires_for_build(kind))

    assert needs_numba("wheel")
    assert not needs_numba("editable")
