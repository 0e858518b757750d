"""Keeps machine code on disk, and starts the compiler for what is not there."""

import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from scoring_core.kernels.compiled import machine

_KERNELS = Path(__file__).parents[1]
_PACKAGE = _KERNELS.parent
_SHIPPED = _KERNELS / "compiled" / "shipped"  # Only a wheel has it: scripts/build_backend.py.
# The search path is set after Python's start-up, which in pip's build environment edits it.
_COMPILER = """
import os, sys
sys.path[:] = sys.argv[1].split(os.pathsep)
from scoring_core.kernels.compiled import compiler
compiler.main(sys.argv[2:])
os._exit(0)  # The caller is waiting, and nothing needs to be tidied up.
"""
_DIGEST_BYTES = 32


def fetch(kernels: Sequence[str]) -> dict[str, bytes]:
    """The object file of each named kernel. Raises `RuntimeError` if compiling fails."""
    folders, files = _folders(), {name: _file_name(name) for name in kernels}
    found = {name: code for name in kernels if (code := _read([_SHIPPED, *folders], files[name]))}
    if missing := [name for name in kernels if name not in found]:
        _announce_compiling()
        for name, code in zip(missing, _compile(missing), strict=True):
            _write(folders, files[name], code)
            found[name] = code
    return found


def _file_name(kernel: str) -> str:
    return f"{kernel.replace(':', '.')}-{_digest()}.kernel"


@cache
def _digest() -> str:
    """It changes with the processor, and with any source file that a kernel may draw on."""
    digest = hashlib.sha256(f"{machine.identity()} {os.getenv('NUMBA_BOUNDSCHECK')}".encode())
    for path in sorted([*_KERNELS.glob("*.py"), *_KERNELS.glob("compiled/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


def _folders() -> list[Path]:
    """Where code that is compiled on this machine is kept, the first choice first."""
    if chosen := os.getenv("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    caches = os.getenv("XDG_CACHE_HOME") or os.getenv("LOCALAPPDATA") or "~/.cache"
    own = Path(os.path.expanduser(caches), "bratscore")
    # A user without a home must not load code from a folder named ~ in the working directory.
    return [_KERNELS / "__pycache__", *([own] if own.is_absolute() else [])]


def _read(folders: Sequence[Path], file: str) -> bytes | None:
    """The stored code, unless it is absent or damaged. Damaged code would crash the process."""
    for folder in folders:
        with suppress(OSError):
            stored = (folder / file).read_bytes()
            digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            if hashlib.sha256(code).digest() == digest:
                return code
    return None


def _write(folders: Sequence[Path], file: str, code: bytes) -> None:
    """Store it in the first folder that takes it. If none does, the next process compiles again.

    A reader that meets a half-written file sees that its digest is wrong.
    """
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(hashlib.sha256(code).digest() + code)
            return


@cache
def _announce_compiling() -> None:
    """Explain the wait, once in each process."""
    logging.getLogger(__name__).warning("Compiling the scoring kernels: this happens only once.")


def _compile(kernels: Sequence[str]) -> list[bytes]:
    """The compiler has its own process, so that its settings never touch the caller's Numba."""
    settings = {
        "NUMBA_OPT": "0",  # The compiler optimises once, at the end.
        "NUMBA_DISABLE_JIT": "0",
        "OPENBLAS_NUM_THREADS": "1",
    }
    search_path = os.pathsep.join(map(str, [*sys.path, _PACKAGE.parent]))
    command = [sys.executable, "-P", "-c", _COMPILER, search_path, *kernels]
    done = subprocess.run(command, input=b"", capture_output=True, env=os.environ | settings)
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        raise RuntimeError(f"The kernels did not compile (status {done.returncode}).\n{errors}")
    return [bytes.fromhex(each.decode()) for each in done.stdout.splitlines()[-1].split()]
