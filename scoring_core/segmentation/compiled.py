"""How the inner loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

__all__ = ["count_ones", "inline", "kernel", "trailing_zeros"]

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: FunctionT) -> FunctionT:
    """Compile on first use, and keep the machine code beside the source or in the user's cache."""
    try:
        return cast(FunctionT, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return cast(FunctionT, numba.njit(**_OPTIONS)(function))


def inline(function: FunctionT) -> FunctionT:
    """A part of a kernel. Keep both in one file: Numba's cache watches the kernel's file only."""
    return cast(
        FunctionT, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


@intrinsic
def count_ones(_typing_context, word):  # type: ignore[no-untyped-def]
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])
