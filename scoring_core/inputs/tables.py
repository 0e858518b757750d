"""Reads CSV files as spreadsheets save them, and writes CSV that a spreadsheet cannot execute."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import NamedTuple

from scoring_core.findings import Code, Refused, Severity
from scoring_core.inputs import numbers
from scoring_core.inputs.names import DUPLICATE, ignored
from scoring_core.inputs.streams import DAMAGE, unzipped
from scoring_core.records import CaseFiles, InputFile, Match

MAX_BYTES = 64 * 1024**2
MAX_ROWS = 1_000_000
MAX_CELLS = 5_000_000
TABLE = "table"  # the id and the role of a CSV task's only file

_SEPARATORS = "\t;|,"  # the comma is last: it is the one that also occurs inside numbers
_SAMPLE_ROWS = 60
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_JOINERS = re.compile(r"[\s_-]+")
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")

UNREADABLE = Code(
    "table-unreadable",
    Severity.ERROR,
    "The table cannot be read",
    "Save it as 'CSV UTF-8', with one row a line and every quotation mark closed.",
)
EMPTY = Code(
    "table-empty",
    Severity.ERROR,
    "The table is empty",
    "Write it again, and check that the program closes the file before you send it.",
)
TOO_LARGE = Code(
    "table-too-large",
    Severity.ERROR,
    "The table is too large",
    "Keep only the rows and columns that are asked for.",
)
RAGGED = Code(
    "table-row-too-long",
    Severity.ERROR,
    "A row has more cells than the table has columns",
    "Quote cells that hold the separator. In a comma-separated file, write 0.5 and not 0,5.",
)
NO_COLUMN = Code(
    "table-column",
    Severity.ERROR,
    "A column is missing or occurs twice",
    "Name each column once, in a header row above the values.",
)
NOT_A_NUMBER = Code(
    "table-number",
    Severity.ERROR,
    "A cell is not a number, or can be read as two",
    "Write plain numbers such as 1234.5, with no unit and no thousands separator.",
)
NO_TABLE = Code(
    "table-absent",
    Severity.ERROR,
    "There is no table",
    "Give one CSV file, alone or in an archive.",
)


class Row(NamedTuple):
    """A row's cells, with its line number in the file, from 1, for messages."""

    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Rows of stripped text, all `width` cells long. `header` is empty if the file has none."""

    file: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    width: int
    separator: str

    def column(self, *names: str) -> int | None:
        """Where the first of `names` stands, whatever its letter case, spaces, `_` and `-`."""
        keys = [column_key(name) for name in self.header]
        for name in names:
            if keys.count(column_key(name)) > 1:
                raise Refused([NO_COLUMN.at(self.file, found=f"{name} twice", expected="it once")])
            if column_key(name) in keys:
                return keys.index(column_key(name))
        return None

    @property
    def columns_found(self) -> str:
        """The table's columns in words for a message, or its first row if no header was found."""
        if self.header:
            return f"the columns {', '.join(self.header):.200}"
        return (
            f"no header with a known name, but the first row {', '.join(self.rows[0].cells):.200}"
        )

    def require(self, *names: str) -> int:
        """Like `column`, but raise `Refused` if the table has none of the names."""
        column = self.column(*names)
        if column is None:
            expected = "a column " + " or ".join(names)
            raise Refused([NO_COLUMN.at(self.file, found=self.columns_found, expected=expected)])
        return column

    def number(self, row: Row, column: int) -> float | None:
        """The cell's value, which may be infinite. None for a blank, NA or NaN."""
        text = row.cells[column]
        if numbers.is_plain(text):
            return float(text)
        readings = numbers.readings(text)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if self._decimal_mark in readings:
            return readings[self._decimal_mark]
        if numbers.is_blank(text):
            return None
        found = f"{text!r:.80} in line {row.line}"
        if readings:
            found += ", which may be " + " or ".join(f"{each:g}" for each in readings.values())
        raise Refused([NOT_A_NUMBER.at(self.file, found=found, expected="a plain number")])

    @cached_property
    def _decimal_mark(self) -> str | None:
        """Settles `1,234` and `1.234` by the table's other numbers."""
        columns = ([row.cells[n] for row in self.rows] for n in range(self.width))
        numeric = filter(numbers.mostly_numbers, columns)
        return numbers.decimal_mark(chain.from_iterable(numeric), self.separator)


