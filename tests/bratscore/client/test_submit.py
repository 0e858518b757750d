import hashlib
import json
import os
import re
import shutil
import sys
import zipfile

import pytest

from bratscore.client import Client, ClientError, WrongCall
from bratscore.client.folders import download_folder
from bratscore.client.packing import pack_folder
from bratscore.client.places import Place, all_places, choose_place
from bratscore.client.types import StoredFile
from scoring_core.schemes import load_scheme
from tests.support.service import phase_path
from tests.support.tasks import DATA

FIRST = "BraTS-SYN-00001-000"


@pytest.fixture
def folder(cases, tmp_path):
    return shutil.copytree(cases.folder / "good", tmp_path / "my predictions")


def test_from_a_folder_to_the_board(run, team, mets, folder, tmp_path):
    done = run("submit", folder, "--challenge", mets.upper(), "--wait")

    (listed,) = run.json("status")
    view = team.ok("GET", f"/submissions/{listed['id']}")
    assert (done.status, view["status"], view["filename"]) == (0, "scored", "my predictions.zip")
    assert all(f"{view['summary']['mean'][name]:.4f}" in done.out for name in view["ranked"])
    assert run.json("status", view["id"]) == run.json("results") == view
    assert view["id"] in run.ok("status")
    assert run.ok("results", "--out", tmp_path / "cases.csv") == done.out
    served = team.get(f"/submissions/{view['id']}/cases.csv").content
    assert (tmp_path / "cases.csv").read_bytes() == served
    assert run.json("leaderboard", "--phase", f"{mets}/validation") == team.board(mets)
    board = run.ok("leaderboard", "--challenge", mets, "--out", tmp_path / "board.csv")
    (line,) = [line for line in board.splitlines() if f" {team.team} " in line]
    assert line.split()[-1] == f"{view['summary']['mean'][view['ranked'][-1]]:.4f}"
    assert team.team in (tmp_path / "board.csv").read_text()


def test_a_narrow_terminal_gets_the_board_in_blocks(embedded, run, mets, cases, monkeypatch):
    team = run.become(embedded.team("[bold]Narrow"))
    team.submit(mets, cases.fair)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")

    shown = run.ok("leaderboard", "--challenge", mets)

    assert shown.startswith("\x1b[1m")
    lines = re.sub(r"\x1b\[[01]m", "", shown).splitlines()
    assert max(map(len, lines)) <= 80
    own = " ".join(line for line in lines if "[bold]Narrow" in line)
    (row,) = [row for row in team.board(mets)["rows"] if row["team"] == team.team]
    assert all(f"{value:.4f}" in own for value in row["values"].values())


def test_a_fault_is_found_before_the_upload_or_else_by_the_service(run, team, mets, folder):
    (folder / f"{FIRST}.nii.gz").write_bytes(b"cut")

    here = run("submit", folder, "--challenge", mets, "--json")
    assert here.status == 1 and FIRST in here.err
    assert json.loads(here.out)["error"]["findings"][0]["code"] == here.codes()[0]
    assert run.json("status") == []

    there = run("submit", folder, "--challenge", mets, "--no-check", "--wait")
    assert (there.status, there.codes()) == (1, here.codes())
    assert "invalid" in there.out
    assert run("results").status == 1


def test_a_dry_run_sends_nothing(run, team, mets, folder):
    assert run.json("submit", folder, "--challenge", mets, "--dry-run")["valid"]
    assert run.json("status") == []


def test_an_archive_goes_as_it_is_and_a_key_counts_once(run, team, mets, cases, tmp_path):
    (tmp_path / "good.zip").write_bytes(cases.good)
    command = ["submit", tmp_path / "good.zip", "--challenge", mets, "--key", "nightly-7"]

    first, second = run.json(*command), run.json(*command)

    assert first["id"] == second["id"] == run.json("status", "--wait")["id"]
    assert team.get(f"/submissions/{first['id']}/file").content == cases.good


def test_a_refusal_that_comes_before_the_last_byte_is_shown(embedded, run, team, cases, tmp_path):
    slug = embedded.challenge(cases.references, phase={"closes": "2020-01-01 00:00 UTC"})
    with (tmp_path / "large.zip").open("wb") as file:
        file.truncate(32 * 1024**2)  # more than a socket's buffers hold

    done = run("submit", tmp_path / "large.zip", "--challenge", slug, "--no-check")

    assert done.status == 1 and "The phase closed" in done.err and "Next try" not in done.err


def test_a_csv(embedded, run, team):
    challenge = embedded.challenge(DATA / "mgmt/reference.csv", "2021-mgmt")

    out = run.ok("submit", DATA / "mgmt/pred_typical.csv", "--challenge", challenge, "--wait")

    (ranked, *_) = load_scheme("2021-mgmt").ranked
    value = f"{run.json('results')['summary']['mean'][ranked]:.4f}"
    assert value in out and value in run.ok("leaderboard", "--challenge", challenge)


