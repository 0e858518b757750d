"""Label maps, masks and lesions. Each keeps what was derived from it, for the next metric."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels import runs as rle
from scoring_core.kernels.bricks import Spacing
from scoring_core.kernels.dilation import dilate, find_holders
from scoring_core.kernels.runs import Integers, Numbers, Runs
from scoring_core.kernels.surfaces import Solid


@dataclass(frozen=True)
class LabelRuns:
    """A label map as runs of one label each."""

    runs: Runs
    labels: NDArray[np.uint8]

    @classmethod
    def of(cls, volume: NDArray[np.uint8], offset: tuple[int, ...] = (0, 0, 0)) -> "LabelRuns":
        """Encode a volume indexed (i, j, k), whose first voxel lies at `offset` in its grid."""
        parts = [(np.empty(0, np.int64), np.empty(0, np.uint8))]
        encoder = rle.Encoder(
            volume.shape, volume.dtype, lambda runs, labels: parts.append((runs.copy(), labels))
        )
        encoder.add(rle.bytes_of(volume.T), *offset)
        encoder.flush()
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def relabelled(self, labels: NDArray[np.uint8]) -> "LabelRuns":
        """The map with a new label for each run. Those of 0 go, and equal neighbours are joined."""
        runs = self.runs
        if not labels.all():
            runs, labels = runs[labels > 0], labels[labels > 0]
        joins = _touches_next(runs) & (labels[:-1] == labels[1:])
        if not joins.any():
            return LabelRuns(runs, labels)
        firsts, lasts = np.append(True, ~joins), np.append(~joins, True)
        return LabelRuns(runs[firsts] & ~rle.FIELD | runs[lasts] & rle.FIELD, labels[firsts])

    def box(self) -> tuple[NDArray[np.uint8], tuple[int, ...]]:
        """The smallest box that holds every label, and its offset, both along (i, j, k).

        Without a label the box has the shape (0, 0, 0).
        """
        if not len(self.runs):
            return np.zeros((0, 0, 0), np.uint8), (0, 0, 0)
        k, j, i, last_k, last_j, last_i = rle.bounds(self.runs)
        moved = self.runs - (k << 48 | j << 32 | i << 16 | i)
        shape = last_i + 1 - i, last_j + 1 - j, last_k + 1 - k
        return _painted(moved, self.labels, shape), (i, j, k)

    @cached_property
    def present(self) -> frozenset[int]:
        """The labels that occur, without the background."""
        highest = int(self.labels.max(initial=0))
        content = self.labels.tobytes()
        return frozenset(label for label in range(1, highest + 1) if label in content)

    def contacts(self) -> list[list[int]]:
        """Which labels follow each other along the first axis, as rows of [label, next, faces].

        The background is label 0, and `faces` counts voxel faces. One axis is a fair sample of a
        tumour's surface. An empty map gives no row.
        """
        count = max(self.present, default=0) + 1
        faces = np.zeros((count, count), np.int64)
        rle.count_contacts(self.runs, self.labels, faces)
        return [
            [label, following, n]
            for label, row in enumerate(faces.tolist())
            for following, n in enumerate(row)
            if n and label != following
        ]

    def to_array(self, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        """The label map on its whole grid. The shape and the array's axes are (i, j, k)."""
        return _painted(self.runs, self.labels, shape)

    def mask(self, labels: Iterable[int]) -> "Mask":
        """The voxels that have any of the labels. It is empty if none occurs."""
        if not (chosen := self.present.intersection(labels)):
            return Mask(self.runs[:0])
        wanted, joined = _flags(chosen), np.empty(len(self.runs), np.int64)
        return Mask(joined[: rle.select(self.runs, self.labels, wanted, joined)])


@lru_cache(maxsize=64)
def _flags(labels: frozenset[int]) -> NDArray[np.bool_]:
    """Whether each of the 256 labels is one of these."""
    return np.isin(np.arange(256), list(labels))


def _touches_next(runs: Runs) -> NDArray[np.bool_]:
    """For each run but the last: whether the next one starts in the same row, where it stops."""
    touches: NDArray[np.bool_] = (runs[:-1] >> 32 << 16 | runs[:-1] & rle.FIELD) == runs[1:] >> 16
    return touches