def column_key(name: str) -> str:
    """A column's name without letter case, spaces, `_` and `-`, for comparing names."""
    return _JOINERS.sub("", name.casefold())


def read_table(file: InputFile, header_names: Iterable[str] = ()) -> Table:
    """Read a table of two or more columns, skipping titles above it and empty rows and columns.

    A row that holds one of `header_names` is the header. Without such a row, the first row is the
    header if it has words where the others have numbers, or if no names were given.
    """
    text = _read_text(file)
    declared = _SEPARATOR_LINE.match(text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda each: _fit(text, each))
    rows = _read_rows(text, separator, file.name)
    start, has_header = _find_start(rows[:_SAMPLE_ROWS], set(map(column_key, header_names)))
    if not has_header and _numbers_columns(rows[start:]):
        start += 1
    rows = _square(rows[start:], has_header, file.name)
    header = rows.pop(0).cells if has_header else ()
    return Table(file.name, header, tuple(rows), len(header or rows[0].cells), separator)


def _read_text(file: InputFile) -> str:
    try:
        with file.open() as stream:
            content = unzipped(stream).read(MAX_BYTES + 1)
    except DAMAGE as error:
        raise _unreadable(file.name, "compressed data that is cut short or corrupt") from error
    if len(content) > MAX_BYTES:
        raise _too_large(file.name, f"{MAX_BYTES:,} bytes")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _unreadable(file.name, f"bytes that are not UTF-8 in line {line}") from error
    if "\0" in text:
        raise _unreadable(file.name, "binary data")
    if sum(map(text.count, _SEPARATORS + "\n\r")) > 2 * MAX_CELLS:
        raise _too_large(file.name, f"{MAX_CELLS:,} cells")
    return text


def _unreadable(file: str, found: str) -> Refused:
    return Refused([UNREADABLE.at(file, found=found, expected="rows of CSV text")])


def _too_large(file: str, limit: str) -> Refused:
    return Refused([TOO_LARGE.at(file, found=f"over {limit}", expected=f"at most {limit}")])


