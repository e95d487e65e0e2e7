"""What particular models need, whoever serves them."""

import re
from typing import Any

REASONING_BUDGETS = {"qwen/qwen3.7-flash": 2048}
"""Only models that are known to keep to a budget. Most accept one and ignore it."""


def is_openai_reasoner(model: str) -> bool:
    return re.match(r"o\d", model) is not None or _gpt_version(model) >= (5, 0)


def has_tools_only_without_reasoning(model: str) -> bool:
    """These reason by default, and on chat completions refuse tools while they do."""
    return _gpt_version(model) >= (5, 6)


def claude_version(model: str) -> tuple[int, int]:
    """(4, 5) for `claude-haiku-4-5-20251001`; (0, 0) for another maker's model."""
    found = re.match(r"claude-(?:[a-z]+-)?(\d\d?)(?:-(\d\d?))?(?!\d)", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def claude_thinking_off(model: str) -> dict[str, Any]:
    """The least thinking that the model accepts. The newest refuse `disabled`."""
    version = claude_version(model)
    if "fable" in model or "mythos" in model or ("opus" in model and version >= (5, 5)):
        return {"output_config": {"effort": "low"}}
    return {"thinking": {"type": "between_tools" if "sonnet" in model and version >= (5, 5) else "disabled"}}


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


def _gpt_version(model: str) -> tuple[int, int]:
    found = re.match(r"gpt-(\d)(?:\.(\d+))?(?!\d)", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)
