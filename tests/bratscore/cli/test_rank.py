import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bratscore.cli.commands.rank import app
from scoring_core.ranking.options import RankingOptions
from scoring_core.ranking.run import export_inputs, rank_results
from scoring_core.schemes import build_scheme, bundled_names, load_scheme
from tests.support.rankings import QUICK, rows, wide
from tests.support.tasks import DATA, score

GOLDEN = Path(__file__).parents[2] / "data/ranking/synthetic"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rank(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--out", "out"])


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)


def ranking(column="score"):
    return {row["team"]: float(row[column]) for row in rows(Path("out/ranking.csv").read_bytes())}


def command(*arguments):
    call = [sys.executable, "-m", "bratscore", "rank", *arguments, "--out", "out"]
    return subprocess.run(call, capture_output=True, text=True)


def test_a_long_table_gives_the_golden_ranking():
    done = command(GOLDEN / "input.csv", "--ties", "average", "--seed", "3")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[1].split()[:3] == ["1", "A", "2.575"]
    golden = rows((GOLDEN / "brats_ranking.csv").read_bytes())
    assert ranking("rank") == {row["team"]: float(row["rank_average"]) for row in golden}
    assert Path("out/ranking.csv").read_text().startswith("team,rank,score,")
    assert Path("out/permutation.csv").read_text().startswith("better,worse,p,")
    assert "with the seed 3" in Path("out/report.html").read_text()


def test_an_unknown_direction_is_asked_for_and_then_taken():
    write({"slow.v2.csv": wide({"Time": [9]}), "fast.CSV": wide({"Time": [2]})})
    refused = command("slow.v2.csv", "fast.CSV")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "Time:higher or Time:lower" in refused.stderr
    assert not Path("out").exists()
    assert rank("slow.v2.csv", "fast.CSV", "--metric", "Time:lower").exit_code == 0
    assert ranking() == {"fast": 1, "slow.v2": 2}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--metric", "Dice:up"],
        ["--ties", "dense"],
        ["--seed", "-1"],
        ["--bootstraps", "0"],
        ["--ref", "a.csv"],
        ["--missing", "worst"],
        ["--scheme", "2026-gli", "--scheme", "2026-ped"],
        ["absent.csv"],
    ],
)
def test_wrong_calls(arguments):
    write({"a.csv": wide({"Dice": [1]})})
    assert rank("a.csv", *arguments).exit_code == 2


def test_consensus_of_sub_challenges_with_their_own_metrics_and_teams():
    write({f"gli/{team}.csv": wide({"Dice": [x]}) for team, x in {"a": 1, "b": 1, "c": 0}.items()})
    write({f"synthesis/{team}.csv": wide({"Blur": [x]}) for team, x in {"b": 2, "c": 1}.items()})
    assert rank("gli", "synthesis", "--consensus", "tasks", "--metric", "Blur:lower").exit_code == 0
    assert ranking() == {"b": (1.5 + 2) / 2, "c": (3 + 1) / 2, "a": (1.5 + 3) / 2}


def test_sub_challenges_whose_files_share_a_name_take_their_folders():
    table = "team,case,Dice\na,x,{}\nb,x,0.5"
    write({"gli/all.csv": table.format(1).encode(), "ped/all.csv": table.format(0).encode()})
    assert rank("gli/all.csv", "ped/all.csv", "--consensus", "tasks").exit_code == 0
    columns = rows(Path("out/columns.csv").read_bytes())
    assert {row["task"]: row["team"] for row in columns if row["rank"] == "1"} == {
        "gli": "a",
        "ped": "b",
    }


def test_predictions_of_a_csv_task_are_scored_and_ranked():
    files = {"truth": (0, 1, 0, 1), "good": (0.1, 0.9, 0.2, 0.8), "poor": (0.9, 0.1, 0.2, 0.8)}
    for name, values in files.items():
        lines = [f"{subject:05},{value}" for subject, value in enumerate(values)]
        Path(f"{name}.csv").write_text("\n".join(["BraTS21ID,MGMT_value", *lines]))
    assert rank("good.csv", "poor.csv", "--scheme=2021-mgmt", "--ref=truth.csv").exit_code == 0
    assert ranking() == {"good": 1, "poor": 2}
    assert rows(Path("out/permutation.csv").read_bytes())[0]["test"] == "bootstrap"


def test_a_second_ranking_leaves_nothing_of_the_first_and_never_overwrites_a_table():
    write({"a.csv": wide({"Dice": [1]}), "out/columns.csv": wide({"Dice": [0]})})
    assert rank("out/columns.csv").exit_code == 2
    write(dict.fromkeys(["out/permutation.csv", "out/blob.svg", "out/notes.txt"], b"earlier"))
    assert rank("a.csv").exit_code == 0
    assert [path.name for path in Path("out").iterdir() if path.read_bytes() == b"earlier"] == [
        "notes.txt"
    ]


def test_an_export_reproduces_a_ranking_for_any_name_and_an_own_scheme():
    regions = {"no": {"labels": [1]}, "rim": {"labels": [2]}}
    definition = load_scheme("2026-goat").definition | {"name": "ours", "regions": regions}
    scheme = build_scheme(definition)
    columns = ["global_hd95_rim", "all_instance_f1_no"]
    tables = {
        team: wide({each.name: [index / 9, None, 1 - index / 7] for each in scheme.columns})
        for index, team in enumerate(["../up", " =a ", "'=a", "A", "a", "脳\n", "mean"])
    }
    arguments = tables, scheme, columns, RankingOptions(**QUICK, ties="average", seed=5), "-Final"
    export = export_inputs(*arguments)
    write(export.files)
    assert rank(*export.arguments).exit_code == 0
    expected = rank_results(*arguments).files
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == expected


@pytest.mark.parametrize("name", ["2026-pathology", "2020-survival", "2021-mgmt"])
def test_an_export_reproduces_the_ranking_of_a_csv_task(name):
    scheme, folder = load_scheme(name), DATA / name[5:]
    tables = {
        team: score(
            scheme, folder / "reference.csv", folder / f"pred_{team}.csv"
        ).result.ranking_csv
        for team in ("constant", "perfect", "typical")
    }
    arguments = tables, scheme, scheme.ranked, RankingOptions(**QUICK), "Final"
    export = export_inputs(*arguments)
    write(export.files)
    assert rank(*export.arguments).exit_code == 0
    assert ranking("rank") == {"perfect": 1, "typical": 2, "constant": 3}
    expected = rank_results(*arguments).files
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == expected


@pytest.mark.parametrize("name", bundled_names())
def test_an_export_holds_the_very_scheme(name):
    scheme = load_scheme(name)
    write(export_inputs({}, scheme, scheme.ranked, RankingOptions(), "").files)
    assert load_scheme("scheme.yaml").fingerprint == scheme.fingerprint
