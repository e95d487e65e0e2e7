"""Holds the fake GitHub, and what Brabo asks of it, to GitHub's own OpenAPI description.

It runs after each test if BRABO_TEST_GITHUB_OPENAPI names that file (api.github.com.json).
"""

import functools
import json
import os
import re
from pathlib import Path

TYPES = {"string": str, "integer": int, "boolean": bool, "object": dict, "array": list}
# Any route may give these; the description leaves them to the guides.
COMMON_STATUSES = (401, 404)


def check_exchanges(exchanges):
    if file := os.environ.get("BRABO_TEST_GITHUB_OPENAPI"):
        for exchange in exchanges:
            if exchange.path.startswith("/api/v3/") and not exchange.faulted:
                _check(_load(file), exchange)


@functools.cache
def _load(file):
    return json.loads(Path(file).read_bytes())


def _check(description, exchange):
    path = re.sub(r"^/api/v3/repos/[^/]+/[^/]+", "/repos/{owner}/{repo}", exchange.path)
    path = re.sub(r"/(pull|issue)s/\d+", r"/\1s/{\1_number}", path)
    operation = description["paths"][path][exchange.method.lower()]
    parameters = {each["name"]: each["schema"] for each in (_follow(description, p) for p in operation["parameters"])}
    for name, value in exchange.query.items():
        _conform(description, parameters[name], int(value) if value.isdigit() else value)
    if exchange.json is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        assert set(schema.get("required", ())) <= set(exchange.json)
        _conform(description, schema, exchange.json)
    if exchange.status not in COMMON_STATUSES:
        response = _follow(description, operation["responses"][str(exchange.status)])
        _conform(description, response["content"]["application/json"]["schema"], exchange.reply)


def _conform(description, schema, value):
    """The fake leaves fields out, but each that it has must be described, and of that type."""
    schema = _follow(description, schema)
    if value is None:
        assert schema.get("nullable"), schema
        return
    assert isinstance(value, TYPES[schema["type"]]) and value in schema.get("enum", [value]), (value, schema)
    if isinstance(value, dict):
        for name, field in value.items():
            _conform(description, schema["properties"][name], field)
    elif isinstance(value, list):
        for item in value:
            _conform(description, schema["items"], item)


def _follow(description, node):
    return functools.reduce(dict.get, node["$ref"].split("/")[1:], description) if "$ref" in node else node
