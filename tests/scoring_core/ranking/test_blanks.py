"""Hand-worked tables for each meaning of a blank. None names its scheme unless it must."""

import math

import pytest

from scoring_core.findings import Refused
from tests.support.rankings import analysed, read, scores, wide


def global_dice(*values):
    return wide({"global_dsc_et": values})


def mets(f1, dice):
    columns = {"all_instance_f1": f1, "lesionwise_dsc_mean": dice, "lesionwise_nsd_mean": dice}
    return wide({f"{metric}_et": values for metric, values in columns.items()})


@pytest.mark.parametrize("method", ["rank-then-mean", "mean-then-rank", "median-then-rank", "fets"])
def test_a_rightly_empty_region_beats_a_false_lesion(method):
    tables = {"right": global_dice(None, 0.8), "wrong": global_dice(0, 0.8)}
    standings = analysed(tables, method=method).standings
    assert [(row.team, row.rank) for row in standings] == [("right", 1), ("wrong", 2)]


def test_an_absent_row_ranks_last_where_a_blank_ranks_best():
    tables = {"blank": global_dice(1, None), "zero": global_dice(1, 0), "absent": global_dice(1)}
    assert scores(tables) == {"blank": 1, "zero": 1.5, "absent": 2}


def test_a_blank_earns_nothing_where_another_team_found_the_region():
    tables = {"blank": global_dice(None), "zero": global_dice(0), "found": global_dice(0.1)}
    assert scores(tables) == {"found": 1, "blank": 2, "zero": 2}


def test_an_undefined_cell_is_dropped_also_for_the_team_that_omitted_the_case():
    # In the first case only F1 counts: ranks 1 and 2. In the second: (2 + 1 + 1) / 3 and 5 / 3.
    tables = {"sent": mets([None, 0.5], [None, 0.9]), "omitted": mets([0, 1], [0, 0.8])}
    assert scores(tables) == pytest.approx({"sent": (1 + 4 / 3) / 2, "omitted": (2 + 5 / 3) / 2})


def test_the_last_team_to_omit_an_undefined_case_gets_no_free_first_place():
    lesion_wise = [("lesionwise_dsc_mean", None)]
    rival = mets([0, 1], [0, 0.9])
    sent = scores({"team": mets([None, 1], [None, 0.5]), "rival": rival}, metrics=lesion_wise)
    omitted = scores({"team": mets([0, 1], [0, 0.5]), "rival": rival}, metrics=lesion_wise)
    assert sent == omitted == {"rival": 1, "team": 2}


def test_a_real_distance_beyond_the_penalty_ties_with_an_omitted_file():
    tables = {"far": wide({"global_hd95_et": [400]}), "omitted": wide({"global_hd95_et": [373]})}
    assert scores(tables) == {"far": 1, "omitted": 1}


def test_distances_of_no_known_scheme_are_never_cut():
    assert scores({"a": wide({"HD95": [500]}), "b": wide({"HD95": [400]})}) == {"b": 1, "a": 2}


def test_a_filled_value_is_no_better_than_any_real_one():
    tables = {"far": wide({"HD95": [500, 1]}), "omitted": wide({"HD95": [None, 1]})}
    assert scores(tables, method="mean-then-rank") == {"far": 1, "omitted": 1}


@pytest.mark.parametrize("method", ["rank-then-mean", "mean-then-rank", "significance"])
def test_infinite_psnr(method):
    perfect, good = wide({"PSNR": [math.inf] * 9}), wide({"PSNR": range(30, 39)})
    analysis = analysed({"a": good, "b": perfect, "c": perfect}, method=method, adjust="none")
    assert [(row.team, row.rank) for row in analysis.standings] == [("b", 1), ("c", 1), ("a", 3)]


def test_one_infinite_value_reaches_only_the_samples_that_hold_it():
    [column] = analysed({"a": wide({"PSNR": [math.inf, *range(30, 38)]})}).columns
    assert column.means[0] == column.means_high[0] == math.inf
    assert 30 < column.means_low[0] < 37


def test_teams_that_all_missed_every_lesion_tie():
    tables = {"a": mets([0], [0]), "b": mets([0], [0])}
    assert scores(tables) == {"a": 1, "b": 1}
    assert scores(tables, metrics=[("lesionwise_dsc_mean", None)]) == {"a": 1, "b": 1}


def test_columns_that_are_undefined_in_every_case():
    tables = {"a": mets([1], [None]), "b": mets([0.5], [None])}
    assert [column.name for column in read(tables).columns] == ["all_instance_f1_et"]
    with pytest.raises(Refused, match="rank-nothing-defined"):
        read(tables, metrics=[("lesionwise_dsc_mean", None)])
