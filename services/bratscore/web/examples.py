"""Example values for the API's reference, filled into its OpenAPI schemas by field name."""

from typing import Any

Schema = dict[str, Any]

_ID, _HASH = "5f0c2a7e9b1d4c36a8e4d2b7c9f13a60", "9f86d081" * 8
_TIME = "2027-07-31T09:30:00Z"
_COLUMN, _CASE = "lesionwise_dsc_mean_wt", "BraTS-MET-00132-000"
_MEANS = {_COLUMN: 0.734}
_FILE = {"name": f"{_CASE}-seg.nii.gz", "sha256": _HASH, "size_bytes": 48_213}
_PHASE = {"slug": "validation", "references": "./references"}

_BY_NAME: dict[str, Any] = {
    "action": "ranking.published",
    "actor": "organizer@example.org",
    "cases_done": 179,
    "cases_missing": 0,
    "cases_scored": 179,
    "cases_total": 179,
    "challenge": "mets",
    "definition": {
        "slug": "mets",
        "title": "Metastases",
        "scheme": "2026-mets",
        "phases": [_PHASE],
    },
    "exclude": [_CASE],
    "expires_at": _TIME,
    "filename": "predictions.zip",
    "finished_at": _TIME,
    "invited_by": "organizer@example.org",
    "link": "https://scores.example.org/invitations/bs_SECRET",
    "message": "Scored.",
    "phase": "validation",
    "ranked": [_COLUMN],
    "reason": "The reference was drawn on the wrong scan.",
    "reference": f"registry.example.org/team/entry@sha256:{_HASH}",
    "scheme": "2026-mets",
    "scheme_name": "2026-mets",
    "secret": "bs_SECRET",
    "size_bytes": 8_630_127,
    "submitted_by": "team@example.org",
    "team": "Team A",
    "token": "bs_SECRET",
    "user": "team@example.org",
    "values": _MEANS,
}
_BY_SCHEMA: dict[str, dict[str, Any]] = {
    "Application": {"folders": {"validation": {"references": [_FILE]}}},
    "Board": {"rescoring": False},
    "ChallengeView": {"slug": "mets", "title": "Metastases", "enrolment": "all"},
    "ColumnView": {
        "name": _COLUMN,
        "label": "Lesion-wise Dice",
        "region": "wt",
        "better": "higher",
    },
    "NewTeam": {"name": "Team A"},
    "NewToken": {"name": "cluster"},
    "PhaseView": {"slug": "validation", "title": "Validation", "state": "open", "cases": 179},
    "ProblemDocument": {
        "title": "Too Many Requests",
        "status": 429,
        "detail": "Your team has used its quota of 3 in 24 hours.",
        "code": "quota-day",
        "retry_at": _TIME,
    },
    "StoredFile": _FILE,
    "SubmissionBrief": {"status": "scored"},
    "SubmissionView": {
        "status": "scored",
        "summary": {"mean": _MEANS},
        "findings": [],
        "variants": [],
    },
    "TeamView": {"name": "Team A"},
}
JUST_ACCEPTED = {
    "status": "queued",
    "message": "Waiting for a worker.",
    "progress": {"cases_done": 0, "cases_total": 179},
    "queue_position": 1,
    "workers_alive": 4,
    **dict.fromkeys(("finished_at", "summary", "cases_scored", "cases_missing")),
}
_BY_TYPE: dict[str, Any] = {"integer": 1, "number": 1.5, "boolean": False, "null": None}


def _fits(value: object, schema: Schema) -> bool:
    """A field's name can mean a text in one schema and an object in another."""
    kinds = {dict: "object", list: "array", str: "string", int: "integer"}
    if "anyOf" in schema:
        return any(_fits(value, each) for each in schema["anyOf"])
    if isinstance(value, list) and value and "items" in schema:
        return _fits(value[0], schema["items"])
    return bool(schema.get("type", "object") == kinds[type(value)])


def example(schema: Schema, schemas: dict[str, Schema], name: str = "") -> Any:
    if name in _BY_NAME and _fits(_BY_NAME[name], schema):
        return _BY_NAME[name]
    if "$ref" in schema:
        return example(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    for key in ("examples", "enum"):
        if key in schema:
            return schema[key][0]
    if "anyOf" in schema:
        nullable = name and {"type": "null"} in schema["anyOf"]
        return None if nullable else example(schema["anyOf"][0], schemas, name)
    if schema.get("type") == "object":
        return _object(schema, schemas)
    if schema.get("type") == "array":
        return [example(schema.get("items", {}), schemas)]
    if schema.get("type") == "string":
        return _text(schema, name)
    return _BY_TYPE.get(schema.get("type", "null"))


def _object(schema: Schema, schemas: dict[str, Schema]) -> dict[str, Any]:
    own, fields = _BY_SCHEMA.get(schema.get("title", ""), {}), {}
    for name, field in schema.get("properties", {}).items():
        if name in own:
            fields[name] = own[name]
        elif name in _BY_NAME or name in schema.get("required", ()):
            fields[name] = example(field, schemas, name)
        elif "default" in field:
            fields[name] = field["default"]
    return fields


def _text(schema: Schema, name: str) -> str:
    if schema.get("format") == "date-time":
        return _TIME
    if name.endswith("sha256") or "{64}" in schema.get("pattern", ""):
        return _HASH
    if name.endswith("email"):
        return "team@example.org"
    return _ID if name in ("id", "submission") or name.endswith("_id") else "…"
