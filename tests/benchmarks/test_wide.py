"""The wide benchmark leaves nothing out. Its routes are the walks', which check their own lists."""

from typer.main import get_command

import scoring_core
from benchmarks.wide import image, library, local_commands, requests, routes, service_commands
from bratscore.cli.application import build_app


def commands_below(*words):
    command = get_command(build_app(words))
    for word in words:
        command = command.commands[word]
    if not hasattr(command, "commands"):
        return {" ".join(words)}
    return {each for word in command.commands for each in commands_below(*words, word)}


def listed(*sections):
    """Without the baselines from outside, which have none of their own."""
    timed = [name for each in sections for name, baseline in each.baselines.items() if baseline]
    return {name.partition(" --")[0] for name in timed}.union(*(each.untimed for each in sections))


def test_every_command_is_timed_or_says_why_not():
    sections = local_commands.SECTION, image.SECTION, service_commands.SECTION
    assert listed(*sections) == commands_below()


def test_every_public_name_is_timed_or_says_why_not():
    assert listed(library.SECTION) == set(scoring_core.__all__)


def test_every_stand_in_is_for_a_route():
    assert set(requests.REST_CALLS) <= set(routes.REST.baselines)
    assert set(requests.PAGE_CALLS) <= set(routes.PAGES.baselines)
