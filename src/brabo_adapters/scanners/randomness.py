"""Telling a value that a machine generated from one that somebody made up for a test or an example."""

import re

from detect_secrets.filters.heuristic import is_potential_uuid
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

entropy = Base64HighEntropyString().calculate_shannon_entropy

MIN_BITS = 2.8
"""Entropy, in bits a character."""
_MAX_DIGIT_BREAKS_IN_A_NAME = 3
_MAX_SHARE_IN_WORDS = 0.6

# A short word counts only as people spell it, or real keys would contain one by chance.
_SHORT_MARKERS = ("your", "fake", "mock", "here")
_FILLER = re.compile(
    "|".join(spelling for word in _SHORT_MARKERS for spelling in (word, word.title(), word.upper()))
    + r"|(?i:abcdef|abc123|a1b2c3|1a2b3c|123456|987654|qwerty|deadbeef)|(.)\1{5}"
)
_MARKERS = re.compile("example|sample|dummy|placeholder|change|replace|redacted|passw|secret|secure|strong")
_LOOKALIKES = str.maketrans("013457@$", "oieastas")
_SYNTAX = re.compile(r"^[$%]|[{}<>\[\]\\]|\.\.\.|[^ -~]")
_DIGIT_BREAK = re.compile(r"\d[A-Za-z]")
_LETTERS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"(?i)^[^aeiouy]*$|[^aeiouy]{5}|^[a-f]+$|q[^ul]")


def is_placeholder(value: str) -> bool:
    """Filler, a word such as "example" (`S3cr3t` too), or a piece of a template or a pattern."""
    plain = value.lower().translate(_LOOKALIKES)
    return bool(_FILLER.search(value) or _MARKERS.search(plain) or _SYNTAX.search(value))


def looks_random(value: str) -> bool:
    """Entropy alone is not enough: a long identifier has as much of it as a short key."""
    if is_placeholder(value) or is_potential_uuid(value) or entropy(value) < MIN_BITS:
        return False
    if len(_DIGIT_BREAK.findall(value)) > _MAX_DIGIT_BREAKS_IN_A_NAME:
        return True
    words = [run for run in _LETTERS.findall(value) if len(run) > 2 and not _UNPRONOUNCEABLE.search(run)]
    in_words = sum(map(len, words))
    letters = sum(map(str.isalpha, value))
    alphanumerics = letters + sum(map(str.isdigit, value))
    return letters > 2 and in_words < _MAX_SHARE_IN_WORDS * alphanumerics
