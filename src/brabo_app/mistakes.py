"""Telling a person what is wrong with a setting. A value is never repeated, since it may be a key."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from brabo_core.errors import Refusal
from brabo_core.models.menus import RouterMode

_TAKES: dict[Any, str] = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number, such as 3",
    float: "a number, such as 2.5",
    float | None: "a number, such as 2.5",
    RouterMode: " or ".join(f'"{mode}"' for mode in RouterMode),
    tuple[str, ...]: 'a list of names, such as ["secrets", "semgrep"]',
    tuple[float, ...]: "a list of numbers, such as [60, 180]",
    dict[str, str]: 'a table of models, such as {dev = "ollama:qwen3"}',
    dict[str, float]: "a table of numbers, such as {dev = 2}",
}
_MODELS_TAKES = 'a table for each model, such as [models."ollama:qwen3"], that holds numbers'
_NOT_MEANT_AS_A_SETTING = re.compile(r"test_.*|.*_port")
"""Kubernetes sets NAME_PORT for each service, which may well be called brabo-embedder."""
_SURELY_MEANT = 0.8


def nearest(word: str, names: Iterable[str], cutoff: float = 0.6) -> str:
    """Empty if none is near. A unit that was left off makes no difference."""
    from difflib import get_close_matches

    by_spelling = {spelling: name for name in names for spelling in (name, re.sub("_(usd|seconds)$", "", name))}
    return next((by_spelling[each] for each in get_close_matches(word.lower(), by_spelling, 1, cutoff)), "")


def suggestion(word: str, names: Iterable[str], otherwise: str) -> str:
    return f"did you mean {near}?" if (near := nearest(word, names)) else f"{otherwise}."


def unknown_setting(name: str, settings: Collection[str]) -> Refusal:
    advice = suggestion(name, settings, "docs/settings.md lists them all")
    return Refusal("invalid_setting", f"Unknown setting {name!r}; {advice}")


def check_variable(variable: str, settings: Collection[str]) -> None:
    """One that is far from every setting is a plugin's or a host's. None that speaks of a budget is passed over."""
    if _NOT_MEANT_AS_A_SETTING.fullmatch(name := variable.removeprefix("BRABO_").lower()):
        return
    if meant := nearest(name, settings, _SURELY_MEANT) or (
        "budget" in name and nearest(name, (each for each in settings if "budget" in each), 0)
    ):
        raise Refusal("invalid_setting", f"{variable} is not a setting; did you mean BRABO_{meant.upper()}?")


def wrong_value(name: str, hint: Any, place: str, model_keys: Collection[str]) -> Refusal:
    """`place` is the path to the fault, such as `scanners[1]` or `models.ollama:qwen3.input`."""
    takes = _TAKES.get(hint) or f"{_MODELS_TAKES}: {', '.join(model_keys)}"
    where = f"; {place} does not fit" if place != name else ""
    return Refusal("invalid_setting", f"{name} takes {takes}{where}.")
