"""Finds and builds schemes: the bundled YAML files, or an organizer's own."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scoring_core.findings import Code, Refused, Severity
from scoring_core.inputs.documents import WRONG_VALUE, read_yaml
from scoring_core.scheme import Scheme

_BUNDLED = Path(__file__).parent / "bundled"

# Each takes (definition, file name for findings). Imported on use, so one task never loads another.
_BUILDERS = {
    "segmentation": "scoring_core.segmentation.scheme:build",
    "cohorts": "scoring_core.segmentation.cohorts:build",
    "inpainting": "scoring_core.tasks.inpainting:build",
    "uncertainty": "scoring_core.tasks.uncertainty:build",
    "calibration": "scoring_core.tasks.calibration:build",
    "pathology": "scoring_core.tasks.pathology:build",
    "survival": "scoring_core.tasks.survival:build",
    "mgmt": "scoring_core.tasks.mgmt:build",
}

UNKNOWN_SCHEME = Code(
    "scheme-unknown",
    Severity.ERROR,
    "There is no such scheme",
    "Name a scheme that `bratscore schemes` lists, or give the path of your own YAML file.",
)


def bundled_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def load_scheme(name_or_path: str | Path, folder: Path = Path()) -> Scheme[Any]:
    """A bundled scheme by name, or the scheme in a YAML file, whose path may start at `folder`."""
    name = str(name_or_path).strip().lower()
    path = _BUNDLED / f"{name}.yaml" if name in bundled_names() else folder / name_or_path
    if not path.is_file():
        expected = "a YAML file or one of " + ", ".join(bundled_names())
        raise Refused([UNKNOWN_SCHEME.at(str(name_or_path), found=repr(name), expected=expected)])
    return build_scheme({"name": path.stem, **read_yaml(path)}, path.name)


def build_scheme(definition: Mapping[str, Any], file: str = "scheme") -> Scheme[Any]:
    """The scheme that a definition describes. Opens no file, so a definition may be untrusted."""
    task = str(definition.get("task") or "segmentation").lower()
    if task not in _BUILDERS:
        expected = "one of " + ", ".join(_BUILDERS)
        raise Refused([WRONG_VALUE.at(file, found=f"task: {task!r}", expected=expected)])
    scheme: Scheme[Any] = pkgutil.resolve_name(_BUILDERS[task])({**definition, "task": task}, file)
    return scheme
