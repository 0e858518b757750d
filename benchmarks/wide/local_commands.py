"""The commands that work on files alone, each as a whole process on one core."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.wide.commands import time_command
from benchmarks.wide.folders import CASES, RANKED_TEAMS, SCHEME, case_folder
from benchmarks.wide.table import Section, Timer

_START, _FIGURES = "import numpy, llvmlite.binding", "import matplotlib.figure"
_FILES = "--ref {at}/ref --pred {at}/a --jobs 1"
_AGAINST = f"--scheme {SCHEME} --ref {{at}}/ref --jobs 1"
_SCORING = f"--scheme {SCHEME} {_FILES}"

# A row's name is the start of its command line. It gives the rest of the line, and the baseline.
_ROWS = {
    _START: ("", None),
    _FIGURES: ("", None),
    "schemes": ("", _START),
    "score": (_SCORING, _START),
    "score --format": (f"json {_SCORING}", "score"),
    "score --add": (f"iou,assd,hd100,surface_dice {_SCORING}", "score"),
    "score --lesions": (f"{{out}}.csv {_SCORING}", "score"),
    "score --errors": (f"{{out}} {_SCORING}", "score"),
    "score --report": (f"{{out}}.html {_SCORING}", "score"),
    "score --scheme": (f"{{at}}/own.yaml {_FILES}", "score"),  # dilation, and a pooled HD95
    "check": (_SCORING, "score"),
    "pack": (f"{_SCORING} --out {{out}}.zip", "score"),
    "convert": ("{at}/a --from current --to 2017 --out {out} --jobs 1", "score"),
    "compare": (f"--scheme 2023-gli {_SCORING}", "score"),
    "compare --plot": (f"{{out}}.svg --scheme 2023-gli {_SCORING}", "compare"),
    "diff": (f"{_AGAINST} {{at}}/a {{at}}/b", "score"),
    "diff --out": ("{out}.csv {at}/a.csv {at}/b.csv", _START),
    "tune": (f"{_SCORING} --out {{out}}.yaml", "score"),
    "postprocess": ("--rules {at}/rules.yaml --pred {at}/a --out {out} --jobs 1", "score"),
    "fuse": (f"--scheme {SCHEME} {{at}}/a {{at}}/b {{at}}/c --out {{out}} --jobs 1", "score"),
    "analyse": (f"{_AGAINST} {{at}}/a {{at}}/b {{at}}/c --out {{out}}", "score"),
    "rank": ("{at}/tables --out {out}", _FIGURES),
}


@contextmanager
def _timer_at(scale: int) -> Iterator[Timer]:
    values = {"at": case_folder(scale)}
    yield lambda name: time_command(f"{name} {_ROWS[name][0]}", values)


SECTION = Section(
    f"Commands on {CASES} cases. `diff` and `compare` score them twice, `fuse` and `analyse` take"
    f" three teams, and `rank` takes {RANKED_TEAMS}.",
    {name: baseline for name, (_, baseline) in _ROWS.items()},
    _timer_at,
)
