"""Whole processes, by the wall clock: one case, `--help` and the client's commands.

The programs take turns, and a figure is the median of the rounds' ratios.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from operator import truediv
from statistics import median

from benchmarks.support.cases import BRATS_SHAPE, Pair, as_folders, pairs_of_shape, scratch
from benchmarks.support.measuring import PEERS_PYTHON, score_command, wall_seconds
from benchmarks.support.report import Report
from scoring_core.schemes import load_scheme
from tests.support.service import BRATSCORE, Service, zipped

_SCHEME = "2026-mets-official"
_ROUNDS = 9

Rounds = dict[str, list[float]]  # each program's seconds, round by round


def run(rounds: int = _ROUNDS) -> bool:
    report, pairs = Report(), pairs_of_shape(BRATS_SHAPE)
    load_scheme(_SCHEME).warm_up()
    _one_case(report, [pairs[number * len(pairs) // rounds] for number in range(rounds)])
    _client(report, pairs[:2], rounds)
    return report.passed


def _one_case(report: Report, pairs: Sequence[Pair]) -> None:
    """Each round takes another case."""
    script = [PEERS_PYTHON, "-m", "benchmarks.peers.scripts"]
    rounds = []
    for pair in pairs:
        references, predictions = as_folders([pair])
        official = ["--ref_path", references, "--pred_path", predictions, "--config", "mets"]
        official += ["--summary_json", scratch("official") / "summary.json"]
        rounds.append(
            {
                "ours": score_command(_SCHEME, references, predictions),
                "official": [PEERS_PYTHON.with_name("brats-evaluate"), *official],
                "a mikan-rs script": [*script, "mikan-rs", *pair.paths],
                "a k-d tree script": [*script, "k-d tree", *pair.paths],
                "the floor, importing NumPy and llvmlite": _importing("numpy, llvmlite.binding"),
            }
        )
    seconds = _time(rounds, {})
    ours = seconds.pop("ours")
    ratio, detail = _compare(seconds.pop("official"), ours)
    report.at_least("One case: the official command against ours", ratio, 5, 7, detail)
    for name, theirs in seconds.items():
        ratio, detail = _compare(ours, theirs)
        report.note(f"  ours against {name}", f"{ratio:.2f}×".ljust(18) + detail)


def _client(report: Report, pairs: list[Pair], rounds: int) -> None:
    references, predictions = as_folders(pairs)
    with Service(scratch("service"), workers=1) as service:
        challenge, team = service.challenge(references, "2026-goat"), service.team()
        team.submit(challenge, zipped(predictions))
        (ready := scratch("ready") / "predictions.zip").write_bytes(zipped(predictions))
        words = ("--help", "whoami", "challenges", "status", "results", "leaderboard")
        commands: dict[str, list[object]] = {word: [*BRATSCORE, word] for word in words}
        # With a key, only the first call gives the worker something to do beside the timing.
        commands["submit --no-check"] = [*BRATSCORE, "submit", ready, "--no-check", "--key", "once"]
        organizing = {"admin submissions": [*BRATSCORE, "admin", "submissions"]}
        for user, own in ((team, commands), (service.organizer, organizing)):
            login = {"BRATSCORE_SERVER": service.url, "BRATSCORE_TOKEN": user.token}
            seconds = _time([{**own, "imports": _importing("httpx, typer")}] * rounds, login)
            for name in own:
                ratio, detail = _compare(seconds[name], seconds["imports"])
                label = f"`{name}` against importing httpx and Typer"
                report.at_most(label, ratio, 1.5, 1.2, detail)


def _importing(modules: str) -> list[object]:
    return [sys.executable, "-c", f"import {modules}"]


def _time(rounds: Sequence[Mapping[str, Sequence[object]]], variables: dict[str, str]) -> Rounds:
    """The first round is run twice, so that every program finds its byte code."""
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}
    timed = [
        {name: wall_seconds(command, environment) for name, command in commands.items()}
        for commands in (rounds[0], *rounds)
    ]
    return {name: [each[name] for each in timed[1:]] for name in rounds[0]}


def _compare(firsts: list[float], seconds: list[float]) -> tuple[float, str]:
    detail = f"{median(firsts):.2f} s against {median(seconds):.2f} s"
    return median(map(truediv, firsts, seconds)), detail
