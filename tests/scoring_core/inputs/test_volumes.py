import itertools
import sys
import tracemalloc

import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scoring_core.findings import Refused
from scoring_core.inputs import volumes
from scoring_core.inputs.sources import memory_file
from scoring_core.inputs.volumes import labels_from_array, read_grid, read_intensities, read_labels
from tests.support.files import AFFINE, image, label_array, metaimage, nifti, pack, with_header

LABELS = label_array()


def file(content):
    return memory_file("f.nii.gz", content)


def oblique(seed):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    return turn @ AFFINE @ np.diag([1, 1, (-1) ** seed, 1])


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("piece_bytes", [1, 3000])
def test_the_box_is_tight_across_slabs(monkeypatch, dtype, piece_bytes):
    monkeypatch.setattr(volumes, "PIECE_BYTES", piece_bytes)
    chance = np.random.default_rng(5)
    for count in (1, 2, 3, 5, 40):
        labels = np.zeros((11, 13, 17), dtype)
        labels.flat[chance.choice(labels.size, count)] = chance.choice([1, 3, 200], count)
        noisy = labels + chance.uniform(-0.04, 0.04, labels.shape).astype(dtype)
        where = np.argwhere(labels)
        for read in (
            read_labels(file(nifti(noisy)), (1, 3, 200)),
            labels_from_array(noisy, (1, 3, 200)),
            labels_from_array(np.asfortranarray(labels), (1, 3, 200)),
        ):
            assert (read.full() == labels).all()
            assert read.offset == tuple(where.min(axis=0))
            assert read.voxels.shape == tuple(np.ptp(where, axis=0) + 1)
            assert read.labels == tuple(np.unique(labels)[1:])
            assert read.voxels.flags.f_contiguous


@pytest.mark.parametrize("dtype", ["u1", ">i2", "i4", "i8", "f2", ">f4", "f8"])
def test_every_layout_in_memory_gives_the_same_runs(dtype):
    chance = np.random.default_rng(6)
    # The largest has more runs than are encoded or judged at once.
    for shape in [(1, 1, 1), (9, 1, 3), (3, 5, 41), (1, 7, 2), (53, 47, 43)]:
        labels = chance.choice(4, shape).repeat(chance.integers(1, 8), chance.integers(3))
        values = labels.astype(dtype)
        unaligned = np.frombuffer(b"." + values.tobytes(), dtype, offset=1).reshape(values.shape)
        strided = np.stack([values, values], axis=-1)[..., 0]
        expected = labels_from_array(np.asfortranarray(values), (1, 2, 3))
        assert (expected.full() == labels).all()
        for array in (values, unaligned, strided, values[::-1].copy()[::-1]):
            read = labels_from_array(array, (1, 2, 3)).runs
            assert np.array_equal(read.runs, expected.runs.runs)
            assert np.array_equal(read.labels, expected.runs.labels)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "i8"])
def test_scattered_boxes_in_c_order_give_the_runs_of_fortran_order(dtype):
    chance = np.random.default_rng(7)
    for _ in range(100):
        labels = np.zeros(chance.integers(2, 45, 3), dtype)
        for first in chance.integers(-3, labels.shape, (chance.integers(5), 3)).clip(0):
            labels[tuple(map(slice, first, first + chance.integers(1, 20, 3)))] = chance.integers(4)
        read, expected = (
            labels_from_array(labels.copy(order), (1, 2, 3)).runs for order in ("C", "F")
        )
        assert np.array_equal(read.runs, expected.runs)
        assert np.array_equal(read.labels, expected.labels)


def test_a_speckled_map_in_c_order_is_read_whole():
    labels = np.random.default_rng(8).integers(4, size=(130, 120, 110), dtype=np.uint8)
    assert np.array_equal(labels_from_array(labels, (1, 2, 3)).full(), labels)


def test_an_mri_in_c_order_is_refused_without_holding_a_run_for_each_voxel():
    mri = np.random.default_rng(9).integers(900, size=(200, 200, 150), dtype=np.int16)
    tracemalloc.start()
    try:
        with pytest.raises(Refused) as refusal:
            labels_from_array(mri, (1, 2, 3))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [each.code for each in refusal.value.findings] == ["label-intensities"]
    assert peak_bytes < 8 * mri.size


def test_an_empty_map_has_an_empty_box():
    read = read_labels(file(nifti(np.full((4, 5, 6), -0.0))), (1,))
    assert (read.voxels.shape, read.labels, read.full().shape) == ((0, 0, 0), (), (4, 5, 6))


def test_all_48_orientations_of_an_oblique_grid_come_back():
    original = image(LABELS, oblique(1))
    grid = read_grid(file(pack(original)))
    for order in itertools.permutations(range(3)):
        for flips in itertools.product((1, -1), repeat=3):
            turned = file(pack(original.as_reoriented(np.column_stack([order, flips]))))
            assert (read_labels(turned, (1, 2, 3), grid).full() == LABELS).all()
            assert (read_intensities(turned, grid).voxels == LABELS).all()


@pytest.mark.parametrize("seed", range(4))
def test_grids_agree_with_nibabel_and_simpleitk(seed, tmp_path):
    affine = oblique(seed)
    for content in (
        nifti(LABELS, affine, sform=0),
        nifti(LABELS, affine, qform=0),
        nifti(LABELS, affine, kind=nibabel.Nifti2Image, sform=0),
        metaimage(LABELS, tmp_path, affine),
    ):
        grid = read_grid(file(content))
        np.testing.assert_allclose(grid.affine, affine, atol=1e-4)
        np.testing.assert_allclose(grid.spacing_mm, (0.9, 1.1, 2), atol=1e-6)


def test_metres_become_millimetres():
    assert read_grid(file(with_header(nifti(LABELS), xyzt_units=1))).spacing_mm[2] == 2000


def test_intensities_keep_their_type_unless_scaled():
    stored = nifti(LABELS.astype("i2"))
    assert read_intensities(file(stored)).voxels.dtype == np.int16
    scaled = read_intensities(file(with_header(stored, scl_slope=0.25, scl_inter=-1)))
    assert (scaled.voxels == LABELS / 4 - 1).all()
    with pytest.raises(Refused, match="value-not-finite"):
        read_intensities(file(nifti(np.where(LABELS, np.nan, 0))))


@pytest.mark.parametrize("spacing", [(0, 1, 1), (1, -1, 1), (1, 1, np.nan)])
def test_an_array_needs_a_real_spacing(spacing):
    with pytest.raises(Refused, match="grid-invalid"):
        labels_from_array(LABELS, (1, 2, 3), spacing_mm=spacing)


def test_a_metaimage_never_leads_to_another_file(tmp_path):
    (tmp_path / "truth.raw").write_bytes(LABELS.tobytes("F"))
    header = metaimage(LABELS, tmp_path, compress=False).partition(b"LOCAL")[0]
    for data_file in (bytes(tmp_path / "truth.raw"), b"LIST", b"LOCAL/../truth.raw"):
        with pytest.raises(Refused, match="without its voxels"):
            read_labels(file(header + data_file + b"\nElementDataFile = LOCAL\n"), (1, 2, 3))


@pytest.mark.parametrize("compress", [True, False])
def test_a_cut_metaimage_is_refused(tmp_path, compress):
    with pytest.raises(Refused, match="file-damaged"):
        read_labels(file(metaimage(LABELS, tmp_path, compress=compress)[:-2]), (1, 2, 3))


def test_without_the_extra_a_metaimage_names_it(tmp_path, monkeypatch):
    content = metaimage(LABELS, tmp_path)
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    with pytest.raises(Refused, match="`mha` extra"):
        read_grid(file(content))
