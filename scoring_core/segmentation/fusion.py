"""The consensus of several teams' label maps.

The maps are cut into pieces of rows on which no team changes its label, so the work grows with the
tumours' surfaces and not with the grid. A method decides on each region apart. The decisions then
become one label map from the outermost region inwards, so that nested regions stay nested.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring_core.kernels.masks import LabelRuns
from scoring_core.kernels.runs import FIELD, Integers, Runs
from scoring_core.records import FusionMethod

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

_MAX_ROUNDS = 1000
_SETTLED = 1e-7  # STAPLE stops when no team's sensitivity or specificity moves by more
_ROUNDING = 1e-15
_SIMPLE_DEVIATIONS = 1.0  # SIMPLE drops a team whose Dice lies this far under the mean


@dataclass(frozen=True)
class Votes:
    """Each team's label on each piece that any team has labelled."""

    pieces: Runs
    labels: NDArray[np.uint8]  # (teams, pieces)
    grid_voxels: int

    @classmethod
    def of(cls, maps: Sequence[LabelRuns], grid_voxels: int) -> "Votes":
        """The votes of one or more maps on a grid of `grid_voxels`."""
        ends = [(each.runs >> 16, each.runs >> 32 << 16 | each.runs & FIELD) for each in maps]
        edges = np.sort(np.concatenate([each for both in ends for each in both]))
        edges = edges[np.diff(edges, prepend=-1) != 0]  # `np.unique` takes ten times as long
        steps = np.zeros((len(maps), len(edges)), np.uint8)
        for row, team, (starts, stops) in zip(steps, maps, ends, strict=True):
            row[edges.searchsorted(starts)] = team.labels
            row[edges.searchsorted(stops)] -= team.labels  # wraps around, which the sum undoes
        labels = steps.cumsum(axis=1, dtype=np.uint8)
        used = np.flatnonzero(labels.any(axis=0))
        pieces = edges[used] << 16 | edges[used + 1] & FIELD
        return cls(pieces, labels.take(used, axis=1), grid_voxels)

    def of_first(self, teams: int) -> "Votes":
        """The votes of the first `teams` teams alone, on the same pieces."""
        return Votes(self.pieces, self.labels[:teams], self.grid_voxels)

    @property
    def voxels(self) -> Integers:
        """The length of each piece."""
        return (self.pieces & FIELD) - (self.pieces >> 16 & FIELD)

    def within(self, labels: Iterable[int]) -> Flags:
        """Whether each team gave each piece one of these labels, with the shape (teams, pieces)."""
        flags = np.zeros(self.labels.shape, np.bool_)
        for label in labels:
            flags |= self.labels == label
        return flags


def fuse_votes(
    votes: Votes,
    labels: Iterable[int],
    regions: Iterable[Iterable[int]],
    method: FusionMethod = FusionMethod.MAJORITY,
) -> LabelRuns:
    """The consensus, from a scheme's `labels` and the labels of each of its regions.

    Where the regions leave several labels possible, the most frequent wins. Every tie goes to the
    first team, and between the other teams' labels to the lowest.
    """
    fused = np.zeros(len(votes.pieces), np.uint8)
    sets = sorted(set(map(frozenset, regions)), key=lambda each: (-len(each), sorted(each)))

    def settle(possible: frozenset[int], undecided: Flags) -> None:
        inner = _outermost([each for each in sets if each < possible])
        own = [frozenset([label]) for label in sorted(possible.difference(*inner))]
        shares = {}
        for region in inner:
            shares[region] = undecided & _METHODS[method](votes.within(region), votes)
            undecided = undecided & ~shares[region]
        choices = own or inner
        chosen = _most_frequent(votes, choices)
        for at, choice in enumerate(choices):
            shares[choice] = shares.get(choice, False) | undecided & (chosen == at)
        for choice, where in shares.items():
            if len(choice) == 1:
                fused[where] = min(choice)
            else:
                settle(choice, where)

    settle(frozenset({0, *labels}), np.ones(len(fused), np.bool_))
    return LabelRuns(votes.pieces[fused > 0], fused[fused > 0])


