"""Every golden ranking, compared with the files that a ranking writes."""

import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from scoring_core.ranking.analysis import analyse
from scoring_core.ranking.options import RankingOptions
from scoring_core.ranking.ranks import kendall_tau
from scoring_core.ranking.tabular import csv_files
from tests.support import needs
from tests.support.rankings import QUICK, read, rows, scores

pytestmark = pytest.mark.parametrize("data", ["synthetic", "real_ssa", "real_inpainting"])

CHALLENGER_METHODS = {
    "rank_then_mean": {"missing_values": "next"},
    "rank_then_median": {"method": "rank-then-median", "missing_values": "next"},
    "rank_then_mean_average_ties": {"missing_values": "next", "ties": "average"},
    "rank_then_mean_filled": {"missing_values": "worst"},
    "mean_then_rank_filled": {"method": "mean-then-rank"},
    "mean_then_rank_dropped": {"method": "mean-then-rank", "missing_values": "drop"},
    "median_then_rank_filled": {"method": "median-then-rank"},
    "test_then_rank_filled": {"method": "significance", "adjust": "none"},
    "test_then_rank_holm_filled": {"method": "significance"},
}


def golden_file(data, name):
    if data == "synthetic":
        return (Path(__file__).parents[2] / "data/ranking/synthetic" / name).read_bytes()
    return needs.conformance("ranking", data, name).read_bytes()


def golden(data, name):
    return rows(golden_file(data, name))


@cache
def task(data):
    return read({"input": golden_file(data, "input.csv")})


def written(data, name, **options):
    return rows(csv_files(analyse([task(data)], RankingOptions(**QUICK | options)))[name])


def numbers(table, keys, column):
    return {tuple(row[key] for key in keys.split()): float(row[column]) for row in table}


def near(values):
    return pytest.approx(values, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("options", "score", "rank"),
    [
        ({}, "mean_rank_min", "rank_min"),
        ({"ties": "average"}, "mean_rank_average", "rank_average"),
        ({"method": "fets"}, "fets_mean_rank", "fets_rank"),
    ],
)
def test_brats_and_fets_rankings(data, options, score, rank):
    expected, ours = golden(data, "brats_ranking.csv"), written(data, "ranking.csv", **options)
    assert numbers(ours, "team", "score") == near(numbers(expected, "team", score))
    assert numbers(ours, "team", "rank") == numbers(expected, "team", rank)


@pytest.mark.parametrize("ties", ["min", "average"])
def test_cumulative_ranks(data, ties):
    expected = numbers(golden(data, "cumulative_ranks.csv"), "team case", f"cumulative_rank_{ties}")
    ours = numbers(written(data, "cases.csv", ties=ties), "team case", "cumulative_rank")
    assert ours == near(expected)


@pytest.mark.parametrize(
    ("count", "column"), [("at-least", "p_exact_ge"), ("greater", "p_exact_gt")]
)
def test_permutation_tests(data, count, column):
    shuffles = RankingOptions().permutations
    expected = golden(data, "permutation.csv")
    ours = written(data, "permutation.csv", count=count, permutations=shuffles)
    differences = numbers(ours, "better worse", "difference")
    assert differences == near(numbers(expected, "better worse", "frs_difference"))
    sampled = numbers(ours, "better worse", "p")
    for pair, exact in numbers(expected, "better worse", column).items():
        error = math.sqrt(max(exact * (1 - exact), 0) / shuffles)
        assert abs(sampled[pair] - exact) <= 4 * error + 2 / shuffles, pair


def test_challenger_methods(data):
    table = golden(data, "challenger_rankings.csv")
    assert {row["method"] for row in table} == set(CHALLENGER_METHODS)
    for method, options in CHALLENGER_METHODS.items():
        expected = [row for row in table if row["method"] == method]
        ours, keys = written(data, "columns.csv", **options), "region metric team"
        assert numbers(ours, keys, "score") == near(numbers(expected, keys, "score")), method
        assert numbers(ours, keys, "rank") == numbers(expected, keys, "rank"), method


@pytest.mark.parametrize(("adjust", "column"), [("none", "beats"), ("holm", "beats_holm")])
def test_wilcoxon_tests(data, adjust, column):
    expected, keys = golden(data, "challenger_significance.csv"), "region metric team other"
    ours = written(data, "wilcoxon.csv", method="significance", adjust=adjust)
    assert numbers(ours, keys, "p") == near(numbers(expected, keys, "p"))
    assert numbers(ours, keys, "beats") == numbers(expected, keys, column)


def test_consensus_of_columns_and_of_sub_challenges(data):
    expected = numbers(golden(data, "challenger_consensus.csv"), "team", "consensus_rank")
    ours = written(data, "ranking.csv", consensus="columns", missing_values="next")
    assert numbers(ours, "team", "score") == near(expected)

    header, *lines = golden_file(data, "input.csv").decode().splitlines()
    tasks = [
        read({"input": "\n".join([header, *(line for line in lines if name in line)])})
        for name in {f",{row['region']},{row['metric']}," for row in golden(data, "input.csv")}
    ]
    analysis = analyse(tasks, RankingOptions(**QUICK, missing_values="next"))
    assert {(row.team,): row.score for row in analysis.standings} == near(expected)


def test_kendall_tau(data):
    first, second = (
        task(data).by_column(RankingOptions(**CHALLENGER_METHODS[method]))[1]
        for method in ("rank_then_mean", "median_then_rank_filled")
    )
    ours = {
        (column.region, column.metric): kendall_tau(one[None], other)[0]
        for column, one, other in zip(task(data).columns, first, second, strict=True)
    }
    expected = {
        (row["region"], row["metric"]): float(row["kendall_tau"] or np.nan)
        for row in golden(data, "challenger_kendall.csv")
    }
    assert ours == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_one_table_for_each_team_ranks_as_the_long_table(data):
    long = golden(data, "input.csv")
    names = sorted({f"{row['metric']}_{row['region']}" for row in long})
    cells = {}
    for row in long:
        case = cells.setdefault(row["team"], {}).setdefault(row["case"], dict.fromkeys(names, ""))
        case[f"{row['metric']}_{row['region']}"] = row["value"]
    tables = {
        team: "\n".join(
            [",".join(["", *names])]
            + [",".join([case, *row.values()]) for case, row in own.items()]
        )
        for team, own in cells.items()
    }
    expected = numbers(golden(data, "brats_ranking.csv"), "team", "mean_rank_min")
    assert {(team,): score for team, score in scores(tables).items()} == near(expected)
