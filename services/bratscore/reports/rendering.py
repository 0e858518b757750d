"""The templates, and how they write names and numbers."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from scoring_core.ranking import wording
from scoring_core.records import Cell

_SHORT_REGION = 4  # such a name is an abbreviation
_LEAST_P = 0.001


def _number(value: Cell) -> str:
    """Three decimals for a share, so that a column lines up, and three digits for a tiny value."""
    if value is None:
        return "–"
    text = f"{value:.3f}" if 0.01 <= abs(value) < 0.1 else wording.number(value + 0.0)
    return "−" + text[1:] if text.startswith("-") else text


def _signed(value: float) -> str:
    return ("+" if value > 0 else "") + _number(value)


def _region(name: str) -> str:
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
    "number": _number,
    "p_value": _p_value,
    "region": _region,
    "signed": _signed,
}


def render(template: str, **context: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(context))
