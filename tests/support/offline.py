"""Runs `bratscore` inside the test's process, which saves a start-up for each call."""

import re
import sys
from dataclasses import dataclass

import pytest

from bratscore.cli.main import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    def codes(self, severity="error"):
        return re.findall(rf"^{severity} ([a-z0-9-]+):", self.err, re.MULTILINE)


def bratscore(capture, *arguments):
    capture.readouterr()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "argv", ["bratscore", *map(str, arguments)])
        main()
    return Run(ended.value.code, *capture.readouterr())
