"""Gives each kernel an entry that Python can call without Numba.

An entry takes the tuple of the kernel's arguments, checks and unpacks them through Python's stable
C interface, runs the kernel without the interpreter's lock, and returns a Python object.
"""

from collections.abc import Callable
from functools import reduce
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, register_jitable, type_callable

from scoring_core.kernels.compiled import (
    PARTS,
    count_ones,
    machine,
    prefetch,
    trailing_zeros,
    word_at,
)

# Kernels write to arrays that they are given, so they need no reference counts (`_nrt`).
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_TRUE = ir.IntType(1)(1)
_POINTER = _BYTE.as_pointer()
# Python's Py_buffer: the memory, its owner, its length and its items' size in bytes, whether it is
# read-only, its number of axes, its format, shape and strides, and two fields that are not used.
_BUFFER = ir.LiteralStructType(
    [_POINTER, _POINTER, _WORD, _WORD, _INT, _INT, _POINTER, *[_WORD.as_pointer()] * 4]
)
_C_CONTIGUOUS_WITH_FORMAT = 0x3C  # PyBUF_C_CONTIGUOUS | PyBUF_FORMAT


def set_up() -> None:
    """Let kernels call the parts of all modules that are imported, and the instructions."""
    for part in PARTS:
        register_jitable(forceinline=True, **_OPTIONS)(part)
    _register_instruction(count_ones, lambda builder, word: builder.ctpop(word))
    _register_instruction(trailing_zeros, lambda builder, word: builder.cttz(word, _TRUE))
    type_callable(word_at)(lambda _context: lambda data, at: types.int64)
    lower_builtin(word_at, types.Array, types.int64)(_load_word)
    type_callable(prefetch)(lambda _context: lambda array, row: types.none)
    lower_builtin(prefetch, types.Array, types.Integer)(_prefetch_row)
    numba.cfunc(types.none(), **_OPTIONS)(lambda: None)  # Numba loads its own parts on first use.


def _register_instruction(function: Callable[[int], int], build: Callable[[Any, Any], Any]) -> None:
    type_callable(function)(lambda _context: lambda word: word)
    lower_builtin(function, types.Integer)(lambda _c, builder, _s, words: build(builder, *words))


def _load_word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=values[0])
    place = builder.gep(array.data, [values[1]])
    return builder.load(builder.bitcast(place, _WORD.as_pointer()), align=1)


def _prefetch_row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=values[0])
    row = context.cast(builder, values[1], signature.args[1], types.int64)
    offset = builder.mul(row, builder.extract_value(array.strides, 0))
    place = builder.gep(builder.bitcast(array.data, _POINTER), [offset])
    kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [place, _INT(0), _INT(3), _INT(1)])  # to read, to keep near, as data
    return context.get_dummy_value()


def compile_entry(function: Callable[..., object]) -> Any:
    """A C callback that takes the tuple of a kernel's arguments, and gives its result."""
    hints = get_type_hints(function, include_extras=True)
    result_type = _numba_type(hints.pop("return"))
    argument_types = tuple(map(_numba_type, hints.values()))
    register_jitable(**_OPTIONS)(function)

    @intrinsic
    def run(typing_context: Any, given: Any) -> Any:
        callee = typing_context.resolve_value_type(function)
        signature = typing_context.resolve_function_type(callee, argument_types, {})

        def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            entry = _Entry(context, builder)
            arguments = entry.unpack_items(values[0], argument_types)
            thread = entry.call("PyEval_SaveThread", _POINTER)
            result = context.get_function(callee, signature)(builder, arguments)
            entry.call("PyEval_RestoreThread", ir.VoidType(), thread)
            result = context.cast(builder, result, signature.return_type, result_type)
            return entry.finish(result, result_type)

        return types.voidptr(given), build

    call: Any = run
    return numba.cfunc(types.voidptr(types.voidptr), **_OPTIONS)(lambda given: call(given))


def _numba_type(hint: Any) -> Any:
    """The type that an annotation stands for."""
    simple = {int: types.int64, float: types.float64, type(None): types.none}
    if hint in simple:
        return simple[hint]
    if get_origin(hint) is Annotated:
        array, axes = get_args(hint)
        return _numba_type(array).copy(ndim=axes.count)
    if get_origin(hint) is tuple:
        items = get_args(hint)
        # The one tuple whose annotation leaves its length open is a spacing.
        return types.Tuple(list(map(_numba_type, items[:1] * 3 if ... in items else items)))
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return types.NamedTuple(tuple(map(_numba_type, fields)), hint)
    while get_args(hint):  # An array's annotation ends with the type of its items.
        hint = get_args(hint)[-1]
    return types.Array(numba.from_dtype(np.dtype(hint)), 1, "C")


