"""`check --image` on an entry that ends at once, so that its time is ours or the engine's."""

import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.support.cases import scratch
from benchmarks.wide.commands import time_command
from benchmarks.wide.table import Section, Timer, Timing, timed
from tests.support.entries import Dataset, configuration, saved
from tests.support.images import run
from tests.support.needs import docker

_MEGABYTES = 80
_FILES_IN_A_MEGABYTE = 25  # about as many as in an installation of PyTorch
_NAME = "bratscore-benchmark/entry"

_LOADING, _SAVING = "docker load, run and rmi", "docker save"
_BY_NAME, _BY_ARCHIVE = "check --image NAME", "check --image ARCHIVE"


def _archive(dataset: Dataset, megabytes: int) -> bytes:
    """Its files are new, so the engine holds none of them yet."""
    count, size = megabytes * _FILES_IN_A_MEGABYTE, 10**6 // _FILES_IN_A_MEGABYTE
    files = {f"lib/{n // 100}/{n}": random.randbytes(size) for n in range(count)}
    layers = dataset.layers(files=files)
    return bytes(saved(layers, configuration(layers), f"{_NAME}:{megabytes}", layout="docker"))


@contextmanager
def _timer_at(scale: int) -> Iterator[Timer]:
    folder, megabytes = scratch("image"), _MEGABYTES * scale
    dataset, archive, name = Dataset(folder), folder / "entry.tar", f"{_NAME}:{megabytes}"
    archive.write_bytes(_archive(dataset, megabytes))

    def check(image: object) -> Timing:
        line = "check --image {image} --images {images} --scheme 2026-mets"
        return time_command(line, {"image": image, "images": dataset.public})

    @contextmanager
    def loaded() -> Iterator[None]:
        run(docker(), "load", "--input", archive)
        try:
            yield
        finally:
            run(docker(), "rmi", name)

    def load_run_and_remove() -> None:
        with loaded():
            run(docker(), "run", "--rm", "--network=none", name, "true")

    def save() -> None:
        subprocess.run([docker(), "save", name], stdout=subprocess.DEVNULL, check=True)

    def timer(row: str) -> Timing:
        if row == _BY_ARCHIVE:
            return check(archive)
        if row == _LOADING:
            return timed(load_run_and_remove)
        with loaded():
            return check(name) if row == _BY_NAME else timed(save)

    yield timer
    archive.unlink()


SECTION = Section(
    f"A container image of {_MEGABYTES} MB. One that is given by its name must be saved first.",
    {_LOADING: None, _BY_ARCHIVE: _LOADING, _SAVING: None, _BY_NAME: _LOADING},
    _timer_at,
)
