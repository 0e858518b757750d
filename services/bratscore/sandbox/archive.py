"""Checks a `docker save` archive, and rebuilds it from its layers and its command alone.

The engine never sees a team's own archive. It would take over the tags in it, and it trusts the
digest that an archive claims for a layer if it already holds a layer with that digest.
"""

import hashlib
import json
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from bratscore.contract import container_codes as codes
from bratscore.contract.container_rules import RunLimits, size_in_words
from bratscore.platform.streams import (
    Member,
    Overlong,
    TarStream,
    UnreadableTar,
    as_file,
    pieces,
    small_member,
    write_tar,
)
from scoring_core.findings import Refused
from scoring_core.inputs.streams import DAMAGE, Rejoined, unzipped

MAX_DOCUMENT_BYTES = 4 * 1024**2
MAX_LAYERS = 120  # the engine stacks 125 at most, and one is ours
MAX_FILES = 5_000_000

_MAX_MEMBERS = 5000
_MAX_VOLUMES = 100
_LABEL = "the image"
# The engine would unpack these by itself, past our count of the bytes.
_COMPRESSIONS = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x1f\x8b": "gzip twice",
}

Tick = Callable[[], None]  # called all along a slow step; raises to end it
T = TypeVar("T")


class _Listed(BaseModel):
    Config: str
    Layers: Annotated[list[str], Field(max_length=MAX_LAYERS)]


class _Command(BaseModel):
    Entrypoint: list[str] | None = None
    Cmd: list[str] | None = None
    Env: list[str] | None = None
    User: str | None = None
    WorkingDir: str | None = None
    Volumes: Annotated[dict[str, Any], Field(max_length=_MAX_VOLUMES)] | None = None


class _Layers(BaseModel):
    diff_ids: list[str]


class _Configuration(BaseModel):
    os: str
    architecture: str
    config: _Command | None = None
    rootfs: _Layers


@dataclass(frozen=True)
class Image:
    """A checked image, with its layers as files on the scratch disk."""

    id: str  # the digest of its configuration, which holds those of its layers
    layers: list[Path]
    description: dict[str, Any]  # what is kept of the configuration
    # Folders that the image expects, such as a VOLUME, but that none of its layers creates.
    absent_folders: list[str]


def _unusable(found: str, expected: str = "an archive of `docker save`") -> Refused:
    return Refused([codes.NOT_AN_IMAGE.at(_LABEL, found=found, expected=expected)])


def too_large(limits: RunLimits) -> Refused:
    """The refusal to raise for an image that unpacks to more than the phase allows."""
    expected = f"at most {size_in_words(limits.image)} in {MAX_FILES:,} files, unpacked"
    return Refused([codes.TOO_LARGE.at(_LABEL, found="more", expected=expected)])


def wrong_platform(found: str, limits: RunLimits) -> Refused:
    """The refusal to raise for an image that was built for another platform."""
    return Refused([codes.WRONG_PLATFORM.at(_LABEL, found=ascii(found), expected=limits.platform)])


def read_image(chunks: Iterable[bytes], folder: Path, limits: RunLimits, tick: Tick) -> Image:
    """Unpack a `docker save` archive into `folder` and check it.

    Raises `Refused` if it is unfit. It reads the layout of Docker 25 and later, and the one before
    it.
    """
    try:
        return _describe(_unpack(chunks, folder, limits, tick), limits, tick)
    except Overlong:
        raise too_large(limits) from None
    except UnreadableTar as error:
        raise _unusable(f"no tar that can be read: {str(error)!a}") from error
    except DAMAGE as error:
        raise _unusable("no tar, or one that is cut or corrupt") from error


def _unpack(
    chunks: Iterable[bytes], folder: Path, limits: RunLimits, tick: Tick
) -> dict[str, Path]:
    files, links = {}, {}
    tar = TarStream(unzipped(as_file(chunks)), limits.image)
    for number, (member, content) in enumerate(tar.members()):
        if number == _MAX_MEMBERS:
            raise _unusable(f"over {_MAX_MEMBERS:,} members, as `docker export` gives")
        name = posixpath.normpath(member.name)
        if member.issym():  # how the older layout stores a layer that occurs twice
            links[name] = posixpath.normpath(f"{name}/../{member.linkname}")
        elif member.isreg():
            files[name] = folder / str(number)
            with files[name].open("wb") as file:
                for piece in content:
                    tick()
                    file.write(piece)
    return files | {name: files[target] for name, target in links.items() if target in files}


