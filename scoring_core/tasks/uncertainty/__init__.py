"""QU-BraTS: whether the voxels that a model calls uncertain are those that it gets wrong."""

from scoring_core.tasks.uncertainty.scheme import build

__all__ = ["build"]
