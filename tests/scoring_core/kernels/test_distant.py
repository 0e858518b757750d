"""A sprawling prediction that is the partner of many small lesions."""

import numpy as np
import pytest
from scipy import ndimage

from scoring_core.kernels import distances, distant
from scoring_core.kernels.masks import LabelRuns
from scoring_core.kernels.selection import Side, reach
from scoring_core.schemes import build_scheme
from scoring_core.workflows.single_case import score_arrays
from tests.support import brute_force
from tests.support.segmentation import random_spacing

SHAPE = (68, 62, 57)
KINDS = ["all tumour", "stray voxels", "lattice", "sponge"]


def lesions(random, count):
    mask = np.zeros(SHAPE, bool)
    mask[tuple(random.integers(side, size=count) for side in SHAPE)] = True
    return ndimage.binary_dilation(mask, iterations=int(random.integers(1, 4)))


def sprawl(random, kind):
    if kind == "stray voxels":
        return random.random(SHAPE) < 0.03
    if kind == "sponge":
        return ndimage.gaussian_filter(random.normal(size=SHAPE), 1.5) > 0
    mask = np.zeros(SHAPE, bool)
    mask[(slice(None, None, 2 if kind == "lattice" else 1),) * 3] = True
    return mask


def corners(mask, spacing):
    return LabelRuns.of(mask.view(np.uint8)).mask([1]).solid(spacing).corners


@pytest.fixture
def answers(monkeypatch):
    """What the search gave each time, with grids of this size counting as huge."""
    given = []

    def noting(*arguments):
        given.append(distant.select_distant(*arguments))
        return given[-1]

    monkeypatch.setattr(distant, "_MIN_SOURCE_BRICKS", 500)
    monkeypatch.setattr(distant, "_LOPSIDED", 10)
    monkeypatch.setattr(distances, "_PLAIN_SEARCHES", 0)
    monkeypatch.setattr(distances, "select_distant", noting)
    return given


def assert_agrees_with_brute_force(kind, seed, form="area_weighted"):
    random = np.random.default_rng(seed)
    metrics = [{"measure": "lesion_nsd", "tolerance_mm": (1, 4.5, 12)[seed]}]
    metrics += ["lesion_hd95", "lesion_hd95_std"]
    scheme = build_scheme(
        {"extends": "2025-mets", "regions": {"r": 1}, "metrics": metrics, "ranked": []}
        | {"lesions": {"dilation_voxels": 2, "min_volume_mm3": 0}, "hd95": {"form": form}}
    )
    pair, spacing = (lesions(random, 2), sprawl(random, kind)), random_spacing(random)
    expected = brute_force.BruteForce(scheme.rules, *pair, spacing).values()
    assert score_arrays(*pair, scheme, spacing_mm=spacing) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_scores_agree_with_brute_force(answers, kind, seed):
    assert_agrees_with_brute_force(kind, seed)
    assert any(answers)


@pytest.mark.parametrize("form", ["pooled", "larger_directed"])
@pytest.mark.parametrize("kind", KINDS)
def test_counted_points_agree_with_brute_force(answers, kind, form):
    assert_agrees_with_brute_force(kind, 1, form)
    assert any(answers)


@pytest.mark.parametrize(
    "settings",
    [
        {"_WIDENINGS": (1e-9,)},
        {"_MAX_FOUND": 70},
        {"_MAX_RIVALS": 500},
        {"_WIDENINGS": (1e9,), "_MAX_FOUND": 20_000},  # The bricks fit, and their points do not.
    ],
)
def test_a_wrong_guess_or_a_crowded_band_changes_no_score(answers, monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setattr(distant, name, value)
    assert_agrees_with_brute_force("sponge", 0)
    assert answers
    assert not any(answers)


@pytest.mark.parametrize("kind", KINDS)
def test_any_share_is_found_to_the_last_digit(kind):
    random, found = np.random.default_rng(7), 0
    for trial in range(6):
        spacing = random_spacing(random) if trial else (1.0, 1.0, 1.0)
        source = corners(sprawl(random, kind), spacing)
        target = corners(lesions(random, 1 + trial % 3), spacing)
        side = Side(source, target, spacing)
        each_mm = side.measure(side.split(1), 0.0, np.inf)[0]
        for wanted in source.total * random.uniform(0.001, 0.999, 10):
            if answer := distant.select_distant(source, target, spacing, wanted):
                assert answer == reach(each_mm, side.weights(), np.array([wanted]))
                found += 1
    assert found > 50
