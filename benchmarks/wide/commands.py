"""Runs a row's command line as a process of its own."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping

from benchmarks.support.cases import scratch
from benchmarks.support.measuring import wall_seconds
from benchmarks.wide.table import Timing
from tests.support.service import BRATSCORE


def time_command(line: str, values: Mapping[str, object], **variables: str) -> Timing:
    """The line's `{names}` are those of `values`, and `{out}`, which is a path not yet in use.

    A line that starts with "import" is run by Python. Keywords are environment variables.
    """
    folder = scratch("command")
    words = [word.format(**values, out=folder / "out") for word in shlex.split(line)]
    command = [sys.executable, "-c", line] if words[0] == "import" else [*BRATSCORE, *words]
    # Without the caller's own settings and login, which would lead to another service.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("BRATSCORE_")}
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "XDG_CONFIG_HOME": str(folder)} | variables
    seconds = wall_seconds(command, environment, variables.get("BRATSCORE_TOKEN", ""))
    shutil.rmtree(folder)
    return Timing(seconds)
