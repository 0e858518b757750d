"""Marks the inner loops for compiling, and calls their machine code.

Numba compiles them once, in another process: when the wheel is built, or else on their first use.
Every other process only loads the stored machine code, because importing Numba takes longer than
scoring thirty cases.
"""

import importlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])

KERNELS: dict[str, Callable[..., object]] = {}  # by full name, which is module:function
PARTS: list[Callable[..., object]] = []

# Nearly every case needs all of these modules, and they compile sooner together than in turn.
COMMON = tuple(f"scoring_core.kernels.{name}" for name in ("runs", "bricks", "shells", "nearest"))

_entries: dict[str, Callable[[tuple[Any, ...]], Any]] = {}  # of the kernels that are loaded
_loading = threading.Lock()


@dataclass(frozen=True)
class Axes:
    """How many axes a kernel's array has, as in `Annotated[Integers, Axes(2)]`. By default, one."""

    count: int


def kernel(function: FunctionT) -> FunctionT:
    """Run the function as machine code, without the interpreter's lock.

    Its annotations are its one signature: `int`, `float`, C-contiguous arrays of one type, and
    tuples of these. It returns None, a number or a tuple of numbers. Other arguments raise
    `TypeError`.
    """
    module = function.__module__
    name = f"{module}:{function.__name__}"
    KERNELS[name] = function

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if name not in _entries:
            load(*(COMMON if module in COMMON else [module]))
        return _entries[name](arguments)

    return cast(FunctionT, call)


def inline(function: FunctionT) -> FunctionT:
    """Compile a part of a kernel into its callers. Its annotations are only for readers."""
    PARTS.append(function)
    return function


def load(*modules: str) -> None:
    """Make the kernels of these modules ready, and compile those that were never stored."""
    from scoring_core.kernels.compiled import machine, store

    for module in modules:
        importlib.import_module(module)
    names = [name for name in list(KERNELS) if KERNELS[name].__module__ in modules]
    with _loading:
        if wanted := [name for name in names if name not in _entries]:
            _entries.update(machine.link(store.fetch(wanted)))


def load_all() -> None:
    """Make every kernel ready. They all lie in `scoring_core.kernels`, which needs only NumPy."""
    sources = sorted(Path(__file__).parents[1].glob("[!_]*.py"))
    load(*(f"scoring_core.kernels.{source.stem}" for source in sources))


def count_ones(word: int) -> int:
    """How many of a word's 64 bits are set. In a kernel this is one machine instruction."""
    return (word % 2**64).bit_count()


def trailing_zeros(word: int) -> int:
    """The place of the lowest set bit of a word, which must not be 0. It is one instruction too."""
    return (word & -word).bit_length() - 1


def word_at(data: Any, at: int) -> int:
    """The int64 in the eight bytes of a uint8 array from any index on: one instruction as well."""
    return int.from_bytes(data[at : at + 8].tobytes(), "little", signed=True)


def prefetch(array: Any, row: int) -> None:
    """Have the processor fetch the start of an array's row, without waiting for it."""
