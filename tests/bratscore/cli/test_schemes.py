import os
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


def test_unknown_scheme_is_a_wrong_call_that_lists_the_choices():
    done = schemes("2026-met")
    assert (done.returncode, done.stdout) == (2, "")
    assert "2026-mets" in done.stderr


def test_what_the_locale_cannot_write_is_escaped(tmp_path):
    (tmp_path / "own.yaml").write_text("extends: 2026-mets\ntitle: Métastases", encoding="utf-8")
    command = [sys.executable, "-m", "bratscore", "schemes", tmp_path / "own.yaml"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    text = subprocess.check_output(command, env=os.environ | locale, encoding="ascii")
    assert r"M\xe9tastases" in text
    assert r"27 mm\xb3" in text
