"""The client's types are written apart from the service's, and must say the same."""

import math

import pytest
from pydantic import TypeAdapter

from bratscore.cli.admin.submissions import Status
from bratscore.client import types
from scoring_core.records import Manifest

PHASE = "/challenges/{challenge}/phases/{phase}"
ANSWERS = {
    "get /me": types.User,
    "get /challenges": list[types.Challenge],
    "post /challenges/{challenge}/enrolment": types.Enrolment,
    f"get {PHASE}/quota": types.Quota,
    f"get {PHASE}/inputs": list[types.StoredFile],
    f"get {PHASE}/references": list[types.StoredFile],
    f"get {PHASE}/manifest": Manifest,
    f"get {PHASE}/leaderboard": types.Board,
    f"get {PHASE}/submissions": list[types.SubmissionBrief],
    f"post {PHASE}/submissions": types.Submission,
    f"post {PHASE}/images": types.Submission,
    "get /submissions": list[types.SubmissionBrief],
    "get /submissions/{submission_id}": types.Submission,
    "post /submissions/{submission_id}/cancel": types.Submission,
    "post /submissions/{submission_id}/final": types.Submission,
}


def shape(schema, document):
    """Names, types and choices, without descriptions and bounds."""
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        return shape(target, document)
    if "anyOf" in schema:
        return sorted((shape(each, document) for each in schema["anyOf"]), key=str)
    found = {key: schema[key] for key in ("type", "format") if key in schema}
    if "enum" in schema:
        found["enum"] = sorted(schema["enum"])
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            found[key] = shape(schema[key], document)
    for name, field in sorted(schema.get("properties", {}).items()):
        found[f".{name}"] = shape(field, document)
    return found


@pytest.fixture(scope="module")
def openapi(embedded):
    return embedded.anonymous.ok("GET", f"{embedded.url}/openapi.json")


@pytest.mark.parametrize("operation", ANSWERS)
def test_the_type_is_the_services(openapi, operation):
    method, path = operation.split()
    responses = openapi["paths"][f"/api/v1{path}"][method]["responses"]
    (success,) = [each for status, each in responses.items() if status.startswith("2")]
    ours = TypeAdapter(ANSWERS[operation]).json_schema(mode="serialization")

    assert shape(ours, ours) == shape(success["content"]["application/json"]["schema"], openapi)


def test_the_status_filter_offers_every_status():
    assert [each.value for each in Status] == list(types.Status.__args__)


def test_infinity_is_a_float_in_python_and_text_in_json():
    cells = TypeAdapter(list[types.Cell])
    parsed = cells.validate_python(["inf", "-inf", None, 0.5])

    assert parsed == [math.inf, -math.inf, None, 0.5]
    assert cells.dump_json(parsed) == b'["inf","-inf",null,0.5]'
