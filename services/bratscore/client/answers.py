"""The two ways to read the service's JSON: into its models, or in place.

Importing pydantic and building the models takes longer than all the rest of a command that only
prints an answer. So nothing here imports them before they are needed.
"""

import importlib
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from bratscore.client.errors import Misfit
from bratscore.contract.status import Status

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from bratscore.client import types
else:

    class _ImportedOnUse:
        def __getattr__(self, name):
            return getattr(importlib.import_module("bratscore.client.types"), name)

    types = _ImportedOnUse()

__all__ = ["Answer", "parse", "types"]

T = TypeVar("T")

# JSON has neither times nor infinity, so the names of such fields say how to read their text.
# A test holds these against the models.
_TIMES = ("at", "opens", "closes")  # the last word of the name
_SCORES = ("a", "b", "mean_a", "mean_b", "difference", "low", "high")
_SCORES_BY_NAME = ("values", "summary", "drop")
_TEXTS_BY_NAME = ("images",)


def parse(kind: type[T], answer: Any) -> T:
    """The answer as that type. Raises `Misfit` if it is none.

    Unknown fields are ignored at every depth, so that a newer service can add some.
    """
    from pydantic import ValidationError

    try:
        parsed: T = _adapter(kind).validate_python(answer, extra="ignore")  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise Misfit(": ".join([".".join(map(str, first["loc"])), first["msg"]])) from error
    return parsed


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


class Answer:
    """A JSON object that stands in for its model, with the same attributes.

    `model` builds the real one. It is asked for whatever the JSON does not hold, and then gives a
    default or a property, or raises `Misfit`.
    """

    def __init__(self, fields: dict[str, Any], model: Callable[[], Any]) -> None:
        self._fields, self._model = fields, model

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            return getattr(self._model(), name)
        value = _read(name, self._fields[name], lambda: getattr(self._model(), name))
        setattr(self, name, value)
        return value

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def keys(self) -> list[str]:
        """With this, `dict` takes an answer as it takes a model."""
        return list(self._fields)

    @property
    def ended(self) -> bool:
        """As the property of a submission's model."""
        return Status(self.status).is_final

    def model_dump(self, *, mode: str) -> dict[str, Any]:
        """The JSON as it came, which is what the model gives in the mode "json"."""
        return self._fields


def is_time(name: str) -> bool:
    """Whether a field of this name holds a moment, which JSON gives as ISO 8601 text."""
    return name.rpartition("_")[2] in _TIMES


def _read(name: str, value: Any, model: Callable[[], Any]) -> Any:
    match value:
        case str() if is_time(name):
            return datetime.fromisoformat(value)
        case str() if name in _SCORES:
            return float(value)
        case dict() if name in _SCORES_BY_NAME:
            return _scores(value)
        case dict() if name not in _TEXTS_BY_NAME:
            return Answer(value, model)
        case list():
            return [_read(name, each, partial(_item, model, n)) for n, each in enumerate(value)]
    return value


def _item(model: Callable[[], Any], number: int) -> Any:
    return model()[number]


def _scores(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _scores(each) for name, each in value.items()}
    return None if value is None else float(value)
