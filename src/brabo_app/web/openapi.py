"""The OpenAPI document."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from brabo_app.log.entries import LogEntry
from brabo_app.log.feed import AgentText
from brabo_app.tools.schema import JsonSchema
from brabo_app.web import events, problems
from brabo_app.web.gate import Membership
from brabo_app.web.operations import Operation
from brabo_app.web.schemas import ResponseSchemas
from brabo_core.policy.access import Access
from brabo_core.turn.messages import Attachment

_PROJECT = {"name": "project", "in": "path", "required": True, "schema": {"type": "string"}}
_PROBLEM = {"$ref": "#/components/responses/Problem"}
_CURSOR = {"type": "string", "pattern": "^([0-9]{1,19}|now)$"}
_EVENTS = (
    "Each entry of the log is a `message` whose id is its position and whose data is a `LogEntry`. "
    "Between them, `text` events carry an `AgentText` and no id."
)


def document(operations: Sequence[Operation]) -> dict[str, Any]:
    """Without `servers`, which depends on where the application is mounted."""
    schemas = ResponseSchemas()
    listing = _json(schemas.schema(list[Membership]))
    paths: dict[str, dict[str, Any]] = {
        "/projects": {"get": _described("projects", "The caller's projects.", Access.VIEWER, [], {"200": listing})},
        "/projects/{project}/events": {"get": _events(schemas)},
    }
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.row.verb.lower()] = _operation(operation, schemas)
    problem = _json(schemas.schema(problems.Problem), "A refusal or a failure.", problems.MEDIA_TYPE)
    bearer = {"type": "http", "scheme": "bearer", "description": "As in `brabo serve`. A host may use another way."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Brabo", "version": version("brabo")},
        "paths": paths,
        "security": [{"bearer": []}],
        "components": {
            "schemas": schemas.components,
            "responses": {"Problem": problem},
            "securitySchemes": {"bearer": bearer},
        },
    }


def _operation(operation: Operation, schemas: ResponseSchemas) -> dict[str, Any]:
    row, schema = operation.row, operation.schema
    parameters = [_PROJECT, *_parameters(operation.path_schema, "path")]
    if row.verb == "GET":
        parameters += _parameters(schema, "query")
    text = inspect.getdoc(row.method) or f"{operation.name.replace('_', ' ').capitalize()}."
    described = _described(operation.name, text, row.role, parameters, _success(operation, schemas))
    if row.verb != "GET" and schema["properties"]:
        described["requestBody"] = {"required": bool(schema["required"]), "content": _json(schema)["content"]}
    return described


def _success(operation: Operation, schemas: ResponseSchemas) -> dict[str, Any]:
    if operation.returns is type(None):
        return {"204": {"description": "Done."}}
    if operation.returns is Attachment:
        return {"200": {"description": "The file.", "content": {"*/*": {}}}}
    return {str(operation.status): _json(schemas.schema(operation.returns))}


def _events(schemas: ResponseSchemas) -> dict[str, Any]:
    parameters = [
        _PROJECT,
        {"name": "after", "in": "query", "schema": _CURSOR | {"default": "0"}},
        {"name": "Last-Event-ID", "in": "header", "schema": _CURSOR},
    ]
    content = {"schema": {"type": "string"}, "x-data": schemas.schema(LogEntry | AgentText)}
    stream = {"description": _EVENTS, "content": {events.MEDIA_TYPE: content}}
    return _described("events", "Follow the log.", Access.VIEWER, parameters, {"200": stream})


def _described(
    name: str, text: str, role: Access, parameters: Sequence[object], success: dict[str, Any]
) -> dict[str, Any]:
    return {
        "operationId": name,
        "summary": text.partition("\n")[0],
        "description": f"{text}\n\nRole: {role} or above.",
        "x-role": role,
        "parameters": parameters,
        "responses": {**success, "4XX": _PROBLEM, "5XX": _PROBLEM},
    }


def _parameters(schema: JsonSchema, place: str) -> list[dict[str, Any]]:
    return [
        {"name": name, "in": place, "required": name in schema["required"], "schema": _never_null(each)}
        for name, each in schema["properties"].items()
    ]


def _never_null(schema: JsonSchema) -> JsonSchema:
    """In an address, None is said by leaving the parameter out."""
    options = [option for option in schema.get("anyOf", [schema]) if option != {"type": "null"}]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _json(schema: JsonSchema, description: str = "Done.", media_type: str = "application/json") -> dict[str, Any]:
    return {"description": description, "content": {media_type: {"schema": schema}}}
