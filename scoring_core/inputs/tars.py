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

from scoring_core.findings import Code, Refused, Severity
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

SPARSE = Code(
    "archive-sparse",
    Severity.ERROR,
    "The tar stores a file without its runs of zeros",
    "Pack it as a zip, or as a tar without --sparse.",
)

UNPACKED_PER_ARCHIVE_LIMIT = 2
SLOWLY_UNPACKED_PER_ARCHIVE_LIMIT = 0.5  # bzip2 and xz take ten times as long as gzip

_BLOCK = tarfile.BLOCKSIZE
_ZEROS = bytes(PIECE_BYTES)
_MAX_RECORD_BYTES = 1024**2
_RECORD_BYTES_PER_MEMBER = 1024
_MAX_PADDING_BYTES = 16 * 1024**2
_XZ_MEMORY_BYTES = 256 * 1024**2  # `xz -9` needs 65 MiB
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_GNU_KEYS = {tarfile.GNUTYPE_LONGNAME: "path", tarfile.GNUTYPE_LONGLINK: "linkpath"}
_RECORD_TYPES = (*_PAX_TYPES, tarfile.XGLTYPE, *_GNU_KEYS)
_SPARSE_KEYS = {"GNU.sparse.name", "GNU.sparse.size"}  # one or both, by the format's version
_PAX_KEYS = {*_GNU_KEYS.values(), *_SPARSE_KEYS}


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
        files: dict[str, InputFile] = {}
        unpacked_bytes = 0
        try:
            first = stream.read(_BLOCK)
            if first != _ZEROS[:_BLOCK] and not _parse_header(first):
                return None
            for entry in _entries(first, stream, limits, label):
                # Of files that share their content on disk, tar stores only the first.
                same = files.get(entry.linkname) if entry.islnk() else None
                unpacked_bytes += same.size_bytes if same else entry.size
                check_size(unpacked_bytes, limits.max_archive_bytes, label, "an unpacked size")
                member: InputFile | Link
                if same:
                    member = replace(same, name=entry.name)
                elif decompressor:
                    open_spool = partial(io.FileIO, spool)
                    member = _member(entry, open_spool, copy.tell(), in_archive=False)
                    _copy(stream, copy, _padded(entry.size))
                else:
                    member = _member(entry, file.open, archive.tell(), in_archive=True)
                    archive.seek(_padded(entry.size), io.SEEK_CUR)
                members.append(member)
                if isinstance(member, InputFile):
                    files[member.name] = member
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
    count = record_bytes = 0
    fields: dict[str, str] = {}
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
            fields.update(_fields(entry.type, record))
        else:
            count += 1
            entry.name = fields.get("GNU.sparse.name") or fields.get("path") or entry.name
            entry.linkname = fields.get("linkpath") or entry.linkname
            if entry.type == tarfile.GNUTYPE_SPARSE or not _SPARSE_KEYS.isdisjoint(fields):
                found = f"the sparse member {entry.name[:200]}"
                raise Refused([SPARSE.at(label, found=found, expected="whole files")])
            fields = {}
            entry.size = 0 if entry.isdir() or entry.islnk() or entry.issym() else entry.size
            check_count(count, limits.max_members, label)
            check_size(entry.size, MAX_MEMBER_BYTES, label, "a member")
            if not entry.isdir():
                yield entry
        block = stream.read(_BLOCK)


def _fields(kind: bytes, record: bytes) -> Iterator[tuple[str, str]]:
    """What a GNU or pax record says of the next member, under pax's keys."""
    if kind in _GNU_KEYS:
        yield _GNU_KEYS[kind], record.partition(b"\0")[0].decode(errors="replace")
    position = 0
    while kind in _PAX_TYPES and position < len(record):  # lines of "LENGTH key=value\n"
        length = record[position : position + 8].partition(b" ")[0]
        if not length.isdigit() or int(length) <= len(length):
            break
        line = record[position + len(length) + 1 : position + int(length) - 1]
        key, _, value = line.decode(errors="replace").partition("=")
        if key in _PAX_KEYS:
            yield key, value
        position += int(length)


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
