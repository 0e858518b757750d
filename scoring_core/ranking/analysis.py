"""Ranks the teams of one or several tasks, and measures how sure that ranking is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from scoring_core.ranking import pairs, resampling
from scoring_core.ranking.cases import CaseTask, pooled_ranks
from scoring_core.ranking.options import Consensus, Method, RankingOptions, Ties
from scoring_core.ranking.ranks import Array, kendall_tau, mean_place, rank
from scoring_core.ranking.task import Task
from scoring_core.ranking.wilcoxon import holm
from scoring_core.records import Column

METHOD_NAMES = {
    Method.RANK_THEN_MEAN: "Rank, then mean",
    Method.RANK_THEN_MEDIAN: "Rank, then median",
    Method.MEAN_THEN_RANK: "Mean, then rank",
    Method.MEDIAN_THEN_RANK: "Median, then rank",
    Method.SIGNIFICANCE: "Significance",
    Method.FETS: "FeTS",
}

_DRAWS_AT_ONCE = 2**21
_PERMUTATION_STREAM, _BOOTSTRAP_STREAM = 0, 1


@dataclass(frozen=True)
class TeamRank:
    """A row of the ranking. `_low` and `_high` bound 95% of the bootstrap samples."""

    team: str
    rank: float
    score: float  # lower is better
    tier: int
    rank_low: float
    rank_high: float
    score_low: float
    score_high: float
    first_share: float  # of the bootstrap samples in which no team is ahead
    cases_lacking_values: int  # not those that were filled in when they were scored


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    p: float
    p_holm: float
    difference: float  # of the tested score, worse less better


@dataclass(frozen=True)
class ColumnResult:
    """One column alone. Each array has a value for each team."""

    task: Task
    column: Column
    scores: Array
    places: Array
    means: Array
    means_low: Array
    means_high: Array
    values: Array  # (cases, teams), or the bootstrap samples of a metric that has no cases

    @property
    def best_mean(self) -> float:
        best = np.fmax if self.column.better == "higher" else np.fmin
        return float(best.reduce(self.means))


@dataclass(frozen=True)
class Alternative:
    name: str
    ranks: Array
    tau: float


@dataclass(frozen=True)
class Analysis:
    """Teams are best first in every field but `tasks`."""

    tasks: tuple[Task, ...]
    options: RankingOptions
    standings: tuple[TeamRank, ...]
    pairs: tuple[Pair, ...]
    permuted: bool  # whether `pairs` come from permutations, not from the bootstrap
    columns: tuple[ColumnResult, ...]
    sampled_ranks: Array  # (bootstraps, teams)
    sampled_taus: Array
    alternatives: tuple[Alternative, ...]
    order: Array  # each team's index in the tasks


def analyse(tasks: Sequence[Task], options: RankingOptions) -> Analysis:
    """The tasks have the same teams. Several are combined by consensus."""
    scores, means = _sample(tasks, [resampling.each_once(task.size) for task in tasks], options)
    order = np.argsort(scores[0], kind="stable")
    scores = scores[0, order]
    ranks = rank(scores, options.ties)
    sampled_scores, sampled_means = _bootstrap(tasks, options)
    sampled_scores = sampled_scores[:, order]
    sampled_ranks = rank(sampled_scores, options.ties)
    teams = [tasks[0].teams[index] for index in order]

    case_tasks = [task for task in tasks if isinstance(task, CaseTask)]
    if permuted := len(case_tasks) == len(tasks):
        points, unit = pooled_ranks(case_tasks, options)
        generator = np.random.default_rng([options.seed, _PERMUTATION_STREAM])
        p = pairs.permutation_p(points[:, order], generator, options)
        tested_pairs = _pairs(teams, p, points[:, order].sum(axis=0), unit)
    else:
        p = pairs.bootstrap_p(sampled_scores, options)
        tested_pairs = _pairs(teams, p, scores, 1)

    rows = zip(
        teams,
        ranks.tolist(),
        scores.tolist(),
        pairs.tiers(ranks, p, options.alpha),
        *resampling.quantiles(sampled_ranks, resampling.INTERVAL).tolist(),
        *resampling.quantiles(sampled_scores, resampling.INTERVAL).tolist(),
        (sampled_ranks == sampled_ranks.min(axis=1, keepdims=True)).mean(axis=0).tolist(),
        np.sum([task.missing_counts() for task in tasks], axis=0)[order].tolist(),
        strict=True,
    )
    return Analysis(
        tasks=tuple(tasks),
        options=options,
        standings=tuple(TeamRank(*row) for row in rows),
        pairs=tested_pairs,
        permuted=permuted,
        columns=_column_results(tasks, options, means[0], sampled_means, order),
        sampled_ranks=sampled_ranks,
        sampled_taus=kendall_tau(sampled_ranks, ranks),
        alternatives=tuple(
            Alternative(name, other[order], float(kendall_tau(other[None, order], ranks)[0]))
            for name, other in _other_rankings(tasks, options).items()
        ),
        order=order,
    )


def _sample(
    tasks: Sequence[Task], draws: Sequence[Array], options: RankingOptions
) -> tuple[Array, Array]:
    """Overall scores (samples, teams), and all tasks' means (samples, columns, teams)."""
    sampled = [task.sample(each, options) for task, each in zip(tasks, draws, strict=True)]
    scores = np.stack([task_scores for task_scores, _ in sampled], axis=1)
    overall = scores[:, 0] if len(tasks) == 1 else mean_place(scores, Ties.AVERAGE)
    return overall, np.concatenate([means for _, means in sampled], axis=1)


