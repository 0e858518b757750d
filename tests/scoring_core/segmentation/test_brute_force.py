"""Random cases against the plain version of each procedure."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from scoring_core.kernels import selection
from scoring_core.kernels.assignment import NO_OVERLAP_COST, assign
from scoring_core.kernels.dilation import dilate
from scoring_core.kernels.masks import LabelRuns
from scoring_core.kernels.shells import Direction
from scoring_core.schemes import build_scheme, load_scheme
from scoring_core.segmentation import case
from scoring_core.segmentation.measures import MEASURES
from scoring_core.workflows.single_case import score_arrays
from tests.support import brute_force
from tests.support.segmentation import SCHEMES, random_case, random_labels, random_spacing

DISTANCE_QUIRKS = ["swap_lesion_axes", "whole_region_in_voxels", "no_overlap_is_worst"]
FORMS = ["pooled", "larger_directed", "area_weighted"]


def assert_agrees(scheme, reference, prediction, spacing):
    expected = brute_force.BruteForce(scheme.rules, reference, prediction, spacing).values()
    values = score_arrays(reference, prediction, scheme, spacing_mm=spacing)
    assert values == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", SCHEMES)
def test_bundled_scheme(name):
    scheme, random = load_scheme(name), np.random.default_rng(list(name.encode()))
    for _ in range(4):
        assert_agrees(scheme, *random_case(random, scheme.labels))


def random_scheme(random):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    matching = pick("one_to_one", "any_overlap", "dilation", "grouped")
    bridges = ["b", "c"] if matching == "grouped" else []
    tolerance = pick(0, 0.5, 1, 2.5, 9, "finest_spacing", "by_region")
    return {
        "labels": [1, 2, 200],
        "regions": {
            "a": {"labels": [1], "merge_through": bridges, "tolerance_mm": 1.5},
            "b": {"labels": [2], "reported": False},
            "c": {"labels": [200, 2], "tolerance_mm": 3},
        },
        "lesions": {
            "matching": matching,
            "connectivity": pick(6, 18, 26),
            "min_volume_mm3": pick(0, 1, 8),
            "at_min_volume": pick("large", "small"),
            "detection_dice": pick(0, 0.5),
            "false_positives": pick("penalised", "penalised_beside_lesions", "ignored"),
            **(
                {"match_dice": pick(0, 0.4)}
                if matching == "one_to_one"
                else {"dilation_voxels": pick(0, 1, 2) * (matching != "any_overlap")}
            ),
        },
        "hd95": {"form": pick(*FORMS), "penalty_mm": pick(99, "diagonal", "diagonal_in_voxels")},
        "undefined": pick("best", "blank"),
        "quirks": dict.fromkeys(DISTANCE_QUIRKS, pick(False, False, True)),
        "metrics": [
            *(
                {"measure": name, "tolerance_mm": tolerance if measure.takes_tolerance else None}
                for name, measure in MEASURES.items()
                if not name.endswith("_std") or random.random() < 0.3
            ),
            f"hd{pick(1, 50, 90, 99.5)}",
            f"lesion_hd{pick(25, 99)}",
        ],
    }


@pytest.mark.parametrize("seed", range(40))
def test_own_scheme_with_random_rules(seed):
    random = np.random.default_rng(seed)
    scheme = build_scheme(random_scheme(random))
    assert_agrees(scheme, *random_case(random, scheme.labels, longest=20))


@pytest.mark.parametrize("seed", range(12))
def test_tissues_that_merge_in_chains(seed):
    random = np.random.default_rng(seed)
    definition = {"extends": "2024-gli", "lesions": {"dilation_voxels": 0, "min_volume_mm3": 0}}
    regions = {"ET": {"labels": 3, "merge_through": ["NETC", "RC"]}, "NETC": 1, "RC": 4}
    metrics = ["lesion_dice", "large_tp", "large_fn", "lesion_fp"]
    scheme = build_scheme({**definition, "regions": regions, "metrics": metrics, "ranked": []})
    pair = random.choice([0, 1, 3, 4], (2, 12, 10, 6), p=[0.76, 0.08, 0.08, 0.08])
    assert_agrees(scheme, *pair, (1.0, 1.0, 1.0))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(5))
def test_surfaces_large_enough_to_be_bounded_at_every_scale(form, seed):
    random = np.random.default_rng(seed)
    shape = (100, 90, 80) if seed == 0 else (60, 50, 40)
    reference = random_labels(random, shape, [1, 1, 1])
    reference[shape[0] // 2 :] = 0
    reference[5:15, 5:15, 5:15] = 1
    field = ndimage.gaussian_filter(random.normal(size=shape), 1.5)
    prediction = field > np.quantile(field, 0.85)
    others = [["assd"], ["hd100"], ["hd30"], [{"measure": "surface_dice", "tolerance_mm": 7}], []]
    metrics = ["hd95", *others[seed]]
    definition = {"labels": [1], "regions": {"r": 1}, "metrics": metrics, "hd95": {"form": form}}
    assert_agrees(build_scheme(definition), reference, prediction, random_spacing(random))


def test_every_kind_of_distance_from_a_small_lesion_to_a_sprawling_prediction():
    reference, prediction = np.zeros((2, 64, 64, 64), np.uint8)
    reference[5:12, 25:31, 5:12] = prediction[:, :, ::3] = prediction[0] = 1
    near = [{"measure": "surface_dice", "tolerance_mm": each} for each in (1, 9)]
    metrics = ["hd1", "hd50", "hd99.99", "hd100", "assd", *near]
    rules = {"metrics": metrics, "hd95": {"form": "area_weighted"}}
    scheme = build_scheme({"labels": [1], "regions": {"r": 1}, **rules})
    assert_agrees(scheme, reference, prediction, (0.5, 1.25, 1.0))


@pytest.mark.parametrize("width", [1, 61, 63, 64, 65, 127, 128, 140])
def test_dilation_across_words_and_at_the_grid_s_faces(width):
    random = np.random.default_rng(width)
    for steps in (1, 2, 5):
        mask = random.random((width, 9, 8)) < 0.004
        mask[0, 0, 0] = mask[-1, -1, 4] = True
        runs = LabelRuns.of(mask.astype(np.uint8)).runs
        expected = LabelRuns.of(brute_force.dilate(mask, steps).astype(np.uint8)).runs
        assert dilate(runs, steps, mask.shape).tolist() == expected.tolist()


def test_assignment_breaks_ties_as_the_dense_solver():
    random = np.random.default_rng(0)
    for _ in range(3000):
        shape = tuple(random.permutation([random.integers(1, 7), random.integers(1, 40)]))
        dice = random.choice([0.1, 0.2, 0.3, 0.5], shape)
        dice *= random.random(shape) < random.uniform(0.02, 0.5)
        pairs = linear_sum_assignment(np.where(dice > 0, 1 - dice, NO_OVERLAP_COST))
        rows, columns = np.nonzero(dice)
        chosen = assign(rows, columns, dice[rows, columns], shape)
        expected = [pair for pair in zip(*pairs, strict=True) if dice[pair]]
        assert list(zip(rows[chosen], columns[chosen], strict=True)) == expected


def test_assignment_with_one_large_overlap_among_small_ones_is_the_dense_solver_s():
    random = np.random.default_rng(1)
    for _ in range(1000):
        dice = random.random(random.integers(1, 6, 2)) ** 6
        dice *= random.random(dice.shape) < 0.6
        pairs = linear_sum_assignment(np.where(dice > 0, 1 - dice, NO_OVERLAP_COST))
        rows, columns = np.nonzero(dice)
        chosen = assign(rows, columns, dice[rows, columns], dice.shape)
        expected = [pair for pair in zip(*pairs, strict=True) if dice[pair]]
        assert list(zip(rows[chosen], columns[chosen], strict=True)) == expected


def test_false_lesions_that_are_too_many_to_list_give_the_same_means(monkeypatch):
    monkeypatch.setattr(case, "_MAX_LISTED_PENALTIES", 2)
    reference, prediction = np.zeros((2, 20, 20, 12), np.uint8)
    reference[2:8, 2:8, :4] = prediction[3:8, 2:8, :5] = prediction[::2, ::2, 8::2] = 3
    assert_agrees(load_scheme("2026-mets"), reference, prediction, (1.0, 1.0, 1.5))


def test_assignment_builds_no_matrix_of_all_pairs():
    rows, columns = np.array([0, 0, 1, 1]), np.array([10**6, 10**6 + 1] * 2)
    chosen = assign(rows, columns, np.full(4, 0.25), (1000, 10**9))
    assert sorted(columns[chosen]) == [10**6, 10**6 + 1]


@pytest.mark.parametrize("doubt", [0, 0.3])
def test_selection_at_any_weight_and_despite_wrong_guesses(monkeypatch, doubt):
    monkeypatch.setattr(selection, "_DOUBT", doubt)
    random = np.random.default_rng(5)
    for _ in range(25):
        masks = [random_labels(random, (40, 36, 30), [1, 1, 1]) > 0 for _ in range(2)]
        masks[0][0, 0, 0] = masks[1][-1, -1, -1] = True
        spacing = random_spacing(random)
        lengths = np.sort(brute_force.both_ways(*masks, spacing)[0])
        source, target = (
            LabelRuns.of(mask.view(np.uint8)).mask([1]).solid(spacing[::-1]).border
            for mask in masks
        )
        for attempt in range(20):
            ranks = np.minimum(random.integers(len(lengths)) + np.arange(2), len(lengths) - 1)
            least = random.choice([0, random.choice(lengths), lengths[ranks[0]]])
            # A direction keeps what its shells found, so some searches begin where others ended.
            if attempt % 4 == 0:
                direction = Direction(source, target, spacing[::-1])
            found = selection.select([direction], *(ranks + 1), float(least))
            assert found == pytest.approx(np.maximum(lengths[ranks], least), abs=1e-9)
