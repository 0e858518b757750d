"""Runs BraTS-evaluation. Reads a job as JSON from standard input and writes JSON to a file."""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import brats_evaluation as official
from panoptica import Panoptica_Evaluator


def evaluate(config: str, pairs: list[list[str]]) -> dict[str, Any]:
    """The table's rows in the order of the pairs, and the CPU time of each, without start-up."""
    evaluator = Panoptica_Evaluator.load_from_config(str(official.config_path(config)))
    metrics, seconds = [], []
    for number, (reference, prediction) in enumerate(pairs):
        start = time.process_time()
        metrics.append(official.evaluate_single_exam(prediction, reference, str(number), evaluator))
        seconds.append(time.process_time() - start)
    with tempfile.TemporaryDirectory() as folder:
        raw, table = Path(folder, "raw.json"), Path(folder, "table.csv")
        raw.write_text(json.dumps({"metrics": metrics, "missings": []}, default=float))
        if config == "mets":
            official.parse_mets_results(str(raw), 27, 0.2, str(table))
        else:
            official.parse_seg_results(str(raw), str(table))
        rows = {
            row.pop("subject_id"): row for row in csv.DictReader(table.read_text().splitlines())
        }
    values = [
        {name: float(cell) if cell else None for name, cell in rows[str(number)].items()}
        for number in range(len(pairs))
    ]
    return {"values": values, "seconds": seconds}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps([evaluate(**job) for job in json.load(sys.stdin)]))
