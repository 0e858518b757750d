"""Lets the arguments that need no conversion pass by Typer's converter.

Typer converts every argument with pydantic, even one that was left out. Importing pydantic would
add half to the time of a command that only talks to a service.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

import typer


def skip_needless_conversions(command: Any) -> None:
    """Apply to the command that Typer has built, and to every command below it."""
    hints = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.get_params(typer.Context(command)):
        parameter.process_value = partial(
            _process, parameter.process_value, parameter.required, hints.get(parameter.name)
        )
    for below in getattr(command, "commands", {}).values():
        skip_needless_conversions(below)


def _process(
    convert: Callable[[Any, Any], Any], is_required: bool, hint: Any, context: Any, value: Any
) -> Any:
    """What was typed is always text, so a number is a default and needs no check."""
    if value is None and not is_required:
        return None
    if type(value) in (int, float) and hint is type(value):
        return value
    if hint in (str, str | None) and _is_text(value):
        return value
    if hint in (list[str], list[str] | None) and value and all(map(_is_text, value)):
        return list(value)
    return convert(context, value)


def _is_text(value: object) -> bool:
    """Bytes that the locale could not decode are left for Typer to judge."""
    return isinstance(value, str) and value.isprintable()
