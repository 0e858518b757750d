"""The client of the command line, which builds no model unless something is amiss."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from bratscore.client.answers import Answer, parse
from bratscore.client.api import Client

T = TypeVar("T")

_SIGNS_OF_A_MISFIT = (AttributeError, LookupError, TypeError, ValueError)


class QuickClient(Client):
    """Gives an `Answer` wherever `Client` gives a model.

    Use the answers inside its `with` block. If the block stumbles over one that does not fit its
    model, it ends with `Misfit`.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._models: list[Callable[[], object]] = []

    def __exit__(self, *raised: object) -> None:
        super().__exit__(*raised)
        if isinstance(raised[1], _SIGNS_OF_A_MISFIT):
            for model in self._models:
                model()

    def _read(self, kind: Callable[[], type[T]], answer: Any) -> T:
        model = cache(lambda: parse(kind(), answer))
        self._models.append(model)
        return cast(T, Answer(answer, model)) if isinstance(answer, dict) else model()
