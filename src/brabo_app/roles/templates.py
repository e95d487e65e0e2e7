"""The texts that a host or a person may replace. Whatever is wrong with a replacement, the built-in one is used."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from brabo_app.roles.role import prompt
from brabo_core.values import frozen

TEMPLATES = ("psychologist-kickoff", "anamnesis-kickoff", "summary")
"""Those that are no role's prompt."""


@frozen
class Templates:
    given: Mapping[str, str]
    folder: Path

    def __call__(self, name: str) -> str:
        return self.replacement(name) or prompt(name)

    def replacement(self, name: str) -> str:
        with suppress(OSError, ValueError):
            return (
                self.given.get(name, "").strip() or (self.folder / f"{name}.md").read_text(encoding="utf-8-sig").strip()
            )
        return ""


def filled(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value stays text. One that the template has no `{{place}}` for follows it."""
    text = re.sub(r"\{\{(\w+)\}\}", lambda place: values.get(place[1], place[0]), template)
    left = (value for name, value in values.items() if f"{{{{{name}}}}}" not in template)
    return "\n\n".join(filter(None, [text.strip(), *left]))
