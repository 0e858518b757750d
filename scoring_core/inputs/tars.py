"""Lists a tar, plain or compressed.

`tarfile` only decodes single headers here. Left to itself it reads a long name or a pax record of
any size into memory, and takes a cut archive for a shorter one.
"""

import bz2
import io
import lzma
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from scoring_core.inputs.members import (
    MAX_MEMBER_BYTES,
    Link,
    check_count,
    check_size,
    damaged,
    open_slice,
)
from scoring_core.inputs.streams import (
    DAMAGE,
    GZIP_MAGIC,
    MAX_STEPS_PER_READ,
    PIECE_BYTES,
    Gunzipped,
    Reader,
)
from scoring_core.records import InputFile, Limits, Span

UNPACKED_PER_ARCHIVE_LIMIT = 2
SLOWLY_UNPACKED_PER_ARCHIVE_LIMIT = 0.5  # bzip2 and xz take ten times as long as gzip

_BLOCK = tarfile.BLOCKSIZE
_ZEROS = bytes(PIECE_BYTES)
_MAX_RECORD_BYTES = 1024**2
_RECORD_BYTES_PER_MEMBER = 1024
_MAX_PADDING_BYTES = 16 * 1024**2
_XZ_MEMORY_BYTES = 256 * 1024**2  # `xz -9` needs 65 MiB
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_RECORD_TYPES = (*_PAX_TYPES, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)


class _Decompressed:
    """Concatenated bzip2 or xz streams, with every fault of the data raised as EOFError."""

    def __init__(
        self, start: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor], source: Reader
    ) -> None:
        self._start, self._source, self._decoder = start, source, start()

    def read(self, size: int, /) -> bytes:
        content = b""
        steps = 0
        while len(content) < size:
            packed, steps = b"", steps + 1
            if steps > MAX_STEPS_PER_READ:
                raise EOFError
            if self._decoder.eof:
                packed = self._decoder.unused_data or self._source.read(io.DEFAULT_BUFFER_SIZE)
                if not packed.strip(b"\0"):
                    break
                self._decoder = self._start()
            elif self._decoder.needs_input:
                packed = self._source.read(io.DEFAULT_BUFFER_SIZE)
                if not packed:
                    raise EOFError
            try:
                content += self._decoder.decompress(packed, size - len(content))
            except (OSError, lzma.LZMAError) as error:
                raise EOFError from error
        return content


def _decompressor(archive: BinaryIO) -> Reader | None:
    head = archive.read(_BLOCK)
    archive.seek(0)
    if _parse_header(head):
        return None
    if head.startswith(GZIP_MAGIC):
        return Gunzipped(b"", archive)
    if head.startswith(b"BZh") and head.startswith(b"1AY&SY", 4):
        return _Decompressed(bz2.BZ2Decompressor, archive)
    if head.startswith(b"\xfd7zXZ\0"):
        return _Decompressed(partial(lzma.LZMADecompressor, memlimit=_XZ_MEMORY_BYTES), archive)
    return None


def _parse_header(block: bytes) -> tarfile.TarInfo | None:
    try:
        return tarfile.TarInfo.frombuf(block, "utf-8", "replace")
    except tarfile.HeaderError:
        return None


def list_tar(file: InputFile, limits: Limits, spool: Path) -> list[InputFile | Link] | None:
    """The members, or None if this is no tar. Those of a compressed one are copied to `spool`."""
    label = file.name
    with file.open() as archive, spool.open("wb") as copy:
        decompressor = _decompressor(archive)
        stream = decompressor or archive
        slow = isinstance(stream, _Decompressed)
        times = SLOWLY_UNPACKED_PER_ARCHIVE_LIMIT if slow else UNPACKED_PER_ARCHIVE_LIMIT
        limits = replace(limits, max_archive_bytes=int(times * limits.max_archive_bytes))
        members: list[InputFile | Link] = []
        try:
            first = stream.read(_BLOCK)
            if first != _ZEROS[:_BLOCK] and not _parse_header(first):
                return None
            for entry in _entries(first, stream, limits, label):
                if decompressor:
                    members.append(
                        _member(entry, partial(io.FileIO, spool), copy.tell(), in_archive=False)
                    )
                    _copy(stream, copy, _padded(entry.size))
                else:
                    members.append(_member(entry, file.open, archive.tell(), in_archive=True))
                    archive.seek(_padded(entry.size), io.SEEK_CUR)
            copy.truncate()
            _read_to_end(stream, label)
        except DAMAGE as error:
            raise damaged(label, "an early end or corrupt data") from error
    return members


