"""Inpainting: how well a synthesised T1 image restores the healthy tissue that was voided."""

from scoring_core.tasks.inpainting.scheme import build

__all__ = ["build"]
