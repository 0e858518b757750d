"""Runs surface-distance or MedPy. Reads a job as JSON from standard input and writes JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import surface_distance
from medpy.metric import binary


def by_surface_distance(reference: Any, prediction: Any, spacing_mm: Any) -> tuple[float, float]:
    distances = surface_distance.compute_surface_distances(reference, prediction, spacing_mm)
    dice = surface_distance.compute_dice_coefficient(reference, prediction)
    return dice, surface_distance.compute_robust_hausdorff(distances, 95)


def by_medpy(reference: Any, prediction: Any, spacing_mm: Any) -> tuple[float, float]:
    return binary.dc(prediction, reference), binary.hd95(prediction, reference, spacing_mm)


def evaluate(peer: str, regions: dict[str, list[int]], pairs: list[list[str]]) -> dict[str, Any]:
    """Dice and HD95 of each region that both files have, and the CPU time of those calls alone."""
    measure = {"surface-distance": by_surface_distance, "MedPy": by_medpy}[peer]
    values, seconds = [], []
    for pair in pairs:
        images: list[Any] = [nibabel.load(path) for path in pair]
        spacing_mm = [float(step) for step in images[0].header.get_zooms()]
        volumes = [np.asarray(image.dataobj) for image in images]
        row: dict[str, float] = {}
        spent = 0.0
        for name, labels in regions.items():
            reference, prediction = (np.isin(volume, labels) for volume in volumes)
            if reference.any() and prediction.any():
                start = time.process_time()
                dice, hd95 = measure(reference, prediction, spacing_mm)
                spent += time.process_time() - start
                row |= {f"dice_{name}": float(dice), f"hd95_{name}": float(hd95)}
        values.append(row)
        seconds.append(spent)
    return {"values": values, "seconds": seconds}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps([evaluate(**job) for job in json.load(sys.stdin)]))
