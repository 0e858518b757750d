import math
import shutil

import nibabel
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from scoring_core.schemes import load_scheme
from tests.support.tasks import DATA, codes, means, records, refusals, save, score

SCHEME = "2026-inpainting"
GOLDEN = DATA / "inpainting"
CASE = "BraTS-GLI-90001-000"


def write_case(folder, truth, mask, prediction, voided=None):
    save(folder / f"ref/{CASE}-t1n.nii.gz", truth)
    save(folder / f"ref/{CASE}-mask-healthy.nii.gz", mask.astype(np.uint8))
    save(folder / f"ref/{CASE}-t1n-voided.nii.gz", truth * ~mask if voided is None else voided)
    save(folder / f"pred/{CASE}-t1n-inference.nii.gz", prediction)
    return SCHEME, folder / "ref", folder / "pred"


def random_case(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(3, 26, 3)
    truth = random.uniform(-50 * (seed % 2), 900, shape)
    corner = random.integers(0, shape)
    mask = np.zeros(shape, bool)
    mask[tuple(slice(at, at + 4) for at in corner)] = True
    mask &= random.random(shape) < 0.7
    mask[tuple(corner)] = True
    return truth, mask, truth + random.normal(0, 150, shape)


def on_the_whole_volume(truth, mask, prediction):
    low, high = np.percentile(truth * ~mask, [0.5, 99.5])
    low = max(low, 0)
    x, y = ((np.clip(each * mask, low, high) - low) / (high - low) for each in (truth, prediction))

    def blur(image):
        return gaussian_filter(image, 1.5, mode="mirror", radius=5, axes=(1, 2))

    c1, c2 = ((k * max(np.ptp(x), np.ptp(y))) ** 2 for k in (0.01, 0.03))
    mx, my = blur(x), blur(y)
    above = (2 * mx * my + c1) * (2 * (blur(x * y) - mx * my) + c2)
    below = (mx**2 + my**2 + c1) * (blur(x * x) - mx**2 + blur(y * y) - my**2 + c2)
    return {"ssim": (above / below)[mask].mean(), "mse": ((x - y)[mask] ** 2).mean()}


@pytest.fixture(scope="module")
def golden():
    return score(SCHEME, GOLDEN, GOLDEN / "submission").result


def test_every_cell_matches_the_official_table(golden):
    official = records((GOLDEN / "expected_all_scores.csv").read_text())
    for ours, theirs in zip(records(golden.csv.decode()), official, strict=True):
        assert ours.pop("case") == theirs.pop("")
        assert list(ours) == list(theirs)
        for name, cell in theirs.items():
            tolerance = 1e-4 if "psnr" in name else 1e-5
            expected = cell and pytest.approx(float(cell), abs=tolerance)
            assert (ours[name] and float(ours[name])) == expected, name


def test_a_perfect_case_is_written_as_inf(golden):
    assert records(golden.csv.decode())[2]["psnr"] == "inf"


def test_only_the_normalised_prediction_is_warned_about(golden):
    warned = [each.file for each in golden.findings if each.code == "inpainting-rescaled"]
    assert warned == ["BraTS-GLI-90010-000-t1n-inference.nii.gz"]


def test_references_may_come_as_one_folder_a_case_with_further_masks(golden, tmp_path):
    for path in [*GOLDEN.glob("reference/*"), *GOLDEN.glob("masks/*")]:
        case = path.name[: len(CASE)]
        (tmp_path / case).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / case)
        for other in ("mask", "mask-unhealthy"):
            (tmp_path / case / f"{case}-{other}.nii.gz").write_bytes(b"never read")
    assert score(SCHEME, tmp_path, GOLDEN / "submission").result.csv == golden.csv


def test_a_prediction_stored_with_other_axes_scores_the_same(golden, tmp_path):
    image = nibabel.load(GOLDEN / f"submission/{CASE}-t1n-inference.nii.gz")
    nibabel.save(image.as_reoriented([[2, -1], [0, 1], [1, -1]]), tmp_path / f"{CASE}.nii")
    assert score(SCHEME, GOLDEN, tmp_path).result.rows[CASE] == golden.rows[CASE]


@pytest.mark.parametrize("seed", range(12))
def test_the_masked_box_gives_what_the_whole_volume_gives(seed, tmp_path):
    case = random_case(seed)
    ours, expected = means(*write_case(tmp_path, *case)), on_the_whole_volume(*case)
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("brightness", [1, 1e-4, 0])
def test_no_prediction_scores_worse_than_a_missing_one(seed, brightness, tmp_path):
    truth, mask, _ = random_case(seed)
    truth[mask] *= brightness
    opposite = np.where(truth > 450, -1e300, 1e300)
    sent = score(*write_case(tmp_path, truth, mask, opposite)).result.rows[CASE]
    for column in load_scheme(SCHEME).columns:
        sign = 1 if column.better == "higher" else -1
        assert math.isfinite(sent[column.name])
        assert sign * sent[column.name] >= sign * column.worst - 1e-15, column.name


def test_two_black_images_are_a_perfect_match(tmp_path):
    truth, mask, _ = random_case(0)
    truth[mask] = 0
    values = means(*write_case(tmp_path, truth, mask, truth))
    assert (values["ssim"], values["mse"], values["psnr"]) == (1, 0, math.inf)


def test_header_scaling_is_applied_without_truncation(tmp_path):
    truth, mask, _ = random_case(0)
    stored = np.rint(truth * 4).astype(np.int16)
    call = write_case(tmp_path, stored / 4, mask, stored)
    image = nibabel.Nifti1Image(stored, np.eye(4))
    image.header.set_slope_inter(0.25, 0)
    nibabel.save(image, tmp_path / f"pred/{CASE}-t1n-inference.nii.gz")
    assert means(*call)["mse"] == 0


def test_unusable_files_are_refused_by_their_cause(tmp_path):
    truth, mask, prediction = random_case(0)
    calls = {
        "value-not-finite": (truth, mask, np.where(mask, np.nan, prediction)),
        "inpainting-mask-empty": (truth, mask & False, prediction),
        "inpainting-no-contrast": (truth, mask, prediction, truth * 0),
    }
    for code, case in calls.items():
        assert codes(refusals(*write_case(tmp_path / code, *case))) == {code}
    (cropped,) = refusals(*write_case(tmp_path, truth, mask, prediction[1:]))
    assert "shape" in cropped.code
