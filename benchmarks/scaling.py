"""`bratscore score` on 2,000 cases against 200, on one core."""

from itertools import cycle, islice

from benchmarks.support.cases import BRATS_SHAPE, as_folders, pairs_of_shape
from benchmarks.support.measuring import score_command, usage
from benchmarks.support.report import Report
from scoring_core.schemes import load_scheme

_SCHEME = "2026-mets"


def run() -> bool:
    load_scheme(_SCHEME).warm_up()
    some = list(islice(cycle(pairs_of_shape(BRATS_SHAPE)), 200))
    few, many = (usage(score_command(_SCHEME, *as_folders(some * times))) for times in (1, 10))
    report = Report()
    detail = f"{many.cpu_seconds:.1f} s against {few.cpu_seconds:.1f} s"
    report.at_most("CPU time", many.cpu_seconds / few.cpu_seconds, 11, 11, detail)
    detail = f"{many.peak_mib:.0f} MiB against {few.peak_mib:.0f} MiB"
    report.at_most("Peak memory", many.peak_mib / few.peak_mib, 1.2, 1.2, detail)
    return report.passed
