"""Dice and HD95 of three regions against surface-distance and MedPy, on arrays in memory.

The peers are handed ready masks. Our time includes checking the labels and making the masks.
"""

from functools import partial

import nibabel
import numpy as np

from benchmarks.support.cases import all_pairs
from benchmarks.support.measuring import cpu_seconds, disagreements, run_peer
from benchmarks.support.report import Report
from scoring_core.schemes import build_scheme
from scoring_core.segmentation.api import score_arrays

_REGIONS = {"et": [3], "tc": [1, 3], "wt": [1, 2, 3]}
_FORMS = {"surface-distance": "area_weighted", "MedPy": "pooled"}


def run() -> bool:
    report, pairs = Report(), all_pairs()
    paths = [pair.paths for pair in pairs]
    jobs = [{"peer": peer, "regions": _REGIONS, "pairs": paths} for peer in _FORMS]
    answers = dict(zip(_FORMS, run_peer("distances", jobs)[0], strict=True))
    fastest = min(sum(answer["seconds"]) for answer in answers.values())
    for peer, answer in answers.items():
        definition = {"labels": [1, 2, 3], "regions": _REGIONS, "metrics": ["dice", "hd95"]}
        scheme = build_scheme({**definition, "hd95": {"form": _FORMS[peer]}})
        seconds, differences = 0.0, []
        for pair, theirs in zip(pairs, answer["values"], strict=True):
            images = [nibabel.Nifti1Image.from_filename(path) for path in pair.paths]
            reference, prediction = (np.array(image.dataobj) for image in images)
            i, j, k = map(float, images[0].header.get_zooms())
            score = partial(score_arrays, reference, prediction, scheme, spacing_mm=(i, j, k))
            differences += disagreements(score(), theirs)
            seconds += cpu_seconds(score)
        report.note(peer, f"{1000 * sum(answer['seconds']) / len(pairs):.0f} ms a case")
        report.agreement(f"{_FORMS[peer]} HD95 and {peer}", differences)
        label = f"{_FORMS[peer]} HD95 against the faster peer"
        report.at_least(label, fastest / seconds, 10, 30, f"{1000 * seconds / len(pairs):.1f} ms")
    return report.passed