def _member(
    entry: tarfile.TarInfo, open_whole: Callable[[], BinaryIO], offset: int, *, in_archive: bool
) -> InputFile | Link:
    if entry.type not in (tarfile.REGTYPE, tarfile.AREGTYPE, tarfile.CONTTYPE):
        return Link(entry.name)
    span = Span(offset, entry.size) if in_archive else None
    opener = partial(open_slice, open_whole, offset, entry.size)
    return InputFile(entry.name, entry.size, opener, span)


def _padded(size: int) -> int:
    return size + -size % _BLOCK


def _entries(block: bytes, stream: Reader, limits: Limits, label: str) -> Iterator[tarfile.TarInfo]:
    """Each entry but folders, with the stream at its data, which the caller must pass over."""
    count = unpacked_bytes = record_bytes = 0
    long_name = ""
    while block != _ZEROS[:_BLOCK]:
        entry = _parse_header(block)
        if entry is None or entry.size < 0:
            raise damaged(label, "an early end or a corrupt header")
        if entry.type in _RECORD_TYPES:
            record_bytes += _BLOCK + entry.size
            allowed_bytes = _MAX_RECORD_BYTES + limits.max_members * _RECORD_BYTES_PER_MEMBER
            check_size(entry.size, _MAX_RECORD_BYTES, label, "a member's description")
            check_size(record_bytes, allowed_bytes, label, "a list of files")
            record = stream.read(_padded(entry.size))[: entry.size]
            long_name = _name_in(entry.type, record) or long_name
        else:
            count += 1
            entry.name, long_name = long_name or entry.name, ""
            entry.size = 0 if entry.isdir() or entry.islnk() or entry.issym() else entry.size
            unpacked_bytes += entry.size
            check_count(count, limits.max_members, label)
            check_size(entry.size, MAX_MEMBER_BYTES, label, "a member")
            check_size(unpacked_bytes, limits.max_archive_bytes, label, "an unpacked size")
            if not entry.isdir():
                yield entry
        block = stream.read(_BLOCK)


def _name_in(kind: bytes, record: bytes) -> str:
    """The next member's name, if a GNU or pax record gives one."""
    if kind == tarfile.GNUTYPE_LONGNAME:
        return record.partition(b"\0")[0].decode(errors="replace")
    position = 0
    while kind in _PAX_TYPES and position < len(record):  # lines of "LENGTH key=value\n"
        length = record[position : position + 8].partition(b" ")[0]
        if not length.isdigit() or int(length) <= len(length):
            break
        line = record[position + len(length) + 1 : position + int(length) - 1]
        if line.startswith(b"path="):
            return line.removeprefix(b"path=").decode(errors="replace")
        position += int(length)
    return ""


def _copy(stream: Reader, copy: BinaryIO, size: int) -> None:
    """Runs of zeros become holes, so that plain .nii files take little disk."""
    while size:
        piece = stream.read(min(size, PIECE_BYTES))
        if not piece:
            raise EOFError
        size -= len(piece)
        if piece == _ZEROS:
            copy.seek(len(piece), io.SEEK_CUR)
        else:
            copy.write(piece)


def _read_to_end(stream: Reader, label: str) -> None:
    """Only padding may follow the last member. The checksum of a compressed tar comes after it."""
    for _ in range(_MAX_PADDING_BYTES // PIECE_BYTES):
        piece = stream.read(PIECE_BYTES)
        if not piece:
            return
        if piece != _ZEROS[: len(piece)]:
            break
    raise damaged(label, "data after the end of the archive")
