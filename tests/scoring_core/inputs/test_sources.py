import os
import pickle
import stat
import subprocess
import tarfile
import tempfile
import zipfile

import pytest

from scoring_core.findings import Refused
from scoring_core.inputs.sources import memory_file, open_archive, open_source
from scoring_core.records import Limits
from tests.support.files import codes, tarred, write_folder, zipped
from tests.support.needs import program


def contents(path, **options):
    with open_source(path, **options) as source:
        files = pickle.loads(pickle.dumps(source.files))
        return {file.name: b"".join(file.chunks()) for file in files}, codes(source.findings)


def test_links_and_climbing_names_are_skipped(tmp_path):
    write_folder(tmp_path, {"secret": b"labels"})
    soft, hard, zip_link = tarfile.TarInfo("soft"), tarfile.TarInfo("hard"), zipfile.ZipInfo("soft")
    soft.type, hard.type = tarfile.SYMTYPE, tarfile.LNKTYPE
    soft.linkname = hard.linkname = str(tmp_path / "secret")
    zip_link.external_attr = (stat.S_IFLNK | 0o777) << 16
    plain = {"../up": b"x", "a\\..\\..\\up": b"x", "/root/ok": b"fine"}
    archives = {
        "a.tgz": tarred({soft: b"", hard: b"", **plain}, "gz"),
        "a.zip": zipped({zip_link: soft.linkname, "n" * 2000: b"", **plain}),
    }
    for name in archives:
        found = contents(write_folder(tmp_path / "in", archives) / name)
        assert found == ({"root/ok": b"fine"}, ["member-skipped"] * 4)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "secret"]


def gnu_tar(folder, *options):
    archive = folder.with_suffix(".tar")
    subprocess.run([program("tar"), *options, "-cf", archive, "-C", folder, "."], check=True)
    return archive


@pytest.mark.parametrize("options", [["--format=gnu"], ["--format=pax"], ["--gzip"]])
def test_files_that_share_their_content_on_disk_are_all_read(tmp_path, options):
    first, *others = names = [letter * 150 for letter in "abc"]
    folder = write_folder(tmp_path / "in", {first: b"labels" * 10_000})
    for name in others:
        os.link(folder / first, folder / name)
    archive = gnu_tar(folder, *options)
    assert contents(archive) == (dict.fromkeys(names, b"labels" * 10_000), [])
    with pytest.raises(Refused, match="an unpacked size of 180,000"):
        contents(archive, limits=Limits(max_archive_bytes=80_000))


@pytest.mark.parametrize("version", ["", "0.0", "0.1", "1.0"])
def test_a_sparse_member_refuses_the_tar_and_is_named(tmp_path, version):
    folder = write_folder(tmp_path / "in", {"case.nii": b"header"})
    os.truncate(folder / "case.nii", 2**22)
    options = ["--format=pax", f"--sparse-version={version}"] if version else ["--format=gnu"]
    with pytest.raises(Refused, match=r"the sparse member \./case\.nii"):
        contents(gnu_tar(folder, "--sparse", *options))


def test_a_folders_links_are_followed_only_when_asked(tmp_path):
    write_folder(tmp_path, {"secret": b"labels", "out/own": b"own"})
    (tmp_path / "out/link").symlink_to(tmp_path / "secret")
    (tmp_path / "out/loop").symlink_to(tmp_path / "out")
    os.mkfifo(tmp_path / "out/pipe")
    assert contents(tmp_path / "out") == ({"own": b"own"}, ["member-skipped"] * 3)
    assert contents(tmp_path / "out", follow_links=True)[0] == {"link": b"labels", "own": b"own"}


def test_holes_read_as_zeros_and_the_copy_is_removed(tmp_path, monkeypatch):
    files = {"a": b"x" + bytes(2**21), "b": bytes(2**20)}
    write_folder(tmp_path, {"a.tgz": tarred(files, "gz")})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert contents(tmp_path / "a.tgz") == (files, [])
    assert os.listdir(tmp_path) == ["a.tgz"]


def test_a_bare_table_takes_the_name_given():
    with open_archive(memory_file("C:\\me\\p.csv", b"BZh,1\n"), Limits()) as source:
        (table,) = source.files
        assert (table.name, b"".join(table.chunks())) == ("p.csv", b"BZh,1\n")
        assert codes(source.findings) == []


def test_a_workbook_is_told_to_be_a_csv(tmp_path):
    write_folder(tmp_path, {"p.xlsx": zipped({"[Content_Types].xml": b"", "xl/book.xml": b""})})
    with pytest.raises(Refused, match="spreadsheet-file"):
        contents(tmp_path / "p.xlsx")


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "folder"])
def test_the_limit_on_members_is_exact(tmp_path, name):
    files = dict.fromkeys("abc", b"x")
    write_folder(tmp_path, {"a.zip": zipped(files), "a.tar": tarred(files)})
    write_folder(tmp_path / "folder", files)
    assert contents(tmp_path / name, limits=Limits(max_members=3))[0] == files
    with pytest.raises(Refused, match="too-many-files"):
        contents(tmp_path / name, limits=Limits(max_members=2))


@pytest.mark.parametrize("packed", [zipped, lambda files: tarred(files, "gz"), tarred])
def test_the_limit_on_size_covers_all_members_together(tmp_path, packed):
    write_folder(tmp_path, {"a": packed(dict.fromkeys("abcdefghij", bytes(10_000)))})
    with pytest.raises(Refused, match="archive-too-large"):
        contents(tmp_path / "a", limits=Limits(max_archive_bytes=10_000))


def test_a_zip_name_that_differs_from_its_members_is_refused(tmp_path):
    write_folder(tmp_path, {"a.zip": zipped({"case1": b"x"}).replace(b"case1", b"case2", 1)})
    with pytest.raises(Refused, match="archive-damaged"):
        contents(tmp_path / "a.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"], ids=["Finder", "Explorer"])
def test_a_zip_name_with_an_accent_and_no_flag(tmp_path, encoding):
    stored = "Zürich".encode(encoding)
    stand_in = "#" * len(stored)
    write_folder(tmp_path, {"a.zip": zipped({stand_in: b"x"}).replace(stand_in.encode(), stored)})
    assert contents(tmp_path / "a.zip") == ({"Zürich": b"x"}, [])
