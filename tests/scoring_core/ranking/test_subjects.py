"""CSV tasks: metrics of the whole table, and a bootstrap over subjects."""

import numpy as np
import pytest
from scipy import stats

from scoring_core.findings import Refused
from scoring_core.inputs.tables import write_csv
from tests.support.rankings import analysed, read, scores

TRUTH = np.arange(120) % 2


def table(predictions, truth=TRUTH):
    rows = zip(range(len(predictions)), list(truth), list(predictions), strict=True)
    return write_csv([("subject", "truth", "prediction"), *rows])


def noisy(noise, seed):
    return stats.norm.cdf(TRUTH + np.random.default_rng(seed).normal(0, noise, len(TRUTH)))


def test_teams_are_ranked_by_auc_with_its_uncertainty():
    good = noisy(0.7, 1)
    tables = {"good": table(good), "twin": table(good), "poor": table(noisy(9, 2))}
    analysis = analysed(tables, "2021-mgmt", bootstraps=300)
    assert [(row.team, row.rank, row.tier) for row in analysis.standings] == [
        ("good", 1, 1),
        ("twin", 1, 1),
        ("poor", 3, 2),
    ]
    assert not analysis.permuted
    assert [pair.p for pair in analysis.pairs] == [1, 1 / 301, 1 / 301]

    [column] = analysis.columns
    auc = stats.mannwhitneyu(good[1::2], good[::2]).statistic / 60**2
    assert column.means[0] == pytest.approx(auc)
    wins = good[1::2, None] > good[::2]
    delong_error = np.sqrt((wins.mean(axis=0).var() + wins.mean(axis=1).var()) / 60)
    width = column.means_high[0] - column.means_low[0]
    assert width == pytest.approx(2 * 1.96 * delong_error, rel=0.2)


def test_leaving_out_the_hard_subjects_helps_only_if_missing_values_are_dropped():
    honest = noisy(1, 3)
    easy_only = np.where(np.abs(honest - TRUTH) < 0.4, honest, np.nan)
    tables = {"honest": table(honest), "choosy": table(easy_only)}
    assert scores(tables, "2021-mgmt") == {"honest": 1, "choosy": 2}
    assert scores(tables, "2021-mgmt", missing_values="drop") == {"choosy": 1, "honest": 2}


def test_a_team_without_a_usable_table_ranks_last_and_adds_no_subject():
    nothing = [None] * (len(TRUTH) + 5)
    tables = {"absent": table(nothing, nothing), "poor": table(noisy(9, 2))}
    assert read(tables, "2021-mgmt").size == len(TRUTH)
    assert scores(tables, "2021-mgmt") == {"poor": 1, "absent": 2}


def test_no_answer_at_all_ranks_behind_answers_worse_than_chance():
    tables = {
        "absent": table([None] * len(TRUTH)),
        "wrong": table(np.minimum(1 - TRUTH, range(120))),
    }
    assert scores(tables, "2026-pathology", [("mcc", None)]) == {"wrong": 1, "absent": 2}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"a": table(TRUTH), "b": table(TRUTH, 1 - TRUTH)}, "rank-subject-conflict: b.csv"),
        ({"a": table(TRUTH) + b"000,0,0\n"}, "rank-subject-conflict.*000 again"),
        ({"a": "BraTS21ID,MGMT_value\n00001,0.5"}, "rank-no-truth.*--ref"),
    ],
)
def test_refusals(tables, message):
    with pytest.raises(Refused, match=message):
        read(tables, "2021-mgmt")