def _outermost(regions: Sequence[frozenset[int]]) -> list[frozenset[int]]:
    """Of regions sorted from the largest, those that share no label with an earlier choice."""
    chosen: list[frozenset[int]] = []
    for region in regions:
        if all(map(region.isdisjoint, chosen)):
            chosen.append(region)
    return chosen


def _doubled_votes(flags: Flags) -> NDArray[np.int32]:
    """Two for each team that votes for a piece, and one more for the first team."""
    doubled: NDArray[np.int32] = 2 * flags.sum(axis=0, dtype=np.int32) + flags[0]
    return doubled


def _most_frequent(votes: Votes, choices: Sequence[frozenset[int]]) -> Any:
    if len(choices) == 1:
        return 0
    return np.argmax([_doubled_votes(votes.within(each)) for each in choices], axis=0)


def _majority(flags: Flags, _: Votes) -> Flags:
    return _doubled_votes(flags) > len(flags)


def _patterns(flags: Flags, votes: Votes) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """The distinct ways of voting as (patterns, teams), their voxels, and each piece's pattern.

    The last pattern is the rest of the grid, which no team has labelled.
    """
    packed = np.ascontiguousarray(np.packbits(flags, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, of_piece = np.unique(keys, return_index=True, return_inverse=True)
    voxels = np.bincount(of_piece, votes.voxels)
    patterns = np.vstack([flags[:, firsts].T, np.zeros(len(flags))])
    return patterns, np.append(voxels, votes.grid_voxels - voxels.sum()), of_piece


def staple_probabilities(flags: Flags, votes: Votes) -> Floats:
    """For each piece, the probability that it lies in the region (Warfield et al., 2004).

    Each team's sensitivity and specificity are estimated in turn with the region itself. The prior
    is the mean share of the grid that the teams gave the region. With no vote, every piece gets 0.
    """
    patterns, voxels, of_piece = _patterns(flags, votes)
    inside = patterns.mean(axis=1)
    prior = inside @ voxels / votes.grid_voxels
    rates = np.zeros((2, len(flags)))
    for _ in range(_MAX_ROUNDS if 0 < prior < 1 else 0):
        weights = np.stack([inside, 1 - inside]) * voxels
        earlier, rates = rates, weights @ patterns / weights.sum(axis=1, keepdims=True)
        hits, false_alarms = rates.clip(_ROUNDING, 1 - _ROUNDING)
        log_odds = (
            np.log(prior / (1 - prior))
            + patterns @ np.log(hits / false_alarms)
            + (1 - patterns) @ np.log((1 - hits) / (1 - false_alarms))
        )
        inside = (1 + np.tanh(log_odds / 2)) / 2
        if np.abs(rates - earlier).max() < _SETTLED:
            break
    probabilities: Floats = inside[of_piece]
    return probabilities


def _staple(flags: Flags, votes: Votes) -> Flags:
    return _above_half(staple_probabilities(flags, votes), flags[0])


def _simple(flags: Flags, votes: Votes) -> Flags:
    """Votes weighted by each team's Dice with the consensus, without the teams that fall far short.

    This is the method of Langerak et al. (2010). A team that was dropped can come back.
    """
    patterns, voxels, of_piece = _patterns(flags, votes)
    first = patterns[:, 0] > 0
    fused = _above_half(patterns.mean(axis=1), first)
    for _ in range(_MAX_ROUNDS):
        if not fused.any():
            break
        dice = 2 * (fused * voxels) @ patterns / (voxels @ patterns + fused @ voxels)
        weights = dice * (dice >= dice.mean() - _SIMPLE_DEVIATIONS * dice.std() - _SETTLED)
        earlier, fused = fused, _above_half(patterns @ weights / weights.sum(), first)
        if np.array_equal(fused, earlier):
            break
    return fused[of_piece]


def _above_half(shares: Floats, first_team: Flags) -> Flags:
    return np.where(np.abs(shares - 0.5) < _SETTLED, first_team, shares > 0.5)


_METHODS: dict[FusionMethod, Callable[[Flags, Votes], Flags]] = {
    FusionMethod.MAJORITY: _majority,
    FusionMethod.STAPLE: _staple,
    FusionMethod.SIMPLE: _simple,
}
