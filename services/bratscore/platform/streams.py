"""Tars as streams, since images and test sets are too large to hold or to copy."""

import io
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from scoring_core.findings import Refused
from scoring_core.inputs.streams import PIECE_BYTES, Reader
from scoring_core.inputs.tar_headers import padded, read_entries


class Member(NamedTuple):
    """A file or a folder for `write_tar`. Its chunks must add up to `size_bytes`."""

    name: str  # a folder's ends in "/"
    size_bytes: int = 0
    chunks: Iterable[bytes] = ()
    mode: int = 0o755


def small_member(name: str, content: bytes) -> Member:
    """A plain file whose content is in memory."""
    return Member(name, len(content), [content], 0o644)


def write_tar(members: Iterable[Member]) -> Iterator[bytes]:
    """The bytes of an uncompressed tar of the members, made only as they are read."""
    for member in members:
        header = tarfile.TarInfo(member.name)
        header.size, header.mode = member.size_bytes, member.mode
        header.type = tarfile.DIRTYPE if member.name.endswith("/") else tarfile.REGTYPE
        yield header.tobuf()
        yield from filter(None, member.chunks)  # an empty chunk would end an HTTP body
        if padding := -member.size_bytes % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count


def as_file(chunks: Iterable[bytes]) -> BinaryIO:
    """The chunks as a file that can be read once, from start to end."""
    return io.BufferedReader(_Chunks(chunks))


def pieces(stream: Reader) -> Iterator[bytes]:
    """The rest of the stream, in pieces of bounded size."""
    return iter(lambda: stream.read(PIECE_BYTES), b"")


class Overlong(Exception):
    """The stream holds more than it may."""


class UnreadableTar(Exception):
    """The message says what was found in place of a sound tar."""


class TarStream:
    """Passes over a tar once, in bounded memory, and counts its bytes. `watch` sees them all."""

    def __init__(
        self, source: Reader, limit_bytes: int, watch: Callable[[bytes], None] = lambda _: None
    ) -> None:
        self.size_bytes = 0  # so far
        self._source, self._limit_bytes, self._watch = source, limit_bytes, watch

    def members(self) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
        """Each member with its content, which must be read before the next member is asked for.

        Raises `Overlong` or `UnreadableTar`. Callers must limit the number of members themselves.
        """
        first = self.read(tarfile.BLOCKSIZE)
        try:
            # Some image builders end a layer without the closing blocks, and engines accept that.
            for entry in read_entries(first, self, sys.maxsize, "", needs_end_mark=False):
                start = self.size_bytes
                if start + entry.size > self._limit_bytes:
                    raise Overlong
                yield entry, self._until(start + entry.size)
                for _ in self._until(start + padded(entry.size)):
                    pass
        except Refused as refusal:
            raise UnreadableTar(refusal.findings[0].found) from refusal
        for _ in pieces(self):
            pass

    def read(self, size: int, /) -> bytes:
        """Raises `Overlong` past the limit."""
        piece = self._source.read(size)
        self.size_bytes += len(piece)
        if self.size_bytes > self._limit_bytes:
            raise Overlong
        self._watch(piece)
        return piece

    def _until(self, end_bytes: int) -> Iterator[bytes]:
        while self.size_bytes < end_bytes:
            if not (piece := self.read(min(end_bytes - self.size_bytes, PIECE_BYTES))):
                raise UnreadableTar("an early end")
            yield piece
