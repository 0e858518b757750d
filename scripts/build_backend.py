"""Hatchling as the build backend, with the kernels' machine code added to each wheel.

The wheel still installs anywhere: code that does not fit a machine is ignored, and compiled there.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling import build
from hatchling.build import *  # noqa: F403  Which steps it offers depends on the installer.
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_COMPILE = "from scoring_core.kernels import compiled; compiled.load_all()"
_SHIPPED = "scoring_core/kernels/compiled/shipped"


def get_requires_for_build_wheel(  # type: ignore[no-redef]
    config_settings: dict[str, Any] | None = None,
) -> list[str]:
    """A hook's own dependencies would be fetched for an editable install too, for nothing."""
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    compiler = [r for r in project["dependencies"] if r.startswith(("llvmlite", "numba", "numpy"))]
    return [*build.get_requires_for_build_wheel(config_settings), *compiler]


class KernelsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        if version == "editable":  # Its source is expected to change.
            return
        settings = {"NUMBA_CACHE_DIR": self._folder.name, "PYTHONDONTWRITEBYTECODE": "1"}
        environment = os.environ | settings
        environment.pop("PYTHONSAFEPATH", None)  # It would hide the source that is being built.
        done = subprocess.run([sys.executable, "-c", _COMPILE], cwd=self.root, env=environment)
        if done.returncode:
            self.app.display_warning("The kernels did not compile. The first scoring tries again.")
        else:
            build_data["force_include"][self._folder.name] = _SHIPPED

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
