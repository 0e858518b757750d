"""Mutated inputs give a refusal or the right answer, never an exception.

FUZZ_EXAMPLES=100000 makes a long run with fresh seeds.
"""

import contextlib
import gzip
import os
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scoring_core.findings import Refused, has_errors
from scoring_core.inputs.case_ids import split_fields
from scoring_core.inputs.names import find_cases, find_images, match_cases
from scoring_core.inputs.sources import memory_file, open_source
from scoring_core.inputs.tables import read_table
from scoring_core.inputs.volumes import read_grid, read_intensities, read_labels
from tests.support.files import image, label_array, nifti, pack, tarred, zipped

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)),
    derandomize="FUZZ_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("error", "ignore:unclosed <socket:ResourceWarning")

MEMBERS = {"a/é.nii": b"first" * 40, "b" * 110 + ".nii": b"second"}
LABELS = label_array()
GRID = read_grid(memory_file("ref", nifti(LABELS)))
METAIMAGE = (
    b"ObjectType = Image\nNDims = 3\nBinaryData = True\nCompressedData = False\n"
    b"TransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = -10 -239 -30\nElementSpacing = 0.9 1.1 2\n"
    b"DimSize = 24 20 12\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
)
EXTREMES = [
    b"\xff" * 8,
    b"\xff\xff\xff\x7f",
    b"\0" * 4,
    b"\0\0\x80\x7f",
    b"\x80",
    b"-1",
    b"77777777",
]


@st.composite
def mutations(draw, content, within=None):
    changed = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(within or len(content))))
        piece = draw(st.sampled_from(EXTREMES) | st.binary(min_size=1, max_size=4))
        replaced = draw(st.sampled_from([len(piece)] * 6 + [0, len(content)]))
        changed[start : start + replaced] = piece
    return bytes(changed)


def unpacked(content):
    """Every member's bytes, or None if the archive is refused."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Refused):
        Path(folder, "a.zip").write_bytes(content)
        with open_source(Path(folder, "a.zip")) as source:
            assert all(f.name.isprintable() and ".." not in f.name.split("/") for f in source.files)
            return [b"".join(file.chunks()) for file in source.files]


ARCHIVES = [
    zipped(MEMBERS),
    zipped(MEMBERS, zipfile.ZIP_STORED),
    *(tarred(MEMBERS, kind) for kind in ("gz", "bz2", "xz")),
]


@pytest.mark.parametrize("archive", ARCHIVES, ids=["zip", "stored", "gz", "bz2", "xz"])
@fuzz
@given(data=st.data())
def test_a_damaged_archive_never_gives_other_bytes(archive, data):
    assert set(unpacked(data.draw(mutations(archive))) or ()) <= set(MEMBERS.values())


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@fuzz
@given(data=st.data())
def test_tar_headers_with_right_checksums(form, data):
    plain = tarred(MEMBERS, form=form)
    content = bytearray(plain)
    block = 512 * data.draw(st.integers(0, 6))
    content[block : block + 160] = data.draw(mutations(plain[block : block + 160])).ljust(160)[:160]
    if b"ustar" in content[block : block + 512]:
        content[block + 148 : block + 156] = b" " * 8
        content[block + 148 : block + 155] = b"%06o\0" % sum(content[block : block + 512])
    assert unpacked(bytes(content)) == unpacked(gzip.compress(content, 1))


@fuzz
@given(mutations(nifti(LABELS)))
def test_a_damaged_gzip_never_gives_other_labels(content):
    with contextlib.suppress(Refused):
        assert (read_labels(memory_file("f", content), (1, 2, 3), GRID).full() == LABELS).all()


@pytest.mark.parametrize("kind", ["Nifti1Image", "Nifti2Image", "MetaImage"])
@fuzz
@given(data=st.data())
def test_any_header_gives_a_volume_on_the_grid_or_a_refusal(kind, data):
    import nibabel

    if kind == "MetaImage":
        content = METAIMAGE + LABELS.tobytes("F")
    else:
        content = image(LABELS, kind=getattr(nibabel, kind)).to_bytes()
    file = memory_file("f", pack(data.draw(mutations(content, len(content) - LABELS.size))))
    grid = data.draw(st.sampled_from([GRID, None]))
    with contextlib.suppress(Refused):
        assert read_labels(file, (1, 2, 3), grid).full().shape == (grid or read_grid(file)).shape
    with contextlib.suppress(Refused):
        assert read_intensities(file, grid).voxels.shape == (grid or read_grid(file)).shape


PIECES = ["BraTS", "MET", "00132", "000", "1", "seg", "t1n", "_0000", "VSD.", ".OT", *"-_./ßİ²"]
stems = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=7).map("".join)


@fuzz
@given(st.lists(stems, max_size=5, unique=True), stems)
def test_each_file_of_any_name_is_used_once_or_reported(names, other):
    files = [memory_file(f"{name}.nii", b"") for name in names]
    found = find_cases(files)
    ids = [case.id for case in found.cases]
    find_images(files)
    for match in (found, match_cases([*ids, other + "x"], files)):
        used = [file.name for case in match.cases for file in case.files.values()]
        assert len(set(used)) == len(used)
        reported = {finding.file for finding in match.findings}
        assert has_errors(match.findings) or {*used, *reported} == {file.name for file in files}
    for case in ids:  # a file named exactly as a case is never another's
        match = match_cases(ids, [memory_file(f"{case}.nii", b"")])
        assert [each.id for each in match.cases] == [case], split_fields(case)


@fuzz
@given(st.lists(st.sampled_from([*"a1,;\t\"'\n\r .%e-", "sep=", "id", "1.234"])).map("".join))
def test_any_text_gives_a_square_table_or_a_refusal(text):
    with contextlib.suppress(Refused):
        table = read_table(memory_file("t", text.encode()), ["id"])
        assert {len(row.cells) for row in table.rows} <= {table.width}
        for row in table.rows:
            table.number(row, table.width - 1)
