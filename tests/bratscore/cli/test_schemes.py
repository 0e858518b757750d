import subprocess
import sys

from scoring_core.schemes import bundled_names


def schemes(*arguments):
    command = [sys.executable, "-m", "bratscore", "schemes", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_lists_every_scheme_newest_first():
    names = [line.split()[0] for line in schemes().stdout.splitlines()[1:]]
    assert sorted(names) == bundled_names()
    assert names.index("2026-mets") < names.index("2013-gli")


def test_explains_a_scheme_from_its_constants(tmp_path):
    (tmp_path / "own.yaml").write_text("extends: 2026-mets\nlesions: {min_volume_mm3: 12.5}")
    text = schemes(tmp_path / "own.yaml").stdout
    assert "at least 12.5 mm³ is large" in text
    assert "HD95 of 373 mm" in text


def test_unknown_scheme_is_refused_with_the_choices():
    done = schemes("2026-met")
    assert (done.returncode, done.stdout) == (1, "")
    assert "2026-mets" in done.stderr
