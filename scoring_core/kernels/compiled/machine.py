"""This processor as LLVM sees it, and the loading of machine code that was made for it."""

import ctypes
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from llvmlite import binding as llvm

# The functions of Python's stable C interface that `entries` calls.
PYTHON_FUNCTIONS = (
    "PyBuffer_Release",
    "PyErr_BadArgument",
    "PyErr_Occurred",
    "PyEval_RestoreThread",
    "PyEval_SaveThread",
    "PyFloat_AsDouble",
    "PyLong_AsLongLong",
    "PyObject_GetBuffer",
    "PyTuple_GetItem",
    "PyTuple_Size",
    "Py_BuildValue",
)

# Most x86 processors since 2015 reach this level, and newer instructions make no scoring faster.
_BASELINE = "x86-64-v3"
_BASELINE_FEATURES = {
    *("+cx16", "+crc32", "+popcnt", "+sahf", "+sse3", "+sse4.1", "+sse4.2", "+ssse3"),
    *("+avx", "+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe", "+xsave"),
}

_ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)
_engines: list[Any] = []  # Machine code lasts only as long as its engine.


@cache
def _processor() -> tuple[str, str, str]:
    """The platform, the processor's model and its instruction sets.

    All processors that reach the baseline count as one, so that they can share a wheel or an image.
    """
    triple, features = llvm.get_process_triple(), ""
    with suppress(RuntimeError):  # LLVM cannot list them on every platform
        features = llvm.get_host_cpu_features().flatten()
    if triple.startswith("x86_64") and _BASELINE_FEATURES.issubset(features.split(",")):
        return triple, _BASELINE, ""
    return triple, llvm.get_host_cpu_name(), features


def identity() -> str:
    """All that must be the same for stored machine code to run here.

    Of llvmlite only its LLVM matters, which writes the object files and loads them.
    """
    return " ".join((str(llvm.llvm_version_info), *_processor()))


def target_machine() -> Any:
    """A new description of this processor, for an optimiser or an engine to own."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, model, features = _processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(model, features, codemodel="jitdefault", jit=True)


def link(object_files: Mapping[str, bytes]) -> dict[str, Callable[[tuple[Any, ...]], Any]]:
    """Each named kernel as a function that takes the tuple of the kernel's arguments."""
    for name in PYTHON_FUNCTIONS:
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    for object_file in object_files.values():
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    _engines.append(engine)
    return {name: _ENTRY(engine.get_function_address(name)) for name in object_files}
