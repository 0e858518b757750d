"""The numbers of pathology, survival and MGMT."""

import json

import numpy as np
import pytest
from scipy import stats

from scoring_core.findings import Refused
from scoring_core.schemes import build_scheme, load_scheme
from scoring_core.tasks.mgmt import auc
from scoring_core.tasks.pictures import roc_points
from scoring_core.tasks.survival import spearman
from tests.support.needs import conformance
from tests.support.tasks import DATA, codes, means, records, refusals, score, write


def expected(task):
    return json.loads((DATA / task / "expected.json").read_text())


@pytest.mark.parametrize("entry", expected("pathology"), ids=lambda each: each["predictions"])
def test_pathology_matches_the_official_scorer(entry):
    files = [DATA / "pathology" / entry[key] for key in ("reference", "predictions")]
    ours = means("2026-pathology", *files, "worst" if entry["penalty_label"] else "exclude")
    exact = {"auroc_per_class_weighted": entry["auroc_weighted_exact_ties_sklearn"]}
    assert ours == pytest.approx(entry["reported"] | exact, abs=1e-6)
    if entry["penalty_label"]:
        scheme = build_scheme({"extends": "2026-pathology", "pooled_metrics": True})
        pooled = {k: v for k, v in means(scheme, *files, "worst").items() if k not in ours}
        assert len(pooled) == 3
        assert pooled == pytest.approx({k: entry["all_metrics"][k] for k in pooled}, abs=1e-6)


@pytest.mark.parametrize(("year", "classes"), [(2024, 6), (2025, 9), (2026, 10)])
def test_each_year_has_its_own_classes(year, classes, tmp_path):
    names, scheme = [f"BraTSPath_Val_{n:04d}.png" for n in range(classes)], f"{year}-pathology"
    rows = [f"{name},{label}\n" for label, name in enumerate(names)]
    reference = write(tmp_path / "ref.csv", "Name,GT\n" + "".join(rows))
    right = write(tmp_path / "right.csv", "".join(f"C:\\patches\\run2_{row}" for row in rows))
    assert set(means(scheme, reference, right).values()) == {1}
    penalty = write(tmp_path / "penalty.csv", f"{names[0]},{classes}\n" + "".join(rows[1:]))
    assert codes(refusals(scheme, reference, penalty)) == {"subject-value"}


@pytest.mark.parametrize(("file", "entry"), expected("survival").items())
@pytest.mark.parametrize(("divisor", "key"), [("n", "stdSE_ddof0"), ("N - 1", "stdSE_ddof1")])
def test_survival_matches_scipy(file, entry, divisor, key):
    scheme = build_scheme({"extends": "2020-survival", "std_divisor": divisor})
    result = score(scheme, DATA / "survival/reference.csv", DATA / "survival" / file).result
    wanted = {name: entry[key if name == "stdSE" else name] for name in result.summary["mean"]}
    assert result.summary["mean"] == pytest.approx(wanted, abs=1e-9)
    assert result.cases_scored == entry["n"]


@pytest.mark.parametrize(("file", "entry"), expected("mgmt").items())
def test_mgmt_matches_scikit_learn(file, entry):
    ours = means("2021-mgmt", DATA / "mgmt/reference.csv", DATA / "mgmt" / file)
    assert ours == pytest.approx(entry, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_tied_values_agree_with_scipy_and_with_the_drawn_curve(seed):
    first, second = np.random.default_rng(seed).integers(0, 6, (2, 40)).astype(float)
    assert spearman(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)
    truth = first % 2
    pairs = np.sign(second[truth == 1, None] - second[truth == 0])
    false, true = roc_points(truth, second)
    assert [auc(truth, second), np.trapezoid(true, false)] == pytest.approx(
        [(pairs.mean() + 1) / 2] * 2
    )


@pytest.mark.parametrize(
    ("keys", "same_class"),
    [
        ({}, [400, 400]),
        ({"on_cutoff": "shorter"}, [100, 400]),
        ({"on_cutoff": "Longer"}, [400, 900]),
        ({"short_below_days": "304", "long_above_days": "456"}, [100, 400]),
    ],
)
def test_the_class_of_300_and_450_days_can_be_chosen(keys, same_class):
    scheme = build_scheme({"extends": "2020-survival", **keys})
    assert scheme.measure(np.array([300.0, 450]), np.array(same_class, float))["Accuracy"] == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"extends": "2020-survival", "long_above_days": 200},
        {"extends": "2020-survival", "ranked": ["stdSE"]},
        {"extends": "2021-mgmt", "ranked": []},
        {"extends": "2024-pathology", "classes": 7},
    ],
)
def test_a_contradictory_definition_is_refused(keys):
    with pytest.raises(Refused, match="yaml-value"):
        build_scheme(keys)


def test_the_real_2017_reference_has_no_resection_column(tmp_path):
    reference = conformance("result-files", "survival-2017-reference.csv")
    rows = [f"{r['Brats17ID']},{int(r['Survival']) + 10}\n" for r in records(reference.read_text())]
    result = score("2020-survival", reference, write(tmp_path / "p.csv", "".join(rows))).result
    assert (result.cases_scored, result.summary["mean"]["MSE"]) == (163, 100)


def test_the_real_2018_prediction_has_no_header(tmp_path):
    prediction = conformance("result-files", "survival-2018-prediction.csv")
    rows = [line.split(",") for line in prediction.read_text().split()]
    lines = [f"{subject},60.5,{float(days) + 3:g},GTR\n" for subject, days in rows]
    reference = write(
        tmp_path / "r.csv", "BraTS18ID,Age,Survival,ResectionStatus\n" + "".join(lines)
    )
    result = score("2020-survival", reference, prediction).result
    assert (result.cases_scored, result.summary["mean"]["MSE"]) == (28, 9)


def test_a_table_of_segmentation_scores_is_no_prediction():
    table = conformance("result-files", "cbica-2020-Stats_Validation_final.csv")
    assert codes(refusals("2020-survival", DATA / "survival/reference.csv", table)) == {
        "table-column"
    }


def test_dropping_wrong_rows_raises_mcc_so_it_is_refused_by_default(tmp_path):
    reference, typical = (DATA / f"pathology/{n}.csv" for n in ("reference", "pred_typical"))
    right = set(reference.read_text().split()) & set(typical.read_text().split())
    trimmed = write(tmp_path / "trimmed.csv", "\n".join(sorted(right)))
    honest = means("2026-pathology", reference, typical)["mcc"]
    assert means("2026-pathology", reference, trimmed, "worst")["mcc"] > honest
    assert codes(refusals("2026-pathology", reference, trimmed)) == {"missing-refused"}


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("2020-survival", "Accuracy", [0, 299, 300, 450, 451, 3000]),
        ("2021-mgmt", "auc", [0, 1]),
        ("2026-pathology", "accuracy_global", range(10)),
    ],
)
def test_a_filled_row_is_never_a_better_answer(name, column, values):
    scheme, random = load_scheme(name), np.random.default_rng(0)
    for _ in range(50):
        truth, prediction = random.choice(np.array(values, float), (2, 30))
        filled = scheme.fill_missing(truth, np.where(random.random(30) < 0.2, np.nan, prediction))
        assert scheme.measure(truth, filled)[column] <= scheme.measure(truth, prediction)[column]
