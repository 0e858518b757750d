"""The client reads the service's answers with the service's own models."""

import copy
import dataclasses
import math
from datetime import datetime
from typing import Annotated, get_args, get_origin, get_type_hints

import httpx
import pytest
from pydantic import BaseModel, TypeAdapter

from bratscore.client import Client, types
from bratscore.client.answers import Answer
from bratscore.client.connection import Connection
from bratscore.client.quick import QuickClient
from bratscore.contract.base import View
from bratscore.contract.container_rules import Size
from tests.support.service import zipped


def test_fields_of_a_newer_service_are_ignored_at_every_depth(embedded, mets):
    challenge = embedded.organizer.ok("GET", f"/challenges/{mets}")
    newer = copy.deepcopy(challenge)
    for part in (newer, newer["phases"][0], newer["phases"][0]["quota"]):
        part["added_later"] = 1
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=[newer]))

    (read,) = Client(Connection(embedded.url, transport=transport)).challenges()

    assert isinstance(read, types.Challenge)
    assert isinstance(read.phases[0], types.Phase)
    assert read.model_dump(mode="json") == challenge


def test_infinity_is_a_float_in_python_and_text_in_json():
    cells = TypeAdapter(list[types.Cell])
    parsed = cells.validate_python(["inf", "-inf", None, 0.5])

    assert parsed == [math.inf, -math.inf, None, 0.5]
    assert cells.dump_json([*parsed, math.nan]) == b'["inf","-inf",null,0.5,null]'


MOMENT = "2027-07-31T23:59:00Z"


def example(hint):
    """JSON for a type, with every field filled and with every score infinite."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint == types.Cell:
        return "inf"
    if hint == Size:
        return 2**20
    if origin is Annotated:
        return example(arguments[0])
    if origin in (list, tuple):
        return [example(arguments[0])]
    if origin is dict:
        return {"key": example(arguments[1])}
    if arguments:  # a union or a literal
        return arguments[0] if isinstance(arguments[0], str) else example(arguments[0])
    if issubclass(hint, BaseModel):
        hints = get_type_hints(hint, include_extras=True)
        return {name: example(hints[name]) for name in hint.model_fields}
    if dataclasses.is_dataclass(hint):
        return {name: example(each) for name, each in get_type_hints(hint).items()}
    plain = {str: "inf", int: 1, float: 0.5, bool: True, datetime: MOMENT}
    return plain[hint] if hint in plain else next(iter(hint)).value


def assert_reads_alike(quick, model):
    if isinstance(model, BaseModel) or dataclasses.is_dataclass(model):
        for name, value in vars(model).items():
            assert_reads_alike(getattr(quick, name), value)
    elif isinstance(model, list | tuple):
        for pair in zip(quick, model, strict=True):
            assert_reads_alike(*pair)
    else:
        assert quick == model


ANSWERS = [
    kind
    for kind in map(vars(types).get, types.__all__)
    if isinstance(kind, type) and issubclass(kind, View)
]


@pytest.mark.parametrize("kind", ANSWERS)
def test_an_answer_read_in_place_has_the_values_of_its_model(kind):
    document = example(kind)

    assert_reads_alike(Answer(document, pytest.fail), kind.model_validate(document))


def test_a_field_that_an_older_service_lacks_has_its_default(embedded, team):
    older = team.ok("GET", "/me")
    del older["memberships"]
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=older))

    with QuickClient(Connection(embedded.url, transport=transport)) as client:
        assert client.me().memberships == []


@pytest.mark.parametrize("command", ["whoami", "challenges", "status", "results", "leaderboard"])
@pytest.mark.parametrize("answer", [None, 5, {}, [5], [{"phases": 5}], {"memberships": 5}])
def test_an_unexpected_answer_is_named_as_such(run, team, monkeypatch, command, answer):
    monkeypatch.setattr(Connection, "json", lambda *_, **__: answer)

    done = run(command)

    assert done.status == 1
    assert "does not fit this version" in done.err


@pytest.mark.parametrize("change", [{"status": "paused"}, {"summary": {"mean": {"dice": "high"}}}])
def test_an_unexpected_value_is_named_as_such(run, team, mets, cases, monkeypatch, change):
    view = team.submit(mets, zipped(cases.folder / "good"))
    real = Connection.json
    monkeypatch.setattr(
        Connection,
        "json",
        lambda self, method, path: (
            view | change if view["id"] in path else real(self, method, path)
        ),
    )

    done = run("status", view["id"])

    assert done.status == 1
    assert f"does not fit this version of bratscore ({next(iter(change))}" in done.err
