"""The templates, and how they write names and numbers."""

import math
from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from scoring_core.ranking import wording
from scoring_core.records import Cell, Column

_SHORT_REGION = 4  # such a name is an abbreviation
_LEAST_P = 0.001
_MOST_DECIMALS = 8


def _decimals(size: Cell) -> int:
    """Three for a share, fewer for a large value and more for a tiny one."""
    if not size or not math.isfinite(size):
        return 3
    power = math.floor(math.log10(abs(size)))
    return min(2 - power, _MOST_DECIMALS) if power < -2 else max(0, min(3, 3 - power))


def number(value: Cell, like: Cell = None, sign: str = "-") -> str:
    """With the decimals that suit `like`, so that related numbers line up."""
    if value is None or math.isnan(value):
        return "–"
    decimals = _decimals(value if like is None else like)
    return f"{value:{sign if value else '-'}z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def signed(value: float, like: Cell) -> str:
    return number(value, like, "+")


def _size(column: Column, mean: Cell) -> Cell:
    """What a column's numbers are written like."""
    return 1 if column.best == 1 else mean


def region(name: str) -> str:
    return name.upper() if len(name) <= _SHORT_REGION else name


def _p_value(p: float) -> str:
    return f"< {_LEAST_P}" if p < _LEAST_P else f"{p:.3f}"


def _data_address(content: str | bytes, media_type: str) -> str:
    encoded = b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{media_type};base64,{encoded.decode()}"


_TEMPLATES = Environment(
    loader=PackageLoader("bratscore.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "counted": wording.counted,
    "data_address": _data_address,
    "number": number,
    "p_value": _p_value,
    "region": region,
    "signed": signed,
    "size": _size,
}


def render(template: str, **context: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(context))
