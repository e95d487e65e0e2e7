"""The terms by which a text is found. A term is made of letters and digits, so it is never any engine's syntax."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

MAX_TERM_CHARACTERS = 64

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u0e01-\u0e3a\u0e40-\u0e4e\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134a"
"""Thai, kana, Han and Hangul, in which spaces do not mark out the words."""
_INDIC = "\u0900-\u0963\u0966-\u0df3"
"""Their vowel signs are not letters to `re`."""
_NAME = re.compile(rf"[\w{_INDIC}]+(?:\.[\w{_INDIC}]+)*")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_JOINT = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])")
_ENDING = re.compile(r"(?:(?<=[^sui])s|(?<=...)(?:ing|ings|(?<!e)ed))$")
_TAIL = re.compile(r"(?<=...)(?:e|(?<=([bgmnprt]))\1)$")

_ENGLISH = """a an and are as at be by can do does for from how i if in into is it its of on or so that the their there
    these this to was we what when where which who why will with"""
_PORTUGUESE = "ao as com como da das de do dos e em na nas no nos o onde para por qual quando que se um uma"
_FILLER = frozenset(f"{_ENGLISH} {_PORTUGUESE}".split())


def terms(text: str) -> list[str]:
    """Each word, each identifier both whole and in its parts, and each pair of neighbours in a dotted name."""
    names, unspaced = _read(text)
    return [term for name in names for term in _terms_of(name)] + unspaced


def asked(query: str) -> dict[str, tuple[str, ...]]:
    """A query's terms, each with the terms that it is made of. Filler counts only when there is nothing else."""
    names, unspaced = _read(query)
    meant = [name for name in names if name.lower() not in _FILLER]
    found = {term: tuple(term) if len(term) > 1 else () for term in unspaced}
    for name in meant if meant or unspaced else names:
        found |= {term: parts for term, parts in _analyse(name) if parts or term not in found}
    return found


def _read(text: str) -> tuple[list[str], list[str]]:
    """The names without their accents; and unspaced text as its characters and their pairs."""
    if text.isascii():
        return _NAME.findall(text), []
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    unspaced = [term for run in _UNSPACED_RUN.findall(text) for term in (*run, *map("".join, pairwise(run)))]
    return _NAME.findall(_UNSPACED_RUN.sub(" ", text)), unspaced


@lru_cache(maxsize=2**14)
def _terms_of(name: str) -> tuple[str, ...]:
    return tuple(term for term, _ in _analyse(name))


def _analyse(name: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    identifiers = [parts for piece in name.split(".") if (parts := list(filter(None, _JOINT.split(piece))))]
    for parts in identifiers:
        yield from ((_stem(part), ()) for part in parts)
        if len(parts) > 1:
            yield _stem("".join(parts)), tuple(map(_stem, parts))
    for left, right in pairwise(map("".join, identifiers)):
        yield _stem(left + right), (_stem(left), _stem(right))


def _stem(word: str) -> str:
    """Only plurals and the commonest verb endings: `parse`, `parses`, `parsed` and `parsing` are one term."""
    word = _ACCENTS.sub("", word.casefold())[:MAX_TERM_CHARACTERS]
    if len(word) <= 3:
        return word
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return f"{word[:-3]}y"
    if word.endswith("coes"):
        return f"{word[:-3]}ao"
    return _TAIL.sub("", _ENDING.sub("", word))
