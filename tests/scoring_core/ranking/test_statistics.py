"""The statistics against SciPy and NumPy on the resampled data, and against worked examples."""

import numpy as np
import pytest
from scipy import stats

from scoring_core.ranking import pairs, resampling, wilcoxon
from scoring_core.ranking.analysis import analyse
from scoring_core.ranking.options import Method, RankingOptions, Ties
from scoring_core.ranking.ranks import kendall_tau, rank
from scoring_core.ranking.tabular import csv_files
from tests.support.rankings import QUICK, analysed, random_tables, read, scores, wide


@pytest.fixture
def random():
    return np.random.default_rng(7)


def expand(values, counts):
    return np.repeat(values, counts.astype(int), axis=0)


@pytest.mark.parametrize("ties", Ties)
def test_ranks(random, ties):
    costs = random.choice([-np.inf, 0, 1, 2.5, np.inf], (200, 7))
    assert (rank(costs, ties) == stats.rankdata(costs, ties.value, axis=1)).all()


def test_kendall_tau(random):
    ranks, reference = random.integers(5, size=(30, 8)), np.array([1, 2, 2, 4, 5, 5, 7, 8])
    expected = [stats.kendalltau(row, reference).statistic for row in ranks]
    assert kendall_tau(ranks, reference) == pytest.approx(expected)


def test_means_and_medians_of_samples(random):
    values, draws = random.normal(size=(15, 4)), resampling.draw(random, 40, 15)
    values[random.random(values.shape) < 0.2] = np.nan
    values[0, 0] = np.inf
    samples = np.array([expand(values, counts) for counts in draws])
    assert resampling.means(values, draws) == pytest.approx(np.nanmean(samples, axis=1))
    assert resampling.medians(values, draws) == pytest.approx(np.nanmedian(samples, axis=1))


@pytest.mark.parametrize("levels", [8, 80, 10**9], ids=["many ties", "some ties", "no ties"])
def test_wilcoxon_on_samples(random, levels):
    costs, draws = random.integers(levels, size=(30, 2)) * 1.0, resampling.draw(random, 20, 30)
    settings = {"alternative": "less", "correction": True, "method": "approx"}
    expected = [stats.wilcoxon(*expand(costs, each).T, **settings).pvalue for each in draws]
    assert wilcoxon.signed_rank_p(costs, draws)[:, 0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("method", Method)
def test_a_bootstrap_sample_ranks_as_a_table_of_its_cases(random, method):
    values = random.random((3, 2, 20)).round(1) + np.array([0, 0.2, 0.4])[:, None, None]

    def tables(counts):
        return {
            team: wide({"Dice": expand(own[0] / 2, counts), "HD95": expand(2 - own[1], counts)})
            for team, own in zip("abc", values, strict=True)
        }

    draws = resampling.draw(random, 4, 20)
    sampled, _ = read(tables(np.ones(20))).sample(draws, RankingOptions(method=method))
    for counts, row in zip(draws, sampled, strict=True):
        assert scores(tables(counts), method=method) == dict(zip("abc", row, strict=True))


def test_the_interval_of_a_mean_has_the_textbook_width(random):
    values = random.normal(0.8, 0.1, 400)
    [column] = analysed({"a": wide({"Dice": values})}, bootstraps=4000).columns
    half = 1.96 * values.std() / 20
    assert column.means_low[0] == pytest.approx(values.mean() - half, abs=half / 10)
    assert column.means_high[0] == pytest.approx(values.mean() + half, abs=half / 10)


def test_identical_teams_cannot_be_told_apart_and_a_clear_loser_can():
    good, bad = wide({"Dice": [0.9] * 20}), wide({"Dice": [0.1] * 20})
    analysis = analysed({"a": good, "b": good, "c": bad}, permutations=999)
    assert [pair.p for pair in analysis.pairs] == [1, 0.001, 0.001]
    assert [pair.p_holm for pair in analysis.pairs] == [1, 0.003, 0.003]
    rows = [(x.tier, x.rank_low, x.rank_high, x.first_share) for x in analysis.standings]
    assert rows == [(1, 1, 1, 1), (1, 1, 1, 1), (2, 3, 3, 0)]
    assert (analysis.sampled_taus == 1).all()


def test_a_tier_ends_where_any_member_beats_a_team_and_never_splits_a_tie():
    p = np.ones((5, 5))
    p[1, 3] = p[0, 4] = 0.01
    assert pairs.tiers(np.array([1, 2, 3, 4, 5]), p, 0.05) == [1, 1, 1, 2, 2]
    assert pairs.tiers(np.array([1, 2, 3, 3, 5]), p, 0.05) == [1, 1, 2, 2, 2]


def test_only_the_seed_changes_the_samples_and_not_the_order_of_teams_cases_or_columns(random):
    def shuffled(table):
        header, *lines = (line.split(",") for line in table.decode().splitlines())
        order = [0, *random.permutation(4) + 1]
        lines = [header, *random.permutation(lines)]
        return "\n".join(",".join(line[at] for at in order) for line in lines)

    tables = random_tables("abcd")
    files = csv_files(analysed(tables))
    assert csv_files(analysed({team: shuffled(tables[team]) for team in "cadb"})) == files
    assert csv_files(analysed(tables, seed=1))["permutation.csv"] != files["permutation.csv"]


def test_fets_gives_each_site_one_vote():
    lines = [f"{team},big,{case},{dice}" for case in range(3) for team, dice in ("a1", "b0")]
    table = "\n".join(["team,site,case,Dice", *lines, "a,small,0,0", "b,small,0,1"])
    assert scores({"": table}) == {"a": 1.25, "b": 1.75}
    assert scores({"": table}, method="fets") == {"a": 1.5, "b": 1.5}


def test_sub_challenges_weigh_the_same_in_the_permutation_test():
    large = read({"a": wide({"Dice": [1] * 9}), "b": wide({"Dice": [0] * 9})})
    small = read({"a": wide({"Dice": [0]}), "b": wide({"Dice": [1]})})
    analysis = analyse([large, small], RankingOptions(**QUICK))
    assert [row.score for row in analysis.standings] == [1.5, 1.5]
    assert analysis.pairs[0].difference == 0