def _painted(runs: Runs, values: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """A grid of zeros with one value on all runs, or with each run's own."""
    k, j, start, stop = rle.fields(runs)
    rows = (k * shape[1] + j) * shape[0]
    edges = np.column_stack((rows + start, rows + stop)).ravel()
    lengths = np.diff(edges, prepend=0, append=math.prod(shape))  # gap, run, gap, ...
    painted = np.zeros(len(lengths), values.dtype)
    painted[1::2] = values
    return painted.repeat(lengths).reshape(shape, order="F")


class Mask:
    """A set of voxels, as sorted runs that do not touch. It may be empty."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._solids: dict[Spacing, Solid] = {}

    @cached_property
    def voxels(self) -> int:
        """The size in voxels."""
        return rle.count_voxels(self.runs)

    def solid(self, spacing: Spacing) -> Solid:
        """The mask in bricks, for a spacing in mm along k, j and i. It must not be empty."""
        if spacing not in self._solids:
            self._solids[spacing] = Solid(self.runs, spacing)
        return self._solids[spacing]

    def to_array(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The mask on its whole grid. The shape and the array's axes are (i, j, k)."""
        return _painted(self.runs, np.True_, shape)

    def forget_surfaces(self) -> None:
        """Free the bricks and trees. They are built again if they are needed."""
        self._solids.clear()

    def whole(self) -> "Lesions":
        """The mask as one lesion, or as none if it is empty."""
        return Lesions(self, np.zeros(len(self.runs), np.int32), min(len(self.runs), 1))

    def components(self, connectivity: int) -> "Lesions":
        """Connected components, numbered by their first voxel in file order."""
        numbers = np.empty(len(self.runs), np.int32)
        count = rle.number_components(self.runs, rle.NEIGHBOUR_ROWS[connectivity], numbers)
        return Lesions(self, numbers, count)


class Lesions:
    """A mask whose runs are numbered from 0 to `count` − 1."""

    def __init__(self, mask: Mask, numbers: Numbers, count: int) -> None:
        self.mask, self.numbers, self.count = mask, numbers, count

    @cached_property
    def _survey(self) -> tuple[Integers, Numbers]:
        """Each lesion's size in voxels, and the span of runs in which it lies."""
        voxels, spans = np.zeros(self.count, np.int64), np.zeros((self.count, 2), np.int32)
        rle.survey(self.mask.runs, self.numbers, voxels, spans)
        return voxels, spans

    @property
    def voxels(self) -> Integers:
        """The size of each lesion in voxels."""
        return self._survey[0]

    def pick(self, numbers: Integers) -> Mask:
        """The mask of the lesions with these numbers. Give at least one, and none twice."""
        return self.mask if len(numbers) == self.count else Mask(self._runs_of(numbers))

    def _runs_of(self, numbers: Integers) -> Runs:
        """The runs of some lesions, found without a look at the runs outside their spans."""
        if len(numbers) == 1:
            number = numbers.item()
            span = slice(*self._survey[1][number].tolist())
            return self.mask.runs[span].compress(self.numbers[span] == number)
        firsts, stops = self._survey[1][numbers].T
        # Lesions of one run each are taken directly, since millions of runs may lie between them.
        if (stops - firsts == 1).all():
            return self.mask.runs.take(np.sort(firsts))
        span = slice(firsts.min(), stops.max())
        return self.mask.runs[span][np.isin(self.numbers[span], numbers)]

    def keep(self, wanted: NDArray[np.bool_]) -> "Lesions":
        """The lesions whose flag is set, numbered afresh in the same order."""
        if wanted.all():
            return self
        kept = wanted.take(self.numbers)
        new_numbers = wanted.cumsum(dtype=np.int32) - 1
        return Lesions(
            Mask(self.mask.runs[kept]), new_numbers.take(self.numbers[kept]), int(wanted.sum())
        )

    def renumber(self, new_numbers: Integers) -> "Lesions":
        """Give lesion n the number `new_numbers[n]`. Those with the same number become one."""
        numbers = new_numbers.astype(np.int32).take(self.numbers)
        return Lesions(self.mask, numbers, int(new_numbers.max(initial=-1)) + 1)

    def meet(
        self, other: "Lesions", rows: Integers = rle.SAME_VOXEL
    ) -> tuple[Integers, Integers, Integers]:
        """The pairs of an own and another lesion that meet, sorted, as three arrays.

        They hold the own numbers, the other's numbers and the shared voxels, and are empty if
        nothing meets. With `rows` from `NEIGHBOUR_ROWS`, lesions that only touch meet too.
        """
        ours, theirs = self.mask.runs, other.mask.runs
        found = np.empty(((len(ours) + len(theirs)) * len(rows), 2), np.int64)
        found = found[: rle.meet(ours, self.numbers, theirs, other.numbers, rows, found)]
        pairs, voxels = found[:, 0], found[:, 1]
        if len(found) > 1:
            order = pairs.argsort()
            pairs = pairs.take(order)
            (starts,) = np.concatenate(([True], pairs[1:] != pairs[:-1])).nonzero()
            pairs, voxels = pairs.take(starts), np.add.reduceat(voxels.take(order), starts)
        return pairs >> 32, pairs & 0xFFFF_FFFF, voxels.copy()


@dataclass(frozen=True)
class Groups:
    """Pieces joined where their dilations touch, and those dilations under the same numbers."""

    lesions: Lesions
    dilated: Lesions

    @classmethod
    def of(cls, mask: Mask, steps: int, connectivity: int, shape: tuple[int, ...]) -> "Groups":
        """Group a mask's pieces by a dilation of `steps` voxels, on a grid of (i, j, k) voxels."""
        dilated = Mask(dilate(mask.runs, steps, shape)).components(connectivity)
        if dilated.count < 2:
            return cls(mask.whole(), dilated)
        dilated = dilated.renumber(_places_with_i_slowest(dilated))
        numbers = np.empty(len(mask.runs), np.int32)
        find_holders(mask.runs, dilated.mask.runs, dilated.numbers, numbers)
        return cls(Lesions(mask, numbers, dilated.count), dilated)

    def renumber(self, new_numbers: Integers) -> "Groups":
        """As `Lesions.renumber`, for the lesions and their dilations alike."""
        return Groups(self.lesions.renumber(new_numbers), self.dilated.renumber(new_numbers))


def _places_with_i_slowest(lesions: Lesions) -> Integers:
    """Each lesion's place when lesions are sorted by their first voxel in (i, j, k) order.

    The official scorers number lesions so, and that order decides which tissues merge.
    """
    k, j, i, _ = rle.fields(lesions.mask.runs)
    first = np.full(lesions.count, np.iinfo(np.int64).max)
    np.minimum.at(first, lesions.numbers, i << 32 | j << 16 | k)
    return first.argsort().argsort()
