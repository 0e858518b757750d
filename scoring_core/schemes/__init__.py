"""Finds and builds schemes: the bundled YAML files, or an organizer's own."""

import pkgutil
from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from scoring_core.findings import Code, Doubt, Refused, Severity
from scoring_core.inputs.documents import WRONG_VALUE, Document, read_yaml, tidy_key, validate
from scoring_core.records import Convention
from scoring_core.scheme import STATED, Scheme
from scoring_core.schemes.ranking_rule import RankingRule

_BUNDLED = Path(__file__).parent / "bundled"

# Each takes (definition, file name for findings). Imported on use, so one task never loads another.
_BUILDERS = {
    "segmentation": "scoring_core.segmentation.scheme:build",
    "cohorts": "scoring_core.segmentation.cohorts:build",
    "inpainting": "scoring_core.tasks.inpainting:build",
    "synthesis": "scoring_core.tasks.synthesis:build",
    "uncertainty": "scoring_core.tasks.uncertainty:build",
    "calibration": "scoring_core.tasks.calibration:build",
    "pathology": "scoring_core.tasks.pathology:build",
    "survival": "scoring_core.tasks.survival:build",
    "mgmt": "scoring_core.tasks.mgmt:build",
}
# For tasks whose YAML may name files beside it. Each takes (definition, path) and reads them in.
_GATHERERS = {"cohorts": "scoring_core.segmentation.cohort_files:gather"}

# Under `extends`, these sections keep the keys that they do not restate. Others are replaced whole.
_MERGED_BY_KEY = ("lesions", "hd95", "table", "quirks")
_NOT_INHERITED = ("title", "description")

UNKNOWN_SCHEME = Code(
    "scheme-unknown",
    Severity.ERROR,
    "There is no such scheme",
    "Name a scheme that `bratscore schemes` lists, or give the path of your own YAML file.",
)


class _Stated(Document):
    ref_labels: Convention | None = None
    pred_labels: Convention | None = None
    meant: tuple[Doubt, ...] = ()


def bundled_names() -> list[str]:
    """The names of the schemes that come with the package, sorted."""
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def bundled_titles() -> dict[str, str]:
    """The title of each bundled scheme, by name. No scheme is built for this."""
    return {name: _read_bundled(name).get("title", name) for name in bundled_names()}


def load_scheme(name_or_path: str | Path, folder: Path = Path()) -> Scheme[Any]:
    """Load a bundled scheme by its name, in any letter case, or the scheme in a YAML file.

    A relative path starts at `folder`. Raises `Refused` if there is no such scheme, or with a
    finding for each mistake in its file.
    """
    name = str(name_or_path).strip().lower()
    if name in bundled_names():
        return build_scheme({"name": name, **_read_bundled(name)}, f"{name}.yaml")
    path = folder / name_or_path
    if not path.is_file():
        expected = "a YAML file or one of " + ", ".join(bundled_names())
        raise Refused([UNKNOWN_SCHEME.at(str(name_or_path), found=repr(name), expected=expected)])
    definition = {"name": path.stem, **read_yaml(path)}
    if gather := _GATHERERS.get(str(definition.get("task")).lower()):
        rule = {"ranking": definition.pop("ranking", None)}  # no task knows this key
        definition = pkgutil.resolve_name(gather)(definition, path) | rule
    return build_scheme(definition, path.name)


def build_scheme(definition: Mapping[str, Any], file: str = "scheme") -> Scheme[Any]:
    """The scheme that a definition describes. It may be untrusted: it opens no other file."""
    definition = _with_base(definition, file)
    rules = [definition.pop(key) for key in list(definition) if tidy_key(key) == "ranking"]
    stated = validate(_Stated, definition.pop(STATED, {}), file)
    task = str(definition.get("task") or "segmentation").lower()
    if task not in _BUILDERS:
        expected = "one of " + ", ".join(_BUILDERS)
        raise Refused([WRONG_VALUE.at(file, found=f"task: {task!r}", expected=expected)])
    scheme: Scheme[Any] = pkgutil.resolve_name(_BUILDERS[task])({**definition, "task": task}, file)
    if rules:
        rule = validate(RankingRule, rules[-1], f"{file}, ranking")
        ranked = [column for column in scheme.columns if column.name in scheme.ranked]
        rule.require_ranked(ranked, f"{file}, ranking")
        scheme.ranking = rule.given
    return scheme.stating(**dict(stated))


@cache
def _read_bundled(name: str) -> dict[str, Any]:
    from scoring_core.inputs.yaml_text import load_trusted_text  # The client's models need no YAML.

    return dict(load_trusted_text((_BUNDLED / f"{name}.yaml").read_bytes()))


def _with_base(definition: Mapping[str, Any], file: str) -> dict[str, Any]:
    """The definition laid over the bundled scheme that it `extends`, if any."""
    own = {key: value for key, value in definition.items() if value is not None}
    if "extends" not in own:
        return deepcopy(own)
    name = str(own.pop("extends")).strip().lower()
    if name not in bundled_names():
        expected = "one of " + ", ".join(bundled_names())
        raise Refused([WRONG_VALUE.at(file, found=f"extends: {name!r:.80}", expected=expected)])
    base = _with_base(_read_bundled(name), file)
    merged = {key: value for key, value in base.items() if key not in _NOT_INHERITED} | own
    for key in _MERGED_BY_KEY:
        if isinstance(base.get(key), dict) and isinstance(own.get(key), dict):
            replaced = set(map(tidy_key, own[key]))
            merged[key] = {k: v for k, v in base[key].items() if k not in replaced} | own[key]
    return merged
