"""Prints measured figures beside their targets."""

from collections.abc import Iterable


class Report:
    def __init__(self) -> None:
        self.passed = True

    def note(self, label: str, text: str) -> None:
        print(f"{label:<58}{text}", flush=True)

    def at_least(self, label: str, ratio: float, must: float, aim: float, detail: str = "") -> None:
        figure = f"{ratio:.2f}×" if ratio < 20 else f"{ratio:.0f}×"
        self._judge(label, figure, ratio >= must, ratio >= aim, detail)

    def at_most(self, label: str, ratio: float, must: float, aim: float, detail: str = "") -> None:
        self._judge(label, f"{ratio:.2f}×", ratio <= must, ratio <= aim, detail)

    def agreement(self, label: str, differences: Iterable[str]) -> None:
        listed = list(differences)
        self.passed &= not listed
        self.note(label, f"DIFFER in {len(listed)} cells: {listed[:3]}" if listed else "agree")

    def _judge(self, label: str, figure: str, must: bool, aim: bool, detail: str) -> None:
        self.passed &= must
        verdict = "aim met" if aim and must else "met" if must else "MISSED"
        self.note(label, f"{figure:<9}{verdict:<9}{detail}")
