"""The API's reference page."""

import html
import json
import os
import re
import subprocess

import httpx
import jsonschema
import pytest

from tests.support.needs import program


@pytest.fixture(scope="module")
def examples(site):
    """By operation: the command and, if the reply is JSON, the reply."""
    blocks = re.split(r'<details id="(\w+)">', httpx.get(f"{site.url}/docs").text)[1:]
    return {
        name: [html.unescape(each) for each in re.findall(r"<pre><code>(.*?)</code>", block, re.S)]
        for name, block in zip(blocks[::2], blocks[1::2], strict=True)
    }


def test_every_operation_has_examples_that_fit_its_schemas(site, examples):
    document = httpx.get(f"{site.url}/openapi.json").json()
    operations = [spec for methods in document["paths"].values() for spec in methods.values()]
    assert sorted(examples) == sorted(spec["operationId"] for spec in operations)
    for spec in operations:
        command, *reply = examples[spec["operationId"]]
        sent = re.findall(r"-d '(.*)'$", command)
        for texts, part in (
            (sent, spec.get("requestBody")),
            (reply, min(spec["responses"].items())[1]),
        ):
            schema = (part or {}).get("content", {}).get("application/json", {}).get("schema")
            if schema:
                (text,) = texts
                jsonschema.validate(
                    json.loads(text), schema | {"components": document["components"]}
                )


def test_the_examples_of_the_first_steps_run_as_printed(site, examples, cases, tmp_path):
    program("curl")
    site.challenge(cases.references, slug="mets")
    team = site.team()
    (tmp_path / "predictions.zip").write_bytes(cases.good)

    def run(name, **variables):
        variables = os.environ | {"TOKEN": team.token, **variables}
        done = subprocess.run(
            examples[name][0], shell=True, cwd=tmp_path, env=variables, capture_output=True
        )
        return done.stdout.decode()

    submission = json.loads(run("submit"))["id"]
    team.wait(submission)
    assert json.loads(run("get_submission", SUBMISSION_ID=submission))["status"] == "scored"
    assert "BraTS-SYN-00001-000" in run("get_cases", SUBMISSION_ID=submission)
    assert json.loads(run("get_leaderboard"))["rows"][0]["team"] == team.team
    assert json.loads(run("create_token"))["name"] == "cluster"
