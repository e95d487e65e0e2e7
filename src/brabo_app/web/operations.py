"""A row of the table, with what its method's signature says of it."""

import inspect
from typing import Any

import orjson
from starlette.requests import Request

from brabo_app.log.codec import structure
from brabo_app.tools.hints import Member
from brabo_app.tools.values import Builder, build, builder_of
from brabo_app.web.gate import Caller
from brabo_app.web.guard import allow_attachments
from brabo_app.web.runs import Runs
from brabo_app.web.schemas import RequestSchemas, hints_of
from brabo_app.web.table import Row
from brabo_core.errors import Refusal
from brabo_core.turn.arguments import coerce_arguments

_NEVER_FROM_A_CLIENT = ("self", "project", "by")


class Operation:
    def __init__(self, row: Row) -> None:
        self.row = row
        self.name = row.method.__name__
        self.path = f"/projects/{{project}}{row.path}"
        self.status = 202 if row.method is Runs.start_run else 200
        self._hints = hints_of(row.method)
        self.returns = self._hints["return"]
        members = [
            Member(name, self._hints[name], parameter.default)
            for name, parameter in inspect.signature(row.method).parameters.items()
            if name not in _NEVER_FROM_A_CLIENT
        ]
        self._builders = {member.name: _builder(member) for member in members}
        in_path = [member for member in members if f"{{{member.name}}}" in row.path]
        self.path_schema = RequestSchemas().members(in_path, {})
        self.schema = RequestSchemas().members([member for member in members if member not in in_path], {})
        """Of the query for a GET, else of the body."""

    async def call(self, request: Request, caller: Caller, runs: Runs) -> Any:
        if "attachments" in self._hints:
            allow_attachments(request)
        in_path = {name: request.path_params[name] for name in self.path_schema["properties"]}
        others = self._query(request) if self.row.verb == "GET" else await _body(request)
        given = coerce_arguments(in_path, self.path_schema) | coerce_arguments(others, self.schema)
        arguments = {name: build(value, self._builders[name], name) for name, value in given.items()}
        if "by" in self._hints:
            arguments["by"] = caller.person
        if "project" in self._hints:
            result = getattr(runs, self.name)(caller.project, **arguments)
        else:
            result = getattr(caller.project, self.name)(**arguments)
        return await result if inspect.isawaitable(result) else result

    def _query(self, request: Request) -> dict[str, Any]:
        """Parameters that are not the method's are left to the host, which may authenticate by one."""
        query = request.query_params
        return {
            name: query.getlist(name) if "array" in _types(schema) else query[name]
            for name, schema in self.schema["properties"].items()
            if name in query
        }


def _builder(member: Member) -> Builder:
    """Attachments hold bytes, which travel as they do in the log."""
    return (lambda plain: structure(plain, member.hint)) if member.name == "attachments" else builder_of(member.hint)


def _types(schema: dict[str, Any]) -> list[str | None]:
    return [option.get("type") for option in schema.get("anyOf", [schema])]


async def _body(request: Request) -> dict[str, Any]:
    if not (content := await request.body()):
        return {}
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal("unsupported_media_type", "Send the body as application/json.")
    try:
        body = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise Refusal("invalid_json", f"The body is not JSON: {error.msg}, at character {error.pos}.") from None
    if not isinstance(body, dict):
        raise Refusal("invalid_json", "The body must be a JSON object.")
    return body
