"""From what a server says when it fails to a `ProviderError`, the same for every dialect."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from brabo_adapters import fastjson
from brabo_core.errors import Code
from brabo_core.ports.llm import ProviderError

_NO_CREDIT_CODE = r"insufficient_quota|billing_hard_limit|billing_error"
_NO_CREDIT_TEXT = (
    r"credit balance|insufficient[ _](balance|credit|funds)|(key|budget|spend\w*) limit|guardrail_budget"
    r"|specified \w* ?api usage limits"
)
_TOO_LONG = (
    r"context_length_exceeded|exceed_context_size|maximum context length|request too large"
    r"|(prompt|input) (is )?too long|exceeds? [^.]{0,40}(context|maximum number of tokens|model length)"
    r"|context (size|length|window)[^.]{0,20} exceed|longer than [^.]{0,30}(context|model) length"
)
_UNKNOWN_MODEL = (
    r"model_not_(found|available)|not a valid model|(unknown|invalid|no such) model|model not (found|exist)"
    r"|model\W+\S+ (was |is )?(not found|does not exist|has been decommissioned)"
)
_RULES: tuple[tuple[tuple[int, ...], str, Code], ...] = (
    # The first that matches wins. Words only tell apart the meanings that one status is known to have.
    ((402,), "", Code.INSUFFICIENT_CREDIT),
    ((400, 403, 429), _NO_CREDIT_CODE, Code.INSUFFICIENT_CREDIT),
    ((400, 403), _NO_CREDIT_TEXT, Code.INSUFFICIENT_CREDIT),
    ((400, 403, 422), _UNKNOWN_MODEL, Code.MODEL_NOT_FOUND),
    ((403,), r"moderation|flagged", Code.UPSTREAM),
    ((401, 403), "", Code.AUTH),
    ((400,), r"api_key_invalid|api key not valid|(invalid|incorrect)[ _]api[ _]key", Code.AUTH),
    ((400, 422, 500), _TOO_LONG, Code.CONTEXT_LENGTH),
    ((429,), r"request too large", Code.CONTEXT_LENGTH),
    ((413,), "", Code.CONTEXT_LENGTH),
    ((429,), "", Code.RATE_LIMIT),
    ((404,), "", Code.MODEL_NOT_FOUND),
    ((408, 504), "", Code.TIMEOUT),
)
_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "insufficient_quota": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "timeout_error": 408,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
_HEADLINES = {
    Code.INSUFFICIENT_CREDIT: "has no credit left for this key",
    Code.RATE_LIMIT: "is limiting the rate of calls",
    Code.CONTEXT_LENGTH: "found the request too long",
    Code.MODEL_NOT_FOUND: "has no such model at this base URL",
    Code.TIMEOUT: "timed out",
    Code.UPSTREAM: "failed",
}
_BUDGET_FACTS = (("limit_usd", "limit ${}"), ("spend_usd", "spent ${}"), ("resets_at", "resets at {}"))
_SHORTEST_REAL_KEY = 8


class StatusError(ProviderError):
    """The server answered with an HTTP error."""

    status = 0


class Failures:
    """Makes one provider's errors, with its key taken out of whatever the server said."""

    def __init__(self, provider: str, key: str, key_variable: str) -> None:
        self._provider = provider
        self._key = key
        auth = f"{'refused the' if key else 'needs a'} key in {key_variable} or api_key"
        self._headlines = {**_HEADLINES, Code.AUTH: auth}

    def error(self, code: Code, what: str, detail: str = "", *, transient: bool | None = None) -> ProviderError:
        return ProviderError(code, self._sentence(what), self._redact(detail), transient=transient)

    def of_event(self, event: Mapping[str, Any]) -> ProviderError:
        """An error inside a reply whose status was 200."""
        fields = event["error"] if isinstance(event.get("error"), dict) else event
        code, kind = str(fields.get("code")), str(fields.get("type"))
        named = _STATUS_OF_KIND.get(code) or _STATUS_OF_KIND.get(kind, 500)
        return self.of_response(int(code) if re.fullmatch(r"[45]\d\d", code) else named, {}, fastjson.dumps(event))

    def of_response(self, status: int, headers: Mapping[str, str], body: bytes) -> StatusError:
        text = body.decode(errors="replace")
        code = next(
            (code for statuses, words, code in _RULES if status in statuses and re.search(words, text, re.I)),
            Code.UPSTREAM,
        )
        retry_after = _retry_after(headers)
        if status == 402 and retry_after is not None:
            code = Code.RATE_LIMIT  # the credit is only held by calls still in flight
        said = f"it redirects to {headers['location']}" if "location" in headers else _message_in(text)
        if code is Code.INSUFFICIENT_CREDIT and (budget := _budget_in(text)):
            said = f"the key's budget is used up ({budget}); ask the account's admin to raise it."
        transient = None
        if code is Code.UPSTREAM:
            transient = status in (409, 425) or (status >= 500 and status != 501)
        error = StatusError(
            code,
            self._sentence(f"{self._headlines[code]} (HTTP {status}): {said or 'no reason given'}"),
            self._redact(text),
            transient=transient,
            retry_after=retry_after,
        )
        error.status = status
        return error

    def _sentence(self, what: str) -> str:
        printable = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", self._redact(what))
        return f"{self._provider} {printable.strip()}"

    def _redact(self, text: str) -> str:
        if not self._key:
            return text
        escaped = fastjson.dumps(self._key).decode()[1:-1]
        forms = (escaped.replace("/", r"\/"), escaped, quote(self._key, safe=""), self._key)
        pattern = "|".join(map(re.escape, forms))
        if len(self._key) < _SHORTEST_REAL_KEY:  # a placeholder such as "x" is also a part of ordinary words
            pattern = rf"(?<!\w)(?:{pattern})(?!\w)"
        return re.sub(pattern, "[key]", text)


def _message_in(text: str) -> str:
    try:
        found = fastjson.loads(text)
    except (ValueError, RecursionError):
        return re.sub(r"<[^<>]*>", " ", text).strip()
    if isinstance(found, list) and found:
        found = found[0]
    while isinstance(found, dict):
        found = found.get("error") or found.get("message") or found.get("detail")
    return found if isinstance(found, str) else text


def _budget_in(text: str) -> str:
    found = ((re.search(rf'"{name}"\s*:\s*"?(\d[^",}}\s]*)', text), form) for name, form in _BUDGET_FACTS)
    return ", ".join(form.format(match[1]) for match, form in found if match)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after")
    if value is None:
        return None
    try:
        seconds = float(value)
    except ValueError:
        from email.utils import mktime_tz, parsedate_tz

        if (date := parsedate_tz(value)) is None:
            return None
        seconds = mktime_tz(date) - time.time()
    return max(seconds, 0.0) if math.isfinite(seconds) else None
