"""Expected calibration error of one region's probability map."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# In bin widths. 0.2 and 0.8 are equally confident, but float32 puts them either side of an edge.
_EDGE_TOLERANCE = 1e-6
_CHUNK_VOXELS = 2**16  # temporaries stay in the processor's cache


class Reliability(NamedTuple):
    """Sums over the voxels of each confidence bin."""

    voxels: NDArray[np.float64]
    correct: NDArray[np.float64]
    confidence: NDArray[np.float64]

    @property
    def expected_error(self) -> float:
        """The voxel-weighted mean of |accuracy − confidence|."""
        return float(np.abs(self.correct - self.confidence).sum() / self.voxels.sum())


def reliability(truth: NDArray[np.bool_], probability: NDArray[Any], bins: int) -> Reliability:
    """Bin flat arrays by confidence, in equal bins over [0, 1] that include their lower edge.

    A confidence of 1 falls in the last bin. A probability of exactly 0.5 favours the background.
    """
    sums = np.zeros((3, bins))
    for start in range(0, truth.size, _CHUNK_VOXELS):
        chunk = slice(start, start + _CHUNK_VOXELS)
        sums += _bin(truth[chunk], probability[chunk], bins)
    return Reliability(*sums)


def _bin(truth: NDArray[np.bool_], probability: NDArray[Any], bins: int) -> NDArray[np.float64]:
    correct = (probability > 0.5) == truth
    confidence = probability.astype(np.float64)
    np.maximum(confidence, 1 - confidence, out=confidence)
    index = (confidence * bins + _EDGE_TOLERANCE).astype(np.intp)
    # Most voxels are all but certain, so the last bin is summed rather than counted one by one.
    lower = np.flatnonzero(index < bins - 1)
    weights = (None, correct[lower], confidence[lower])
    sums = np.array([np.bincount(index[lower], each, bins) for each in weights], dtype=np.float64)
    sums[:, -1] = (truth.size, np.count_nonzero(correct), confidence.sum()) - sums.sum(axis=1)
    return sums
