"""`bratscore score` with --report, --lesions and --cohorts."""

import csv
import shutil
import subprocess
import sys
from statistics import fmean

import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import ROOT, conformance, program
from tests.support.offline import bratscore
from tests.support.service import phase_path

WITHOUT_SERVER = """
import sys
server = ["fastapi", "starlette", "sqlalchemy", "celery", "pydantic_settings"]
sys.modules.update(dict.fromkeys(server))
from bratscore.cli.main import main
main()
"""


def score(capsys, references, predictions, *options, scheme="2026-mets"):
    files = "--ref", references, "--pred", predictions
    return bratscore(capsys, "score", "--scheme", scheme, *files, "--jobs", 1, *options)


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_the_report_needs_no_server_and_works_in_a_browser_by_itself(cases, tmp_path):
    command = ["score", "--scheme", "2026-mets", "--report", tmp_path / "report.html"]
    command += ["--ref", cases.references, "--pred", cases.folder / "poor"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_SERVER, *command], capture_output=True)
    assert done.returncode == 0, done.stderr
    dice = {row["subject_id"]: row["lesionwise_dsc_mean_wt"] for row in rows(done.stdout.decode())}

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        fetched, complaints = [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())

        assert (fetched, complaints) == ([page.url], [])
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate("[...document.images].filter(each => each.naturalWidth).length") == 15
        mean = page.locator("td[title=lesionwise_dsc_mean_wt] .estimate").inner_text()
        assert mean == f"{float(dice['mean']):.3f}"
        worst = page.locator(".cases tbody a").first
        assert page.locator(worst.get_attribute("href")).inner_text().startswith(worst.inner_text())
        page.click("th[title=lesionwise_dsc_mean_wt] button")
        names = page.locator(".cases tbody th").all_inner_texts()
        assert names == sorted(names, key=lambda name: float(dice[f"{name}-seg.nii.gz"]))


@pytest.mark.parametrize(
    ("scheme", "references", "predictions"),
    [
        ("2020-uncertainty", "uncertainty/reference", "uncertainty/submission"),
        ("2020-survival", "survival/reference.csv", "survival/pred_typical.csv"),
    ],
)
def test_other_tasks_get_their_figures(capsys, tmp_path, scheme, references, predictions):
    files = (ROOT / "tests/data" / each for each in (references, predictions))

    run = score(capsys, *files, "--report", tmp_path / "report.html", scheme=scheme)

    page = (tmp_path / "report.html").read_text()
    assert run.status == 0
    assert "data:image/svg+xml" in page
    assert 'id="worst"' not in page


def test_the_counted_lesions_average_to_the_official_scores(capsys, tmp_path):
    real = conformance("segmentation", "real-mets")

    score(capsys, real / "ref", real / "pred", "--lesions", tmp_path / "lesions.csv")

    lesions = rows((tmp_path / "lesions.csv").read_text())
    official = rows((real / "expected/2026-mets.csv").read_text())[:4]
    for case, region in ((case, region) for case in official for region in ("et", "tc", "wt")):
        own = [x for x in lesions if x["case"] in case["subject_id"] and x["region"] == region]
        for ours, theirs in {"dice": "dsc", "hd95_mm": "hd95", "nsd": "nsd"}.items():
            mean = fmean(float(each[ours]) for each in own if each["counted"] == "yes")
            assert mean == pytest.approx(float(case[f"lesionwise_{theirs}_mean_{region}"]))
        false = sum(each["status"] == "false" for each in own)
        assert false == float(case[f"all_instance_fp_{region}"])


@pytest.mark.parametrize(("policy", "statuses"), [("worst", {"missed"}), ("exclude", set())])
def test_the_lesions_of_a_missing_case(capsys, cases, tmp_path, policy, statuses):
    partial = shutil.copytree(cases.folder / "good", tmp_path / "partial")
    (partial / "BraTS-SYN-00001-000.nii.gz").unlink()

    score(capsys, cases.references, partial, "--missing", policy, "--lesions", tmp_path / "l.csv")

    lesions = rows((tmp_path / "l.csv").read_text())
    assert {each["status"] for each in lesions if "00001" in each["case"]} == statuses
    assert "found" in {each["status"] for each in lesions}


def test_no_output_overwrites_an_input_or_another_output(capsys, cases, tmp_path):
    table, same = tmp_path / "cohorts.csv", tmp_path / "same"
    table.write_text("kept")
    for options in (("--out", same, "--report", same), ("--cohorts", table, "--lesions", table)):
        assert score(capsys, cases.references, cases.folder / "good", *options).status == 2
    assert (table.read_text(), same.exists()) == ("kept", False)


@pytest.mark.parametrize("option", ["--lesions", "--cohorts"])
def test_a_csv_task_has_no_lesions_or_cohorts(capsys, tmp_path, option):
    (tmp_path / "l.csv").write_text("case,cohort\n1,A\n")
    files = (ROOT / "tests/data/mgmt" / name for name in ("reference.csv", "pred_typical.csv"))
    run = score(capsys, *files, option, tmp_path / "l.csv", scheme="2021-mgmt")
    assert (run.status, run.out) == (2, "")


def test_the_service_scores_cohorts_as_the_command_does(capsys, embedded, cases, tmp_path):
    lines = [f"BraTS-SYN-0000{n}-000,{'GLI,' if n < 4 else 'MET,2025-mets'}" for n in range(1, 7)]
    (tmp_path / "cohorts.csv").write_text("\n".join(["NewID,Cohort,Scheme", *lines]))
    (tmp_path / "goat.yaml").write_text("task: cohorts\nscheme: 2025-gli\ntable: cohorts.csv\n")
    challenge, team = (
        embedded.challenge(cases.references, str(tmp_path / "goat.yaml")),
        embedded.team(),
    )

    submission = team.submit(challenge, cases.fair)

    options = "--cohorts", tmp_path / "cohorts.csv", "--out", tmp_path / "out.csv"
    run = score(capsys, cases.references, cases.folder / "fair", *options, scheme="2025-gli")
    served = team.get(f"/submissions/{submission['id']}/cases.csv").content
    assert served == (tmp_path / "out.csv").read_bytes()
    mean = submission["summary"]["mean: MET"]["LesionWise_Dice_ET"]
    assert f"MET     {mean:.4f}" in run.out
    manifest = team.ok("GET", f"{phase_path(challenge)}/manifest")
    assert [each["cases"] for each in manifest["scheme"]["cohorts"]] == [[], []]
