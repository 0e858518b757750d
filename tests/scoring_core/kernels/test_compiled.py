"""The kernels' entries and their stored machine code, on which start-up time and memory rest."""

import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding as llvm

from scoring_core.kernels import bricks, runs
from scoring_core.kernels.compiled import machine
from scoring_core.schemes import load_scheme
from tests.support.needs import ROOT

AFTER_WARMING = """
import sys
import numpy as np
from scoring_core.kernels import compiled
from scoring_core.schemes import load_scheme
from scoring_core.workflows.single_case import score_arrays

scheme = load_scheme(sys.argv[1])
scheme.warm_up()
before = set(compiled._entries)
pair = np.random.default_rng(0).choice(5, (2, 40, 40, 40), p=[0.98] + [0.005] * 4)
pair[:, :8, :8, :8], pair[1, :30, :8, :8] = 3, 3
score_arrays(*map(np.asfortranarray, pair), scheme, spacing_mm=(1, 1, 2))
sprawling = np.zeros((2, 64, 64, 64), np.uint8)
sprawling[0, 5:12, 5:12, 5:12] = sprawling[1, :, :, ::2] = sprawling[1, 0] = 3
score_arrays(*map(np.asfortranarray, sprawling), scheme, spacing_mm=(1, 1, 1))
assert set(compiled._entries) == before
assert "numba" not in sys.modules
"""

# One small kernel stands for all, so that these tests compile little.
IN_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from scoring_core.kernels import compiled
from scoring_core.kernels.runs import count_voxels

name = "scoring_core.kernels.runs:count_voxels"
compiled.KERNELS, compiled.COMMON = {name: compiled.KERNELS[name]}, ()
masks = [np.array([2 << 16 | stop]) for stop in range(3, 7)]
assert list(ThreadPoolExecutor(4).map(count_voxels, masks)) == [1, 2, 3, 4]
"""


@pytest.mark.parametrize("name", ["2026-mets", "2026-gli", "2025-gli"])
def test_warming_up_loads_every_kernel_without_numba(name):
    load_scheme(name).warm_up()
    subprocess.run([sys.executable, "-c", AFTER_WARMING, name], check=True)


def start(cache, **variables):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), **variables}
    command = [sys.executable, "-c", IN_THREADS]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def compiles(process):
    """Whether a process that must succeed had to compile."""
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    return "Compiling" in errors


def test_kernels_work_where_no_folder_is_writable(tmp_path):
    (tmp_path / "file").touch()  # Permissions would not stop a test that runs as root.
    assert compiles(start(tmp_path / "file" / "cache"))


def test_the_compiler_finds_a_package_that_start_up_hides(tmp_path, monkeypatch):
    """Pip's build environment does this to a checkout that is already installed as editable."""
    hiding = f"import sys; sys.path[:] = [each for each in sys.path if each != {str(ROOT)!r}]"
    (tmp_path / "sitecustomize.py").write_text(hiding)
    monkeypatch.chdir(ROOT)
    assert compiles(start(tmp_path / "cache", PYTHONPATH=str(tmp_path)))


def test_an_empty_cache_is_filled_at_once_and_a_damaged_one_mended(tmp_path):
    together = [start(tmp_path) for _ in range(2)]
    assert any(list(map(compiles, together)))
    assert not compiles(start(tmp_path))
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-100])
    assert compiles(start(tmp_path))
    assert not compiles(start(tmp_path))


def test_processors_share_code_only_if_they_have_every_instruction_of_it(monkeypatch):
    monkeypatch.setattr(machine, "_processor", machine._processor.__wrapped__)
    monkeypatch.setattr(llvm, "get_process_triple", lambda: "x86_64-unknown-linux-gnu")
    level = "avx avx2 bmi bmi2 crc32 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3"

    def identity(model, **changes):
        features = llvm.FeatureMap(dict.fromkeys(level.split(), True), xsave=True, **changes)
        monkeypatch.setattr(llvm, "get_host_cpu_name", lambda: model)
        monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: features)
        return machine.identity()

    shared = identity("haswell", avx512f=False)
    assert identity("znver5", avx512f=True) == shared
    assert shared not in [identity("haswell", **{absent: False}) for absent in level.split()]
    monkeypatch.setattr(llvm, "llvm_version_info", (1, 0, 0))
    assert identity("haswell") != shared


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        (np.zeros(2, np.int64), 1),
        (None,),
        ([1, 2],),
        (np.zeros(2, np.int32),),
        (np.zeros(2, np.float64),),
        (np.zeros(2, np.dtype(np.int64).newbyteorder()),),
        (np.zeros((2, 2), np.int64),),
        (np.zeros(4, np.int64)[::2],),
    ],
)
def test_a_kernel_refuses_what_its_annotations_do_not_describe(arguments):
    with pytest.raises(TypeError):
        runs.count_voxels(*arguments)


def test_a_number_must_be_of_its_kind():
    solid = np.zeros(27, np.int64)
    bricks.mark_border(solid, np.int32(3), 9, solid.copy())
    with pytest.raises(TypeError):
        bricks.mark_border(solid, 3.0, 9, solid.copy())


def test_a_call_keeps_no_reference_to_its_arrays():
    mask = np.array([1 << 48 | 2 << 32 | 3 << 16 | 5])
    before = sys.getrefcount(mask)
    assert runs.bounds(mask) == (1, 2, 3, 1, 2, 4)
    with pytest.raises(TypeError):
        runs.select(mask, mask, mask, mask)
    assert sys.getrefcount(mask) == before
