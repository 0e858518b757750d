"""The kernels' cache, on which start-up time and memory rest."""

import os
import subprocess
import sys

import pytest

from scoring_core.schemes import load_scheme

AFTER_WARMING = """
import sys
import numpy as np
from numba.core.dispatcher import Dispatcher
from scoring_core.schemes import load_scheme
from scoring_core.segmentation.api import score_arrays

def loaded():
    modules = [m for name, m in sys.modules.items() if name.startswith("scoring_core.segm")]
    found = [k for module in modules for k in vars(module).values() if isinstance(k, Dispatcher)]
    return {(kernel.__name__, each) for kernel in found for each in kernel.signatures}

scheme = load_scheme(sys.argv[1])
scheme.warm_up()
before = loaded()
pair = np.random.default_rng(0).choice(5, (2, 40, 40, 40), p=[0.98] + [0.005] * 4)
pair[:, :8, :8, :8], pair[1, :30, :8, :8] = 3, 3
score_arrays(*pair, scheme, spacing_mm=(1, 1, 2))
assert loaded() == before, loaded() - before
assert len(dict(before)) == len(before), "a kernel has two signatures"
assert "scipy.linalg" not in sys.modules, "the compiler was set up"
"""

UNWRITABLE = """
import tempfile

def refuse(*arguments, **options):
    raise PermissionError

tempfile.TemporaryFile = refuse  # Numba's probe; permissions would not stop a test run as root
import numpy as np
from scoring_core.segmentation.runs import count_voxels

assert count_voxels.stats.cache_path is None
assert count_voxels(np.array([2 << 16 | 7])) == 5
"""


@pytest.mark.parametrize("name", ["2026-mets", "2026-gli", "2025-gli"])
def test_warming_up_loads_every_kernel_from_the_cache(name):
    load_scheme(name).warm_up()
    subprocess.run([sys.executable, "-c", AFTER_WARMING, name], check=True)


def test_kernels_work_where_no_folder_is_writable(tmp_path):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", UNWRITABLE], check=True, env=environment)
