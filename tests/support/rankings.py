"""Small tables for ranking tests, and ways to rank them without drawing a report."""

import csv
import io

import numpy as np

from scoring_core.inputs.sources import memory_file
from scoring_core.inputs.tables import write_csv
from scoring_core.ranking.analysis import analyse
from scoring_core.ranking.columns import Selection
from scoring_core.ranking.options import RankingOptions
from scoring_core.ranking.reading import Tables, read_tasks
from scoring_core.schemes import load_scheme

QUICK = {"permutations": 200, "bootstraps": 20}


def group(tables, scheme=None, task=""):
    """`tables` maps a team to its CSV, as text or bytes."""
    files = [
        (team, memory_file(f"{team}.csv", text.encode() if isinstance(text, str) else text))
        for team, text in tables.items()
    ]
    return Tables(files, load_scheme(scheme) if isinstance(scheme, str) else scheme, task)


def read(tables, scheme=None, metrics=(), skip=()):
    """The one task of the tables."""
    [task], _ = read_tasks([group(tables, scheme)], Selection(tuple(metrics), tuple(skip)))
    return task


def analysed(tables, scheme=None, metrics=(), **options):
    return analyse([read(tables, scheme, metrics)], RankingOptions(**QUICK | options))


def scores(tables, scheme=None, metrics=(), **options):
    return {row.team: row.score for row in analysed(tables, scheme, metrics, **options).standings}


def wide(columns):
    """A team's table from {column: values by case}."""
    cases = enumerate(zip(*columns.values(), strict=True))
    return write_csv([["case", *columns], *([f"case{case:03}", *row] for case, row in cases)])


def random_tables(teams, cases=12, seed=0):
    """Dice and HD95 in two regions, with later teams a little worse."""
    random = np.random.default_rng(seed)
    tables = {}
    for index, team in enumerate(teams):
        dice = random.beta(8, 1 + 0.3 * index, (2, cases)).round(2)
        distances = random.exponential(3 + index, (2, cases)).round(1)
        names = "Dice_ET", "Dice_WT", "HD95_ET", "HD95_WT"
        tables[team] = wide(dict(zip(names, [*dice.tolist(), *distances.tolist()], strict=True)))
    return tables


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))
