"""`diff` scores both sides in one pass, and must agree with the calls that take one at a time."""

from collections import Counter

import pytest

from scoring_core import Refused, diff, list_lesions, score_submission
from scoring_core.workflows.synthetic import write_predictions, write_references

SCHEME = "2026-mets"
REGIONS = "et", "tc", "wt", "rc"


@pytest.fixture
def folders(tmp_path):
    write_references(tmp_path / "ref", SCHEME, 12, (48, 48, 40))
    for seed, side in enumerate("ab"):
        write_predictions(tmp_path / "ref", tmp_path / side, 0.1, seed)
    return [tmp_path / name for name in ("ref", "a", "b")]


def test_the_lesions_are_those_that_each_side_lists(folders):
    changes, false = [], Counter()
    for truth, *sides in zip(*(sorted(each.iterdir()) for each in folders), strict=True):
        a, b = (list_lesions(truth, each, SCHEME) for each in sides)
        for side, lesions in enumerate((a, b)):
            false.update((each.region, side) for each in lesions if each.status == "false")
        true = ([each for each in side if each.status != "false"] for side in (a, b))
        changes += [
            ("lost", of_a) if of_a.status == "found" else ("gained", of_b)
            for of_a, of_b in zip(*true, strict=True)
            if of_a.status != of_b.status
        ]

    found = diff(SCHEME, *folders, jobs=2)

    assert {change for change, _ in changes} == {"gained", "lost"}
    assert [each[1:] for each in found.lesions] == changes
    assert found.false_lesions == {r: (false[r, 0], false[r, 1]) for r in REGIONS}


def test_the_means_are_each_sides_own_with_a_case_missing(folders):
    min(folders[1].iterdir()).unlink()
    a, b = (score_submission(SCHEME, folders[0], each, jobs=1) for each in folders[1:])

    rows = diff(SCHEME, *folders, jobs=1).table_rows()[1]

    assert rows
    for column, row in rows.items():
        expected = [each.result.summary["mean"][column] for each in (a, b)]
        assert [row["mean_a"], row["mean_b"]] == pytest.approx(expected)


def test_a_broken_file_is_refused_under_its_side(folders):
    (broken := min(folders[2].iterdir())).write_bytes(b"no volume")

    with pytest.raises(Refused) as refusal:
        diff(SCHEME, *folders, jobs=1)

    errors = [each.file for each in refusal.value.findings if each.severity == "error"]
    assert errors == [f"B: {broken.name}"]
