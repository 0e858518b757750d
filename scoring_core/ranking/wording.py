"""How the report and its figures and tables write names and numbers."""

import math

from scoring_core.ranking.analysis import ColumnResult


def shown(name: str) -> str:
    """A name on one line, without the control characters that XML and LaTeX refuse."""
    return "".join(char if char.isprintable() else " " for char in name)


def place(rank: float) -> str:
    return f"{rank:g}"


def interval(low: float, high: float) -> str:
    return place(low) if low == high else f"{place(low)}–{place(high)}"


def number(value: float) -> str:
    """Three decimals for a share, fewer for a large value and more for a tiny one."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    size = abs(value)
    if 0 < size < 0.1:
        return f"{value:#.3g}"
    return f"{value:,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def region_title(region: str) -> str:
    """Short names are initials, which the 2026 tables write in lower case."""
    return region.upper() if len(region) <= 4 else region


def column_title(result: ColumnResult) -> str:
    region = region_title(result.column.region)
    title = ", ".join(filter(None, [result.column.label, region]))
    return shown(f"{result.task.name}: {title}" if result.task.name else title)
