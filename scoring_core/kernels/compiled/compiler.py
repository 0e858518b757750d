"""The program that compiles the kernels that it is given by name, and prints their code.

Numba turns a kernel into LLVM's language without optimising it. It is then optimised once, as a
whole, where Numba would optimise each of its parts as well.
"""

import gc
import importlib
import multiprocessing
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any

from llvmlite import binding as llvm

from scoring_core.kernels.compiled import KERNELS, machine

_HELPERS = ("numba_", "NRT_", "Py", "_Py")
_MAX_PROCESSES = 4  # With more, the largest kernel alone decides the time.


@cache
def _prepare(kernels: tuple[str, ...]) -> None:
    """Load the kernels' modules and set Numba up, once in each process."""
    gc.disable()  # These processes are short, and collecting would take much of their time.
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would load it for nothing.
    for name in kernels:
        importlib.import_module(name.partition(":")[0])
    from scoring_core.kernels.compiled import entries

    entries.set_up()


def _object_file(name: str) -> bytes:
    """The optimised machine code of a kernel. Its one public symbol is the kernel's full name."""
    from scoring_core.kernels.compiled import entries

    entry = entries.compile_entry(KERNELS[name])
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.get_function(entry.native_name).name = name
    _keep_only(module, name)
    target = machine.target_machine()
    builder = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    _trap_errors(module)
    _keep_only(module, name)
    return bytes(target.emit_object(module))


def _keep_only(module: Any, name: str) -> None:
    """Hide every other symbol, so that it can be inlined and clashes with no other kernel's."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != name:
            value.linkage = "internal"


def _trap_errors(module: Any) -> None:
    """End the process where Numba would report an exception, since its helpers are not loaded.

    No kernel raises one, unless it was compiled with NUMBA_BOUNDSCHECK and an index is wrong.
    """

    def for_errors(values: Any) -> list[str]:
        names = [each.name for each in values if each.is_declaration]
        return [n for n in names if n.startswith(_HELPERS) and n not in machine.PYTHON_FUNCTIONS]

    trap = "{ call void @llvm.trap() unreachable }"
    lines = [f"define void @{name}() {trap}" for name in for_errors(module.functions)]
    lines += [f"@{name} = global i8 0" for name in for_errors(module.global_variables)]
    module.link_in(llvm.parse_assembly("\n".join(["declare void @llvm.trap()", *lines])))


def main(kernels: Sequence[str]) -> None:
    """Print one line with the kernels' object files, in hexadecimal and in the order given."""
    is_linux, names = sys.platform == "linux", tuple(kernels)
    cores = len(os.sched_getaffinity(0)) if is_linux else os.cpu_count() or 1
    if is_linux:  # Forked processes then find it done.
        _prepare(names)
    context = multiprocessing.get_context("fork" if is_linux else "spawn")
    processes = min(cores, len(names), _MAX_PROCESSES)
    with ProcessPoolExecutor(processes, context, _prepare, (names,)) as pool:
        # Later kernels tend to be the larger, and no core should wait long for the last one.
        object_files = list(pool.map(_object_file, reversed(names)))[::-1]
    print("\n" + " ".join(each.hex() for each in object_files), flush=True)
