"""A call loads only its own command, and the lists of commands stay whole."""

import importlib
import pkgutil
import subprocess
import sys

import pytest
import typer

from bratscore.cli import admin, commands
from bratscore.cli.arguments import skip_needless_conversions
from tests.support.offline import bratscore

LOADED = """
import sys
from bratscore.cli.main import main
try:
    main()
except SystemExit as ended:
    assert not ended.code
print(*(name for name, module in sys.modules.items() if module))
"""


def loaded_by(*words):
    done = subprocess.run([sys.executable, "-c", LOADED, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_no_heavy_library():
    assert not loaded_by("--help") & {"httpx", "numpy", "pydantic", "yaml"}


@pytest.mark.parametrize(
    ("words", "modules"),
    [
        (["whoami"], {"commands.login"}),
        (["admin", "backup"], {"commands.admin", "admin.backup"}),
    ],
)
def test_a_command_loads_only_its_own_module(words, modules):
    names = {name.removeprefix("bratscore.cli.") for name in loaded_by(*words, "--help")}
    assert {name for name in names if name.startswith(("commands.", "admin."))} == modules


@pytest.mark.parametrize(("group", "name"), [([], "score"), ([], "team"), (["admin"], "backup")])
def test_every_kind_of_command_is_listed_and_suggested(capsys, group, name):
    assert f" {name} " in bratscore(capsys, *group, "--help").out
    mistyped = bratscore(capsys, *group, f"{name}x")
    assert mistyped.status == 2
    assert f"'{name}'" in mistyped.err


def outcomes(command):
    """What each argument makes of its default, of no value and of some texts."""
    for parameter in command.params:
        texts = ["", " a b ", "7", "no/such/file", "x" * 3000]
        typed = [(text,) for text in texts] if parameter.multiple or parameter.nargs < 0 else texts
        for value in [parameter.default, None, *([] if parameter.callback else typed)]:
            try:
                yield parameter.name, parameter.process_value(typer.Context(command), value)
            except typer.BadParameter as error:
                yield parameter.name, type(error)
    for below in getattr(command, "commands", {}).values():
        yield from outcomes(below)


@pytest.mark.parametrize("package", [commands, admin])
def test_skipping_conversions_changes_no_argument(package):
    app = typer.Typer(add_completion=False)
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if own := getattr(importlib.import_module(found.name), "app", None):
            app.add_typer(own, name=found.name)
    command = typer.main.get_command(app)
    by_typer = list(outcomes(command))

    skip_needless_conversions(command)

    assert list(outcomes(command)) == by_typer != []
