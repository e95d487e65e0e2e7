"""Cutting and showing a text so that its reader can tell."""

import re

# Controls, marks that reorder or hide text, and the lone surrogates that a model can write.
# The joiners are left, as some scripts and emoji need them.
_HIDDEN = re.compile(
    r"[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def revealed(text: str) -> str:
    """With escapes for whatever could steer a terminal, or hide part of what a person is approving."""
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def keep_head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 2], text[len(text) - limit // 2 :]
    return f"{head}\n[… cut: showing {len(head) + len(tail)} of {len(text)} characters …]\n{tail}"
