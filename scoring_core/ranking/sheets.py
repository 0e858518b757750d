"""Finds the teams, cases and columns in a table of scores, whether it is long or wide."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from scoring_core.findings import Code, Refused, Severity
from scoring_core.inputs.case_ids import names_a_summary
from scoring_core.inputs.numbers import readings
from scoring_core.inputs.tables import Row, Table, read_table
from scoring_core.ranking.metrics import known_metric
from scoring_core.records import Column, InputFile

NOT_SCORES = Code(
    "rank-table-form",
    Severity.ERROR,
    "The table holds no scores by case",
    "Give a long table (team, case, region, metric, value) or one per-case table for each team. "
    "For a CSV task, give the predictions with --scheme and --ref.",
)
UNLABELLED = Code(
    "rank-row-unlabelled",
    Severity.ERROR,
    "A row does not say whose score it holds",
    "Fill in the team, case and metric of every row, or delete the row.",
)

_KEY_NAMES = {
    "task": ("task", "sub-challenge"),
    "site": ("site", "institution"),
    "team": ("team", "team name", "algorithm", "participant"),
    "case": (
        *("case", "case id", "subject id", "subject", "scan id", "patient id"),
        *("case name", "subject name", "patient", "file name", "file", "image"),
        *("label", "name", "id"),  # last, since they can also be a region, a team or a row's number
    ),
    "region": ("region", "tumor type"),
    "metric": ("metric",),
}
_VALUE_NAMES = ("value", "score")
_REQUIRED_CELLS = ("task", "team", "case", "metric")
_QUARTILES = {"q1", "q3"}
_ID = re.compile(r"[\w.*-]+")
_FILE_ENDING = re.compile(r"([-_.](seg|gtv))?(\.nii(\.gz)?|\.mha)?\*?$")

Case = tuple[str, str]  # site, which may be "", and id


@dataclass(frozen=True)
class Series:
    """One team's cells in one column. They are read as numbers only if the column is ranked."""

    task: str
    team: str
    heading: Column
    table: Table
    position: int
    rows: Sequence[Row]
    cases: Sequence[Case]
    in_long_table: bool


def read_scores(file: InputFile) -> Table:
    return read_table(file, [name for names in _KEY_NAMES.values() for name in names])


@lru_cache(maxsize=2**14)
def case_key(label: str) -> str:
    """The id in a row's name. Scorers add a file ending, and spreadsheets drop leading zeros."""
    key = _FILE_ENDING.sub("", label.casefold(), count=1) or label
    return key.lstrip("0").rjust(12, "0") if key.isdigit() else key


def split_series(table: Table, task: str, team: str) -> Iterator[Series]:
    """`task` and `team` apply unless the table has such a column."""
    keys = _key_columns(table)
    scored = _case_rows(table, keys["case"])
    _check_labels(table.file, scored, keys)
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    defaults = {"task": task, "team": team, "region": "", "metric": ""}
    sources = [(keys.get(key), default) for key, default in defaults.items()]
    if not keys.keys() & defaults.keys():
        groups[tuple(defaults.values())] = []  # a team that sent no case is still a team
    for row in scored:
        labels = [default if at is None else row.cells[at] for at, default in sources]
        groups[tuple(labels)].append(row)

    is_long = "metric" in keys
    positions = [table.require(*_VALUE_NAMES)] if is_long else _value_columns(table, keys)
    for (task, team, region, metric), rows in groups.items():
        sites = [row.cells[keys["site"]] if "site" in keys else "" for row in rows]
        cases = list(zip(sites, (row.cells[keys["case"]] for row in rows), strict=True))
        for position in positions:
            name = metric or table.header[position]
            heading = Column(f"{name}_{region}" if region else name, name, region, name)
            yield Series(task, team, heading, table, position, rows, cases, is_long)


def _case_rows(table: Table, case_at: int) -> list[Row]:
    """Q1 and Q3 are quartiles, unless other cases are named in that way."""
    rows = [row for row in table.rows if _holds_a_case(row, table, case_at)]
    others = {row.cells[case_at].casefold() for row in rows} - _QUARTILES
    if not others or any(re.fullmatch(r"q\d+", label) for label in others):
        return rows
    return [row for row in rows if row.cells[case_at].casefold() in others]


def _holds_a_case(row: Row, table: Table, case_at: int) -> bool:
    """Not a summary, a footnote, or the header again where files were joined."""
    label = row.cells[case_at] or next(filter(None, row.cells))
    is_footnote = row.cells.count("") == table.width - 1 and not _ID.fullmatch(label)
    return not (is_footnote or names_a_summary(label) or row.cells == table.header)


def _key_columns(table: Table) -> dict[str, int]:
    if not table.header or _holds_predictions(table):
        raise _not_scores(table)
    found = {key: table.column(*names) for key, names in _KEY_NAMES.items()}
    keys = {key: position for key, position in found.items() if position is not None}
    if "case" not in keys:
        keys["case"] = _unnamed_case_column(table, set(keys.values()))
    return keys


def _holds_predictions(table: Table) -> bool:
    has_metrics = table.column("metric") is not None or any(map(known_metric, table.header))
    return table.column("prediction") is not None and not has_metrics


def _unnamed_case_column(table: Table, taken: set[int]) -> int:
    """The first column of text, or else a first column of numbers under no name."""
    for position, name in enumerate(table.header):
        cells = (row.cells[position] for row in table.rows)
        is_free = position not in taken and known_metric(name) is None
        if is_free and any(cell and not readings(cell) for cell in cells):
            return position
    if table.header[0]:
        raise _not_scores(table)
    return 0


def _not_scores(table: Table) -> Refused:
    found = f"the columns {', '.join(table.header):.200}" if table.header else "no header"
    expected = "a header, a column of cases and columns of scores"
    return Refused([NOT_SCORES.at(table.file, found=found, expected=expected)])


def _value_columns(table: Table, keys: dict[str, int]) -> list[int]:
    """Those with a name, apart from the labels and from columns of remarks."""

    def holds_scores(position: int) -> bool:
        cells = [row.cells[position] for row in table.rows]
        if known_metric(table.header[position]) or not any(cells):
            return True
        return any(map(readings, cells))

    labels = {*keys.values(), table.column("id")}
    named = [at for at, name in enumerate(table.header) if name and at not in labels]
    return list(filter(holds_scores, named))


def _check_labels(file: str, rows: Sequence[Row], keys: dict[str, int]) -> None:
    findings = []
    for key in (key for key in _REQUIRED_CELLS if key in keys):
        if row := next((row for row in rows if not row.cells[keys[key]]), None):
            found = f"no {key} in line {row.line}"
            findings.append(UNLABELLED.at(file, found=found, expected=f"a {key}"))
    if findings:
        raise Refused(findings)
