"""Scanner grids that are nearly LPS, which a qform holds only roughly."""

import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scoring_core.findings import Refused
from scoring_core.inputs.sources import memory_file
from scoring_core.inputs.volumes import read_grid


def tilted(degrees, steps_mm=(0.5, 0.5, 1.0), x_mm=120.0):
    affine = np.eye(4)
    turn = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    affine[:3] = np.column_stack([turn * [-1, -1, 1] * steps_mm, [x_mm, 130, -80]])
    return affine


def header(affine, qform=1, sform=1):
    made = nibabel.Nifti1Header()
    made.set_data_shape((512, 512, 176))
    made.set_qform(affine, qform)
    made.set_sform(affine, sform)
    return made


def grid(made, reference=None):
    return read_grid(memory_file("f.nii", made.binaryblock + bytes(4)), reference)


@pytest.mark.parametrize("spread_degrees", [0.05, 0.5, 5])
@pytest.mark.parametrize("slice_mm", [1, -1])
def test_the_rounding_of_a_qform_is_no_other_grid(spread_degrees, slice_mm):
    for degrees in np.random.default_rng(0).normal(0, spread_degrees, (40, 3)):
        affine = tilted(degrees, (0.5, 0.5, slice_mm))
        only_qform = header(affine, sform=0)
        copied_with_nibabel = header(only_qform.get_best_affine(), qform=0)
        assert grid(only_qform, grid(header(affine))) == grid(only_qform)
        assert grid(copied_with_nibabel, grid(only_qform)) == grid(copied_with_nibabel)


def sheared():
    affine = tilted([0, 0, 0])
    affine[0, 1] = affine[1, 0] = 2e-4
    return affine


@pytest.mark.parametrize(
    ("reference_degrees", "made", "code"),
    [
        ([0, 0, 0], header(tilted([0, 0, 0.02])), "grid-direction"),
        ([0, 0, 0], header(tilted([0.02, 0, 0]), sform=0), "grid-direction"),
        ([0, 0, 0], header(tilted([0, 0, 0.2]), sform=0), "grid-direction"),
        ([0, 0, 1], header(tilted([0, 0, -1]), sform=0), "grid-direction"),
        ([0, 0, 0.2], header(tilted([0, 0, 0])), "grid-direction"),
        ([0, 0, 0], header(sheared()), "grid-direction"),
        ([0, 0, 0], header(tilted([0, 0, 0], x_mm=120.02), sform=0), "grid-origin"),
        ([0, 0, 0], header(tilted([0, 0, 0], (0.5, 0.5, 1.001)), sform=0), "grid-spacing"),
    ],
)
def test_what_rounding_cannot_explain_is_refused(reference_degrees, made, code):
    with pytest.raises(Refused) as refusal:
        grid(made, grid(header(tilted(reference_degrees))))
    assert [finding.code for finding in refusal.value.findings] == [code]
