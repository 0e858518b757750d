"""Oversized input is refused by a process that has 1 GiB of memory and 30 s of CPU."""

import bz2
import gzip
import lzma
import resource
import struct
import subprocess
import sys
import tarfile
import zlib

import pytest

from tests.support.files import label_array, nifti, with_header, write_folder, zipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps the address space")

LABELS = nifti(label_array())
BLOCK = bytes(16 * 1024**2)
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lambda b: lzma.compress(b, preset=0)}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1024**3, 1024**3))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def check(tmp_path, upload):
    write_folder(tmp_path, {"ref/c1_seg.nii.gz": LABELS, "upload": upload})
    arguments = [
        "--scheme",
        "2026-goat",
        "--images",
        tmp_path / "ref",
        "--pred",
        tmp_path / "upload",
    ]
    command = [sys.executable, "-m", "bratscore", "check", *arguments]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


def tar_bomb(kind, entry_type, size_bytes):
    """8 GiB of zeros after one header, as concatenated streams."""
    entry = tarfile.TarInfo("c1.nii")
    entry.type, entry.size = entry_type, size_bytes
    return COMPRESSORS[kind](entry.tobuf()) + COMPRESSORS[kind](BLOCK) * 512


def repeated_directory(times):
    """One member, listed many times under an end record that owns up to only one."""
    content = zipped({"c1.nii.gz": LABELS})
    start, end = content.index(b"PK\1\2"), content.index(b"PK\5\6")
    directory = content[start:end] * times
    record = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, len(directory), start, 0)
    return content[:start] + directory + record


def endless_gzip_name():
    packer = zlib.compressobj(wbits=-15)
    body = packer.compress(b"\x1f\x8b\x08\x08" + bytes(6)) + packer.flush(zlib.Z_FULL_FLUSH)
    body += (packer.compress(b"n" * len(BLOCK)) + packer.flush(zlib.Z_FULL_FLUSH)) * 60
    content = bytearray(zipped({"c1.nii.gz": body + packer.flush()}, 0))
    entry = content.rindex(b"PK\1\2")
    struct.pack_into("<H", content, entry + 10, 8)  # deflated
    struct.pack_into("<L", content, entry + 24, 60 * len(BLOCK))
    return bytes(content)


def volume(content):
    return zipped({"c1.nii.gz": content + gzip.compress(BLOCK) * 512}, 0)


UPLOADS = {
    "endless gzip": ("volume-excess-data", lambda: volume(LABELS)),
    "endless gzip name": ("file-damaged", endless_gzip_name),
    "endless empty members": (
        "file-damaged",
        lambda: zipped({"c1.nii.gz": LABELS + gzip.compress(b"") * 1_000_000}),
    ),
    "huge grid": ("volume-too-large", lambda: volume(with_header(LABELS, dim=[3, *[32767] * 7]))),
    "large grid": ("shape-differs", lambda: volume(with_header(LABELS, dim=[3, *[640] * 7]))),
    "huge extension": ("not-an-image", lambda: volume(with_header(LABELS, vox_offset=8e9))),
    "million members": ("too-many-files", lambda: repeated_directory(1_000_000)),
    "million tar members": (
        "too-many-files",
        lambda: gzip.compress(tarfile.TarInfo("a").tobuf() * 1000) * 1000,
    ),
    "overlapping members": ("archive-damaged", lambda: repeated_directory(1000)),
    "tar.gz member": ("archive-too-large", lambda: tar_bomb("gz", tarfile.REGTYPE, 2**33 - 512)),
    "endless empty streams": (
        "archive-damaged",
        lambda: bz2.compress(tarfile.TarInfo("a").tobuf()) + bz2.compress(b"") * 5_000_000,
    ),
    "tar.xz name": ("archive-too-large", lambda: tar_bomb("xz", tarfile.XHDTYPE, 2**32)),
    "tar.bz2 padding": ("archive-damaged", lambda: tar_bomb("bz2", tarfile.REGTYPE, 0)),
}


@pytest.mark.parametrize("name", UPLOADS)
def test_refused_within_the_cap(tmp_path, name):
    code, make = UPLOADS[name]
    done = check(tmp_path, make())
    assert (done.returncode, done.stderr.partition(":")[0]) == (1, f"error {code}")


def test_an_honest_upload_passes_under_the_same_cap(tmp_path):
    assert check(tmp_path, zipped({"c1.nii.gz": LABELS})).stdout.startswith("Valid")