class _Entry:
    """Writes the instructions of one entry. After a wrong argument they return NULL."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        self._refused = builder.append_basic_block("refused")

    def call(self, name: str, result: Any, *arguments: Any, fixed: int | None = None) -> Any:
        """Call a function of Python's. If its arguments vary, it has `fixed` ones before them."""
        assert name in machine.PYTHON_FUNCTIONS
        kind = ir.FunctionType(result, [each.type for each in arguments[:fixed]], fixed is not None)
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, arguments)

    def unpack_items(self, given: Any, item_types: Any) -> list[Any]:
        """The native values of a Python tuple's items."""
        self._require(self._equals(self.call("PyTuple_Size", _WORD, given), len(item_types)))
        return [
            self._unpack(self.call("PyTuple_GetItem", _POINTER, given, _WORD(place)), each)
            for place, each in enumerate(item_types)
        ]

    def finish(self, result: Any, result_type: Any) -> Any:
        """The Python object of the kernel's result, or NULL with a `TypeError` if it never ran."""
        builder = self._builder
        if isinstance(result_type, types.BaseTuple):
            numbers = cgutils.unpack_tuple(builder, result)
        else:
            numbers = [] if result_type == types.none else [result]
        form = "".join("L" if each.type == _WORD else "d" for each in numbers)
        text = self._context.insert_const_string(builder.module, form)
        built = self.call("Py_BuildValue", _POINTER, text, *numbers, fixed=1)
        ran, end = builder.block, builder.append_basic_block("end")
        builder.branch(end)
        builder.position_at_end(self._refused)
        self.call("PyErr_BadArgument", _INT)
        builder.branch(end)
        builder.position_at_end(end)
        returned = builder.phi(_POINTER)
        returned.add_incoming(built, ran)
        returned.add_incoming(_POINTER(None), self._refused)
        return returned

    def _unpack(self, given: Any, kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return self._unpack_array(given, kind)
        if isinstance(kind, types.BaseTuple):
            return self._context.make_tuple(self._builder, kind, self.unpack_items(given, kind))
        if kind == types.int64:
            number = self.call("PyLong_AsLongLong", _WORD, given)
        else:
            number = self.call("PyFloat_AsDouble", ir.DoubleType(), given)
        self._require(self._equals(self.call("PyErr_Occurred", _POINTER), None))
        return number

    def _unpack_array(self, given: Any, kind: Any) -> Any:
        """The caller's tuple keeps the array alive, so its buffer can be given back at once."""
        builder, dtype = self._builder, np.dtype(str(kind.dtype))
        buffer = cgutils.alloca_once(builder, _BUFFER)
        flags = _INT(_C_CONTIGUOUS_WITH_FORMAT)
        self._require(self._equals(self.call("PyObject_GetBuffer", _INT, given, buffer, flags), 0))
        memory, axes, form, lengths = (
            builder.load(cgutils.gep_inbounds(builder, buffer, 0, field)) for field in (0, 5, 6, 7)
        )
        codes = [ord(code) for code in "?bBhHiIlLqQfd" if np.dtype(code) == dtype]
        is_of_type = reduce(builder.or_, [self._equals(builder.load(form), c) for c in codes])
        fits = builder.and_(is_of_type, self._equals(axes, kind.ndim))
        with builder.if_then(builder.not_(fits)):
            self.call("PyBuffer_Release", ir.VoidType(), buffer)
            builder.branch(self._refused)
        shape = [builder.load(builder.gep(lengths, [_WORD(axis)])) for axis in range(kind.ndim)]
        self.call("PyBuffer_Release", ir.VoidType(), buffer)
        array = cgutils.create_struct_proxy(kind)(self._context, builder)
        size = _WORD(dtype.itemsize)
        array.data, array.itemsize = builder.bitcast(memory, array.data.type), size
        array.nitems = reduce(builder.mul, shape)
        array.shape = cgutils.pack_array(builder, shape)
        strides = [reduce(builder.mul, shape[axis + 1 :], size) for axis in range(kind.ndim)]
        array.strides = cgutils.pack_array(builder, strides)
        return array._getvalue()

    def _equals(self, value: Any, constant: int | None) -> Any:
        return self._builder.icmp_unsigned("==", value, value.type(constant))

    def _require(self, condition: Any) -> None:
        passed = self._builder.append_basic_block("passed")
        self._builder.cbranch(condition, passed, self._refused)
        self._builder.position_at_end(passed)
