"""Every failure has an origin and a stable code."""

from enum import StrEnum


class Origin(StrEnum):
    INFRA = "infra"
    MODEL = "model"
    CODE = "code"
    POLICY = "policy"


class Code(StrEnum):
    """Why a turn failed."""

    # Reported by a provider.
    AUTH = "auth"
    INSUFFICIENT_CREDIT = "insufficient_credit"
    RATE_LIMIT = "rate_limit"
    CONTEXT_LENGTH = "context_length"
    MODEL_NOT_FOUND = "model_not_found"
    TIMEOUT = "timeout"
    CONNECTION = "connection"
    UPSTREAM = "upstream"
    # Found by the loop.
    EMPTY_REPLY = "empty_reply"
    REPEATED_FAILURE = "repeated_failure"
    STEP_LIMIT = "step_limit"
    CUT_WHILE_REASONING = "cut_while_reasoning"
    CUT_IN_TEXT = "cut_in_text"
    REPLY_TOO_LARGE = "reply_too_large"
    UNFINISHED = "unfinished"
    INVALID_OUTPUT = "invalid_output"
    BUDGET = "budget"
    UNKNOWN_PRICE = "unknown_price"
    UNSUPPORTED_ATTACHMENT = "unsupported_attachment"
    INTERNAL = "internal"


class BraboError(Exception):
    """The base of what Brabo raises. `message` is one sentence for a person; `code` never changes."""

    origin = Origin.CODE

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Refusal(BraboError):
    """A rule or bad input said no, and nothing was written. The message says what to do instead."""

    origin = Origin.POLICY


class InfraError(BraboError):
    """Something outside Brabo failed: a disk, git, a sandbox, a server."""

    origin = Origin.INFRA
