"""Whether a failed model call is tried again."""

import re
from collections.abc import Sequence

from brabo_core.errors import Code, Origin
from brabo_core.ports.llm import MAX_MESSAGE_CHARACTERS, ProviderError
from brabo_core.text import shorten
from brabo_core.turn.events import Failure
from brabo_core.turn.language import credit_line

RETRY_DELAYS = (1.0, 3.0)
MAX_RETRY_AFTER = 60.0
_CUT_BY_THE_PROVIDER = re.compile(r"(?i)cut ?off by max_tokens")


def retry_delay(error: ProviderError, attempt: int, delays: Sequence[float] = RETRY_DELAYS) -> float | None:
    """Seconds to wait after the failure of attempt 0, 1…, or None to give up."""
    if not error.transient or attempt >= len(delays) or (error.retry_after or 0) > MAX_RETRY_AFTER:
        return None
    return delays[attempt] if error.retry_after is None else error.retry_after


def failure_of(error: ProviderError, language: str | None) -> Failure:
    message = error.message
    if error.code is Code.INSUFFICIENT_CREDIT:
        message = shorten(f"{credit_line(language)} {message}", MAX_MESSAGE_CHARACTERS)
    if _CUT_BY_THE_PROVIDER.search(f"{error.message} {error.detail}"):
        return Failure(Origin.MODEL, Code.CUT_IN_TEXT, message, error.detail)
    origin = Origin.MODEL if error.code is Code.REPLY_TOO_LARGE else Origin.INFRA
    return Failure(origin, error.code, message, error.detail, error.transient)