def _split(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold something, without their trailing empty cells."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, guarded = 1, "'" in text
    for raw in reader:
        cells = list(map(str.strip, raw))
        if guarded:
            cells = list(map(_unguard, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, tuple(cells))
        line = reader.line_num + 1


def _fit(text: str, separator: str) -> int:
    """How many of the first rows the separator splits."""
    if separator not in text:
        return 0
    try:
        sample = list(islice(_split(text[: 1024**2], separator), _SAMPLE_ROWS))
    except csv.Error:
        return 0
    split = sum(len(row.cells) > 1 for row in sample)
    # A comma in a title must not outvote the separator of the rows below it.
    return _SAMPLE_ROWS if 2 * split > len(sample) else split


def _read_rows(text: str, separator: str, file: str) -> list[Row]:
    rows: list[Row] = []
    cells = 0
    try:
        for row in _split(text, separator):
            rows.append(row)
            cells += len(row.cells)
            if len(rows) > MAX_ROWS or cells > MAX_CELLS:
                raise _too_large(file, f"{MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
    except csv.Error as error:
        raise _unreadable(file, f"an overlong cell after row {len(rows)}") from error
    if not rows:
        raise Refused([EMPTY.at(file, found="that the table is empty", expected="rows of text")])
    # An unclosed quotation mark would swallow every later row in silence.
    if "\n" in rows[-1].cells[-1] and text.count('"') % 2:
        raise _unreadable(file, f"an unclosed quotation mark in line {rows[-1].line}")
    return rows


def _numbers_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row is the `0,1` that pandas writes for columns without names.

    It could also be subject 0, so that must have another row, or the other ids another form.
    """
    first, ids = rows[0].cells, [row.cells[0] for row in rows[1:]]
    if not ids or len(first) < 2 or first != tuple(map(str, range(len(first)))):
        return False
    return not all(re.fullmatch(r"[1-9]\d*", each) for each in ids)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _find_start(sample: Sequence[Row], header_keys: set[str]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    named = [sum(column_key(cell) in header_keys for cell in row.cells if cell) for row in sample]
    candidates = [index for index, row in enumerate(sample) if named[index] and _filled(row) > 1]
    if candidates:
        return max(candidates, key=named.__getitem__), True
    start = next((index for index in range(len(sample)) if not _is_title(sample[index:])), 0)
    first, below = sample[start], sample[start + 1 :]
    if _looks_like_data(first, below):
        return start, False
    return start, not header_keys or any(_has_number(row) for row in below)


def _is_title(rows: Sequence[Row]) -> bool:
    """Whether the first row is a caption: one cell, or narrower than a row of words below it."""
    first, below = rows[0], rows[1:]
    if _filled(first) == 1:
        if len(first.cells) == 2 and below and _filled(below[0]) == len(below[0].cells) == 2:
            return not _looks_like_data(
                below[0], below[1:]
            )  # pandas leaves the ids' column unnamed
        return not _same_pattern(first, [row for row in below if _filled(row) > 1])
    return not _same_pattern(first, below) and any(
        _filled(row) > _filled(first) and not _looks_like_data(row, below[index + 1 :])
        for index, row in enumerate(below[:5])
    )


def _has_number(row: Row) -> bool:
    return any(map(numbers.readings, row.cells))


def _looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    return _has_number(row) or _same_pattern(row, below)


def _same_pattern(row: Row, others: Sequence[Row]) -> bool:
    """Whether the row starts with an id that differs from another row's only in its digits."""
    first, *rest = (re.sub(r"\d+", "0", next(filter(None, r.cells))) for r in (row, *others))
    return "0" in first and first in rest


def _square(rows: list[Row], has_header: bool, file: str) -> list[Row]:
    """Pad short rows, drop the empty columns of a margin, and refuse rows that are too long."""
    lengths = Counter(len(row.cells) for row in rows)
    width = len(rows[0].cells) if has_header else max(lengths, key=lambda n: (lengths[n], n))
    if width * len(rows) > MAX_CELLS:
        raise _too_large(file, f"{MAX_CELLS:,} cells")
    if too_long := next((row for row in rows if len(row.cells) > width), None):
        found = f"{len(too_long.cells)} cells in line {too_long.line}"
        raise Refused([RAGGED.at(file, found=found, expected=f"at most {width}")])
    margin = next(n for n in range(width) if any(any(row.cells[n : n + 1]) for row in rows))
    if not margin and len(lengths) == 1:
        return rows
    return [Row(line, cells[margin:] + ("",) * (width - len(cells))) for line, cells in rows]


def is_table_name(name: str) -> bool:
    """Whether the name is that of a CSV file, which may be gzipped."""
    return name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def find_table(files: Sequence[InputFile]) -> Match:
    """The only table among a source's files."""
    tables = [file for file in files if is_table_name(file.name)]
    tables = tables or list(files if len(files) == 1 else ())
    notes = [ignored(file.name, "not a table") for file in files if file not in tables[:2]]
    if len(tables) == 1:
        return Match((CaseFiles(TABLE, {TABLE: tables[0]}),), tuple(notes))
    if tables:
        problem = DUPLICATE.at(tables[1].name, found=f"also {tables[0].name}", expected="one table")
        return Match((), (problem,))
    problem = NO_TABLE.at("all files", found="no name that ends in .csv", expected="one CSV file")
    return Match((), (problem, *notes))


def write_csv(rows: Iterable[Iterable[str | float | None]]) -> bytes:
    """Numbers in their shortest exact form; None and NaN blank; text never a formula."""
    return "".join(",".join(map(_format, row)) + "\n" for row in rows).encode()


def _format(cell: str | float | None) -> str:
    if not isinstance(cell, str):
        return "" if cell is None or math.isnan(cell) else str(cell)
    return _quoted(cell)


@lru_cache(maxsize=2**12)  # A table repeats its teams' and cases' names.
def _quoted(cell: str) -> str:
    text = "'" + cell if _FORMULA.match(cell) else cell
    # Other separators are quoted too: a spreadsheet may split there, and start a formula.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;|\t\r\n]', text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
