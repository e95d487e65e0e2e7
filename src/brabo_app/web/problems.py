"""Errors as problem details (RFC 9457), each with its stable code."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from brabo_app.web.wire import to_bytes
from brabo_core.errors import BraboError, Origin, Refusal
from brabo_core.values import frozen

MEDIA_TYPE = "application/problem+json"

_CODES = {
    400: ("invalid_json", "unexpected_host"),
    401: ("unauthenticated",),
    403: ("forbidden", "foreign_origin", "not_the_sessions_author", "not_the_sender"),
    404: ("no_project", "no_pull_request"),
    # How the host is set up, whatever their names suggest: another request would not help.
    409: (
        *("unknown_provider", "unknown_broker", "unknown_price", "unknown_role", "unknown_trunk"),
        *("invalid_model", "invalid_key", "invalid_base_url", "invalid_permissions", "invalid_setting"),
    ),
    413: ("body_too_large", "attachment_too_large"),
    415: ("unsupported_media_type",),
    422: ("empty_message", "reason_needed", "too_many_attachments", "unknown_event_type"),
    503: ("not_serving",),
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes}
_PREFIXES = {"unknown": 404, "invalid": 422}


@frozen
class Problem:
    title: str
    status: int
    detail: str
    code: str
    origin: Origin
    type: str = "about:blank"


def status_of(error: BraboError) -> int:
    """A refusal that names no missing thing and no bad input is a conflict with the project's state."""
    if error.code in _STATUSES:
        return _STATUSES[error.code]
    if isinstance(error, Refusal):
        return _PREFIXES.get(error.code.partition("_")[0], 409)
    return 503 if error.origin is Origin.INFRA else 502


def problem_of(error: Exception) -> Problem:
    if isinstance(error, BraboError):
        return _problem(status_of(error), error.message, error.code, error.origin)
    if isinstance(error, HTTPException):
        return _problem(error.status_code, error.detail, HTTPStatus(error.status_code).name.lower(), Origin.POLICY)
    if isinstance(error, ClientDisconnect):
        return _problem(400, "The request ended before its body did.", "incomplete_body", Origin.POLICY)
    return _problem(500, "Something went wrong in Brabo; the server's log has the details.", "internal", Origin.CODE)


def respond_to(error: Exception) -> Response:
    problem = problem_of(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if problem.status == 401:
        headers["www-authenticate"] = "Bearer"
    return Response(to_bytes(problem), problem.status, headers, MEDIA_TYPE)


async def handle(_: Request, error: Exception) -> Response:
    return respond_to(error)


def _problem(status: int, detail: str, code: str, origin: Origin) -> Problem:
    return Problem(HTTPStatus(status).phrase, status, detail, code, origin)
