"""A final ranking from tables to files. The command line and the service both come through here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from scoring_core.findings import Finding
from scoring_core.inputs.sources import memory_file
from scoring_core.ranking.analysis import TeamRank, analyse
from scoring_core.ranking.columns import Selection
from scoring_core.ranking.options import RankingOptions
from scoring_core.ranking.plots import draw_figures
from scoring_core.ranking.reading import Tables, read_tasks
from scoring_core.ranking.report import write_report
from scoring_core.ranking.tabular import csv_files, latex_files
from scoring_core.scheme import Scheme


@dataclass(frozen=True)
class Report:
    standings: tuple[TeamRank, ...]
    columns: tuple[str, ...]  # the names of those that were ranked
    files: dict[str, bytes]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Export:
    """In a folder with `files`, `bratscore rank *arguments --out DIR` repeats a ranking."""

    files: dict[str, bytes]
    arguments: tuple[str, ...]


def rank_tables(
    groups: Sequence[Tables], selection: Selection, options: RankingOptions, title: str
) -> Report:
    """Rank one group of tables, or several by consensus. Raises `Refused` for unusable ones."""
    tasks, findings = read_tasks(groups, selection)
    analysis = analyse(tasks, options)
    figures = draw_figures(analysis)
    files = {
        **csv_files(analysis),
        "report.html": write_report(analysis, figures, title),
        **{name: svg.encode() for name, svg in figures.items()},
        **latex_files(analysis),
    }
    columns = tuple(dict.fromkeys(each.column.name for each in analysis.columns))
    return Report(analysis.standings, columns, files, tuple(findings))


def rank_results(
    tables: Mapping[str, bytes],
    scheme: Scheme[Any],
    columns: Sequence[str],
    options: RankingOptions,
    title: str,
) -> Report:
    """Rank each team's `Result.ranking_csv` on the named columns, or on the scheme's if none."""
    files = [(team, memory_file(team, content)) for team, content in tables.items()]
    selection = Selection(tuple((name, None) for name in columns))
    return rank_tables([Tables(files, scheme)], selection, options, title)


def export_inputs(
    tables: Mapping[str, bytes],
    scheme: Scheme[Any],
    columns: Sequence[str],
    options: RankingOptions,
    title: str,
) -> Export:
    """What `bratscore rank` needs to write the files that `rank_results` gives."""
    # Not every team's name can be a file's name.
    names = {f"team-{number:03}.csv": team for number, team in enumerate(sorted(tables), 1)}
    files = {
        **{f"tables/{name}": tables[team] for name, team in names.items()},
        "names.json": json.dumps(names, indent=2).encode(),
        "scheme.yaml": yaml.safe_dump(scheme.definition, sort_keys=False).encode(),
    }
    directions = {each.name: each.better for each in scheme.columns}
    arguments = (
        "tables",
        "--names=names.json",
        "--scheme=scheme.yaml",
        *(f"--metric={name}:{directions[name]}" for name in columns),
        *options.as_arguments(),
        f"--title={title}",
    )
    return Export(files, arguments)