def _bootstrap(tasks: Sequence[Task], options: RankingOptions) -> tuple[Array, Array]:
    generator = np.random.default_rng([options.seed, _BOOTSTRAP_STREAM])
    at_once = max(1, _DRAWS_AT_ONCE // sum(task.size for task in tasks))
    batches = []
    for start in range(0, options.bootstraps, at_once):
        samples = min(at_once, options.bootstraps - start)
        draws = [resampling.draw(generator, samples, task.size) for task in tasks]
        batches.append(_sample(tasks, draws, options))
    scores, means = zip(*batches, strict=True)
    return np.concatenate(scores), np.concatenate(means)


def _pairs(teams: Sequence[str], p: Array, totals: Array, unit: int) -> tuple[Pair, ...]:
    raw = p[np.triu_indices(len(teams), 1)]
    tests = zip(combinations(range(len(teams)), 2), raw.tolist(), holm(raw).tolist(), strict=True)
    return tuple(
        Pair(teams[a], teams[b], each, adjusted, float(totals[b] - totals[a]) / unit)
        for (a, b), each, adjusted in tests
    )


def _column_results(
    tasks: Sequence[Task], options: RankingOptions, means: Array, sampled: Array, order: Array
) -> tuple[ColumnResult, ...]:
    low, high = resampling.quantiles(sampled, resampling.INTERVAL)
    results: list[ColumnResult] = []
    for task in tasks:
        scores, places = task.by_column(options)
        for own, column in enumerate(task.columns):
            index = len(results)
            values = task.values[:, own] if isinstance(task, CaseTask) else sampled[:, index]
            arrays = scores[own], places[own], means[index], low[index], high[index], values
            results.append(ColumnResult(task, column, *(each[..., order] for each in arrays)))
    return tuple(results)


def _other_rankings(tasks: Sequence[Task], options: RankingOptions) -> dict[str, Array]:
    """The teams' ranks had one choice been made differently, and in each task alone."""

    def ranks_of(some: Sequence[Task], **change: object) -> Array:
        changed = options.model_copy(update=change)
        scores, _ = _sample(some, [resampling.each_once(task.size) for task in some], changed)
        return rank(scores[0], changed.ties)

    others = {}
    if any(isinstance(task, CaseTask) for task in tasks):
        other_ties = Ties.AVERAGE if options.ties is Ties.MIN else Ties.MIN
        others[f"Ties: {other_ties}"] = ranks_of(tasks, ties=other_ties)
        for method in Method:
            if method is not options.method or options.consensus is Consensus.COLUMNS:
                name = METHOD_NAMES[method]
                others[name] = ranks_of(tasks, method=method, consensus=Consensus.NONE)
    if len(tasks) > 1:
        others |= {f"{task.name} alone": ranks_of([task]) for task in tasks}
    return others
