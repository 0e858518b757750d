"""Calibration: whether a model is right as often as its probabilities say."""

from scoring_core.tasks.calibration.scheme import build

__all__ = ["build"]
