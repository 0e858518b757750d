"""A command that only talks to a service loads none of the libraries that are slow to import."""

import subprocess
import sys

from tests.support.service import zipped

# The commands share one process, which names the first one that has loaded too much.
CHECKED = """
import sys
from bratscore.cli.main import main
slow = {"numpy", "pydantic_core", "rich.console", "scoring_core.inputs", "tenacity", "yaml"}
for command in sys.argv[1:]:
    sys.argv = ["bratscore", *command.split("|")]
    try:
        main()
    except SystemExit as ended:
        assert ended.code == int("unknown" in command), command
    assert not slow & sys.modules.keys(), (command, slow & sys.modules.keys())
"""


def test_client_commands_load_neither_pydantic_nor_the_console(embedded, run, cases, tmp_path):
    own = embedded.challenge(cases.references)
    user = run.become(embedded.team("Quick"))
    (ready := tmp_path / "ready.zip").write_bytes(zipped(cases.folder / "good"))
    named = ("status", "results", "leaderboard", "quota", "progress", "pages", "datasets")
    commands = [
        *(f"login|{embedded.url}", "whoami", "whoami|--json", "challenges", f"enrol|{own}"),
        f"submit|{ready}|--challenge|{own}|--no-check|--wait",
        *(f"{word}|--challenge|{own}" for word in (*named, "announcements")),
        *("status|--json", "status|unknown"),
    ]
    organizing = [
        *("admin|submissions", "admin|audit"),
        *(f"admin|{word}|{own}" for word in ("versions", "enrolments", "leaderboard")),
        f"admin|approve|{own}|Quick",
    ]

    for caller, words in ((user, commands), (embedded.organizer, organizing)):
        run.become(caller)
        program = [sys.executable, "-c", CHECKED, *words]
        done = subprocess.run(program, input=caller.token, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