def test_enrolment_inputs_quota_and_a_sealed_final_entry(embedded, run, team, cases, tmp_path):
    phase = {"slug": "test", "inputs": str(cases.folder / "poor"), "quota": {"total": 2}}
    slug = embedded.challenge(cases.references, phase=phase, enrolment="open")
    here, inputs = ("--challenge", slug), tmp_path / "inputs"
    assert "not enrolled" in run("inputs", inputs, *here).err

    assert run.json("enrol", slug)["status"] == "approved"
    assert f"{slug}/test" in run.ok("challenges")
    run.ok("inputs", inputs, *here)
    (inputs / f"{FIRST}.nii.gz").unlink()
    assert len(run.json("inputs", inputs, *here)) == 6
    for original in (cases.folder / "poor").iterdir():
        assert (inputs / original.name).read_bytes() == original.read_bytes()
    (inputs / f"{FIRST}.nii.gz").write_bytes(b"mine")
    assert "other content" in run("inputs", inputs, *here).err

    first = run.json("submit", cases.folder / "good", *here, "--wait")
    assert "sealed" in run.ok("submit", cases.folder / "fair", *here, "--wait")
    assert run.json("quota", *here)["left_in_total"] == 0
    assert "used all 2" in run.ok("quota", *here)
    refused = run("submit", cases.folder / "fair", *here, "--json")
    assert (refused.status, json.loads(refused.out)["error"]["code"]) == (1, "over-quota")
    assert run.json("final", first["id"])["final"]
    assert run("results", "--out", tmp_path / "cases.csv").status == 1
    assert not (tmp_path / "cases.csv").exists()
    assert "sealed" in run("leaderboard", *here).err
    assert "has ended" in run("cancel", first["id"]).err


def test_an_image_is_uploaded_and_can_be_cancelled(run, team, mets, image_challenge, tmp_path):
    slug = image_challenge
    (tmp_path / "entry.tar").write_bytes(b"no runner reads this")

    assert run("submit", "--image", tmp_path / "entry.tar", "--challenge", mets).status == 2
    assert run("submit", tmp_path, "--challenge", slug).status == 2
    sent = run.json("submit", "--image", tmp_path / "entry.tar", "--challenge", slug)

    assert (sent["status"], sent["size_bytes"]) == ("queued", 20)
    assert sent["image"] is not None
    with Client() as client, pytest.raises(TimeoutError, match="still queued"):
        client.wait(sent["id"], timeout_seconds=0.5)
    assert run.json("cancel", sent["id"])["status"] == "cancelled"


def test_the_phase_is_named_only_where_several_are_possible(embedded, team, mets):
    with Client() as client:
        (model,) = [each for each in client.challenges() if each.slug == mets]

    def challenge(slug, enrolment="approved", **states):
        phase = model.phases[0]
        phases = [phase.model_copy(update={"slug": k, "state": v}) for k, v in states.items()]
        changes = {"slug": slug, "phases": phases, "your_enrolment": enrolment}
        return model.model_copy(update=changes)

    def choose(name, *challenges):
        return str(choose_place(all_places(challenges), name, Place.takes_predictions))

    gli, ped = challenge("gli", early="closed", late="open"), challenge("ped", early="open")
    assert choose("", gli) == choose("GLI", gli, ped) == choose("late", gli, ped) == "gli/late"
    assert choose("", gli, challenge("ped", "none", early="open")) == "gli/late"
    assert choose("", challenge("ped", "pending", early="open", late="upcoming")) == "ped/early"
    assert choose("gli/early", gli, ped) == "gli/early"
    with pytest.raises(WrongCall, match=r"Name the phase.*gli/late.*ped/early"):
        choose("", gli, ped)
    with pytest.raises(WrongCall, match=r"There is no ped/late"):
        choose("ped/late", gli, ped)


def test_the_python_client(embedded, team, mets, folder):
    steps = []
    with Client(embedded.url, team.token) as client:
        sent = client.submit(folder, mets, progress=lambda *step: steps.append(step))
        scored = client.wait(sent)
        (row,) = [row for row in client.leaderboard(mets).rows if row.team == team.team]

    assert steps[-1] == (sent.size_bytes, sent.size_bytes)
    assert row.values == {name: scored.summary["mean"][name] for name in scored.ranked}
    assert team.ok("GET", f"{phase_path(mets)}/submissions")[0]["id"] == scored.id


def test_packing_depends_on_names_and_contents_alone(folder, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    for path in sorted(folder.iterdir(), reverse=True):
        (other / path.name).symlink_to(shutil.copy(path, tmp_path))
        os.utime(other / path.name, (0, 0))
        (other / path.name).chmod(0o700)
    for name in (".DS_Store", f"{FIRST}.npz", f"{FIRST}.pkl"):
        (other / name).write_bytes(b"left out")

    pack_folder(folder, tmp_path / "a.zip")
    pack_folder(other, tmp_path / "b.zip")

    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert {each.date_time for each in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_a_folder_is_sent_as_pack_writes_it(run, team, mets, folder, tmp_path):
    (folder / f"{FIRST}.nii.gz").rename(folder / f"{FIRST}_flair_seg.nii.gz")
    (folder / "plans.json").write_text("{}")
    manifest, packed = tmp_path / "manifest.json", tmp_path / "packed.zip"
    manifest.write_bytes(team.get(f"{phase_path(mets)}/manifest").content)
    run.ok("pack", "--manifest", manifest, "--pred", folder, "--out", packed, "--jobs", 1)

    sent = run.json("submit", folder, "--challenge", mets, "--wait")

    assert sent["sha256"] == hashlib.sha256(packed.read_bytes()).hexdigest()


def test_a_case_in_another_format_or_behind_a_broken_link_is_not_dropped_in_silence(
    run, team, mets, folder
):
    (folder / f"{FIRST}.nii.gz").rename(folder / f"{FIRST}.npz")
    (folder / "link.nii.gz").symlink_to(folder / "gone")

    done = run("submit", folder, "--challenge", mets, "--no-check", "--wait")

    assert done.status == 1
    assert f"{FIRST}.npz" in done.err and "Not packed: link.nii.gz" in done.err


@pytest.mark.parametrize("name", ["../up", "a\\..\\..\\up", "/root-of-disk", "C:up", "."])
def test_a_download_stays_in_its_folder(name, tmp_path):
    files = [StoredFile(name=name, sha256="0" * 64, size_bytes=1)]

    with pytest.raises(ClientError, match="no name in a folder"):
        download_folder(None, None, "", files, tmp_path / "inputs", print)
