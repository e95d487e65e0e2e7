"""The console's languages, and which one a person gets."""

import functools
import tomllib
from collections.abc import Mapping
from importlib import resources

from brabo_core.errors import Refusal
from brabo_core.values import frozen

DEFAULT = "pt-BR"
NAMES = {"pt-BR": "Português (Brasil)", "en": "English", "ru": "Русский", "zh-Hans": "简体中文"}
_BY_PRIMARY_TAG = {"pt": "pt-BR", "en": "en", "ru": "ru"}


def checked(language: str) -> str:
    if language not in NAMES:
        raise Refusal("invalid_language", f"The console's languages are {', '.join(NAMES)}.")
    return language


def suggested(accept_language: str) -> str:
    """By the browser's first choice alone. Traditional Chinese is not given the simplified."""
    primary, *rest = accept_language.partition(",")[0].partition(";")[0].strip().lower().split("-")
    if primary == "zh" and (not rest or rest[0] in ("cn", "sg", "hans")):
        return "zh-Hans"
    return _BY_PRIMARY_TAG.get(primary, DEFAULT)


@functools.cache
def catalogue(language: str) -> Mapping[str, str]:
    """Empty for a language that has no file yet."""
    file = resources.files(__package__) / "locales" / f"{language}.toml"
    tables = tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    return {f"{table}.{key}": text for table, texts in tables.items() for key, text in texts.items()}


@frozen
class Translator:
    chosen: str

    @property
    def language(self) -> str:
        """The one that the page is in."""
        return self.chosen if catalogue(self.chosen) else DEFAULT

    def __call__(self, key: str, **values: object) -> str:
        return (catalogue(self.chosen).get(key) or catalogue(DEFAULT)[key]).format(**values)

    def name(self, table: str, value: str) -> str:
        """For a set that a host or a plugin can add to: what has no translation is shown as it is."""
        return self(key) if (key := f"{table}.{value}") in catalogue(DEFAULT) else value

    def number(self, count: int) -> str:
        return f"{count:,}".replace(",", self("shell.thousands"))

    def activity(self, activity: str) -> str:
        """A phrase, which may end in the id of a task or a story."""
        phrase, _, subject = activity.rpartition(" ")
        return f"{self.name('doing', phrase)} {subject}" if subject[-1:].isdigit() else self.name("doing", activity)

    def choices(self) -> dict[str, str]:
        unfinished = f" ({self('shell.translation_in_progress')})"
        return {code: name + unfinished * (not catalogue(code)) for code, name in NAMES.items()}