def _member(files: Mapping[str, Path], name: str) -> Path:
    if (path := files.get(posixpath.normpath(name))) is None:
        raise _unusable(f"no {name!a:.100} in the archive")
    return path


def _parse(shape: type[T], path: Path) -> T:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise _unusable(f"a manifest or configuration of over {MAX_DOCUMENT_BYTES:,} bytes")
    try:
        return TypeAdapter(shape).validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        raise _unusable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def _describe(files: Mapping[str, Path], limits: RunLimits, tick: Tick) -> Image:
    listed = _parse(list[_Listed], _member(files, "manifest.json"))
    if len(listed) != 1:
        raise _unusable(f"{len(listed)} images", "one: name its tag when you save it")
    path = _member(files, listed[0].Config)
    configuration = _parse(_Configuration, path)
    if (platform := f"{configuration.os}/{configuration.architecture}") != limits.platform:
        raise wrong_platform(platform[:100], limits)
    command = configuration.config or _Command()
    if not (command.Entrypoint or command.Cmd):
        found = "neither ENTRYPOINT nor CMD"
        raise Refused([codes.NOT_STARTED.at(_LABEL, found=found, expected="a command")])
    layers = [_member(files, name) for name in listed[0].Layers]
    folders = {_relative(name) for name in ("tmp", *(command.Volumes or ()))} - {""}
    scan = _Scan(limits.image, folders, tick)
    if [scan.digest(layer) for layer in layers] != configuration.rootfs.diff_ids:
        raise _unusable("layers with other digests than the image states", "the same digests")
    return Image(
        id=f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}",
        layers=layers,
        description=configuration.model_dump(exclude={"config": {"Volumes"}}),
        absent_folders=sorted(f for f in folders if f.partition("/")[0] not in ("input", "output")),
    )


def _relative(name: str) -> str:
    return posixpath.normpath(f"/{name}").lstrip("/")


@dataclass
class _Scan:
    """Counts what the layers unpack to, before the engine does."""

    left_bytes: int
    unseen_folders: set[str]
    tick: Tick
    files: int = 0

    def digest(self, layer: Path) -> str:
        with layer.open("rb") as file:
            content = unzipped(file)
            head = content.read(8)
            for magic, compression in _COMPRESSIONS.items():
                if head.startswith(magic):
                    raise _unusable(f"a layer packed with {compression}", "plain or gzipped layers")
            digest = hashlib.sha256()
            tar = TarStream(Rejoined(head, content), self.left_bytes, digest.update)
            for member, _ in tar.members():
                self.tick()
                self.files += 1
                if self.files > MAX_FILES:
                    raise Overlong
                self.unseen_folders.discard(_relative(member.name))
        self.left_bytes -= tar.size_bytes
        return f"sha256:{digest.hexdigest()}"


def saved_image(configuration: bytes, layers: Iterable[Member]) -> Iterator[bytes]:
    """An archive with no tag, as `docker load` reads it."""

    def members() -> Iterator[Member]:
        names = []
        for layer in layers:
            names.append(layer.name)
            yield layer
        yield small_member("config.json", configuration)
        manifest = [{"Config": "config.json", "RepoTags": None, "Layers": names}]
        yield small_member("manifest.json", json.dumps(manifest).encode())

    return write_tar(members())


def rebuild(image: Image, labels: Mapping[str, str], tick: Tick) -> Iterator[bytes]:
    """The image with our labels, and a last layer that makes /output an empty, writable folder."""
    opaque = small_member("output/.wh..wh..opq", b"")
    last = b"".join(write_tar([Member("input/"), Member("output/", mode=0o777), opaque]))
    digests = image.description["rootfs"]["diff_ids"]
    digests = [*digests, f"sha256:{hashlib.sha256(last).hexdigest()}"]
    configuration = image.description | {
        "config": image.description["config"] | {"Labels": dict(labels)},
        "rootfs": {"type": "layers", "diff_ids": digests},
    }

    def content(layer: Path) -> Iterator[bytes]:
        with layer.open("rb") as file:
            for piece in pieces(file):
                tick()
                yield piece

    layers = [
        Member(f"{number}.tar", layer.stat().st_size, content(layer))
        for number, layer in enumerate(image.layers)
    ]
    return saved_image(
        json.dumps(configuration).encode(), [*layers, small_member("last.tar", last)]
    )
