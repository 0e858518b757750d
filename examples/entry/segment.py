"""A BraTS entry that segments by thresholding. Put your model in `segment`, and keep the rest."""

import traceback
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray

INPUT, OUTPUT = Path("/input"), Path("/output")
SEQUENCES = ("t1n", "t1c", "t2w", "t2f")
OEDEMA, ENHANCING = 2, 3
BRIGHT = 1.5  # times the brain's median


def bright(volume: NDArray[np.float32]) -> NDArray[np.bool_]:
    brain = volume[volume > 0]
    return volume > (BRIGHT * np.median(brain) if brain.size else np.inf)


def segment(volumes: dict[str, NDArray[np.float32]]) -> NDArray[np.uint8]:
    """In a variant of the phase, one sequence is all zeros or absent."""
    labels = np.zeros(next(iter(volumes.values())).shape, np.uint8)
    for sequence, label in (("t2f", OEDEMA), ("t1c", ENHANCING)):
        if sequence in volumes:
            labels[bright(volumes[sequence])] = label
    return labels


def predict(case: Path) -> None:
    paths = {sequence: case / f"{case.name}-{sequence}.nii.gz" for sequence in SEQUENCES}
    images = {name: nibabel.load(path) for name, path in paths.items() if path.exists()}
    labels = segment({name: image.get_fdata(dtype=np.float32) for name, image in images.items()})
    # The prediction must lie on the input's grid, so it takes the input's affine.
    affine = next(iter(images.values())).affine
    nibabel.save(nibabel.Nifti1Image(labels, affine), OUTPUT / f"{case.name}.nii.gz")


def main() -> None:
    for case in sorted(INPUT.iterdir()):
        try:
            predict(case)
            print(f"{case.name}: done")
        except Exception:  # one bad case must not cost the cases after it
            traceback.print_exc()


if __name__ == "__main__":
    main()
