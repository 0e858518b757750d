import nibabel
import numpy as np
import pytest

from tests.support.files import AFFINE, image, label_array, nifti, pack, write_folder, zipped
from tests.support.offline import bratscore

LABELS = label_array()


@pytest.fixture
def convert(tmp_path, capsys):
    def convert(files, *options, out=tmp_path / "out"):
        source = write_folder(tmp_path / "in", files)
        run = bratscore(capsys, "convert", source, "--out", out, "--jobs", 1, *options)
        assert {name: (source / name).read_bytes() for name in files} == files
        return run

    return convert


def written(path):
    read = nibabel.load(path)
    assert read.get_data_dtype() == np.uint8
    np.testing.assert_allclose(read.affine, AFFINE, atol=1e-6)
    return np.asanyarray(read.dataobj)


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("2017", "current", [1, 2, 4], [1, 2, 3]),
        ("current", "2017", [1, 2, 3], [1, 2, 4]),
        ("2013", "current", [1, 2, 3, 4], [1, 2, 1, 3]),
        ("2013", "2017", [1, 2, 3, 4], [1, 2, 1, 4]),
        ("pediatric", "current", [1, 2, 3, 4], [3, 1, 1, 2]),
        ("current", "pediatric", [2, 3], [4, 1]),
    ],
)
def test_labels_are_renumbered(convert, tmp_path, old, new, before, after):
    files = {"c1/seg.nii.gz": nifti(np.resize(np.float32([0, *before]), (5, 4, 3)))}
    assert convert(files, "--from", old, "--to", new).status == 0
    assert (written(tmp_path / "out/c1-seg.nii.gz") == np.resize([0, *after], (5, 4, 3))).all()


def test_a_label_without_a_counterpart_writes_nothing_until_it_is_mapped(convert, tmp_path):
    files = {"a.nii.gz": nifti(LABELS), "b.nii.gz": nifti(LABELS + (LABELS > 0))}
    options = ["--from", "current", "--to", "2017"]
    assert convert(files, *options).codes() == ["label-unmapped"]
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert convert(files, *options, "--map", "4=0").status == 0
    assert (written(tmp_path / "out/b.nii.gz") == np.array([0, 2, 4, 0])[LABELS]).all()


def test_the_grid_is_copied_but_a_rightly_flipped_file_is_turned(convert, tmp_path):
    images = write_folder(tmp_path / "mri", {f"c{n}-t1n.nii.gz": nifti(LABELS) for n in (1, 2)})
    flipped = pack(image(LABELS).as_reoriented(np.array([(0, -1), (1, -1), (2, 1)])))
    files = {"c1_pred.nii.gz": nifti(LABELS, np.eye(4)), "c2.nii.gz": flipped}
    run = convert(files, "--grid-from", images)
    assert (run.codes("warning"), "c2.nii.gz" in run.err) == (["grid-replaced"], False)
    assert all((written(tmp_path / "out" / name) == LABELS).all() for name in files)


def test_axes_are_reversed_only_when_asked(convert, tmp_path):
    images = write_folder(tmp_path / "mri", {"c1_0000.nii.gz": nifti(LABELS)})
    files = {"c1.nii.gz": nifti(LABELS.T, np.eye(4))}
    assert convert(files, "--grid-from", images).codes() == ["shape-transposed"]
    assert convert(files, "--grid-from", images, "--reverse-axes").status == 0
    assert (written(tmp_path / "out/c1.nii.gz") == LABELS).all()


def test_nothing_is_ever_overwritten(convert, tmp_path):
    write_folder(tmp_path, {"in/a.nii.gz": b"", "full/a.nii.gz": b"earlier"})
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for out in ("in", "link", "in/new", "full", "full/a.nii.gz"):
        assert convert({"a.nii.gz": nifti(LABELS)}, "--map", "3=4", out=tmp_path / out).status == 2
    assert (tmp_path / "full/a.nii.gz").read_bytes() == b"earlier"


def test_an_archives_names_never_become_paths(capsys, tmp_path):
    write_folder(tmp_path, {"a.zip": zipped({"/x/c:1.nii": nifti(LABELS), "../c2.nii": b""})})
    bratscore(capsys, "convert", tmp_path / "a.zip", "--out", tmp_path / "out", "--map", "3=4")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "c_1.nii.gz", "out"]


@pytest.mark.parametrize("options", [[], ["--to", "2017"], ["--map", "1=256"], ["--reverse-axes"]])
def test_wrong_calls(convert, options):
    assert convert({"a.nii.gz": nifti(LABELS)}, *options).status == 2


@pytest.mark.parametrize("name", ["pred", "prediction_seg", "seg_output"])
def test_predictions_named_only_by_their_folders_are_converted(convert, tmp_path, name):
    files = {f"c{seed}/{name}.nii.gz": nifti(label_array(seed)) for seed in (1, 2)}
    assert convert(files, "--map", "9=1").status == 0
    for seed in (1, 2):
        assert (written(tmp_path / f"out/c{seed}-seg.nii.gz") == label_array(seed)).all()


def test_a_prediction_beside_its_reference_is_not_left_behind(convert):
    files = dict.fromkeys(("c1-seg.nii.gz", "c1_pred.nii.gz"), nifti(LABELS))
    assert convert(files, "--map", "9=1").codes() == ["case-duplicate"]
