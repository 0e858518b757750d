"""Commands that write several files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import typer

from bratscore.cli.options import check_output


def check_outputs(paths: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """As `check_output` for each option's file, of which no two may be the same."""
    taken: dict[Path, str] = {}
    for option, path in paths.items():
        if path is None:
            continue
        check_output(path, inputs, option)
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise typer.BadParameter(f"{path} is also the file of {other}", param_hint=option)
