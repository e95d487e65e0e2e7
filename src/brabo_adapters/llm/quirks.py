"""What particular models need, whoever serves them."""

import re
from typing import Any

_OPENAI_REASONER = re.compile(r"o\d|gpt-([5-9]|\d\d)(?![^-.])")


def is_openai_reasoner(model: str) -> bool:
    return _OPENAI_REASONER.match(model) is not None and not model.startswith("gpt-35")


def cap_field(model: str) -> str:
    """OpenAI's reasoning models refuse `max_tokens`; most other servers know nothing else."""
    return "max_completion_tokens" if is_openai_reasoner(model) else "max_tokens"


def in_place_of_thinking(model: str) -> tuple[dict[str, Any], object]:
    """For a tool call whose reasoning is gone: the message's fields, and the first call's `extra_content`.

    DeepSeek and Gemini refuse such a call unless it has these stand-ins.
    """
    name = model.removeprefix("models/")
    if name.startswith("deepseek-") and "/" not in name:
        return {"reasoning_content": ""}, None
    if name.startswith("gemini-"):
        return {}, {"google": {"thought_signature": "skip_thought_signature_validator"}}
    return {}, None
