"""Cutting a text so that its reader can tell."""


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def keep_head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 2], text[len(text) - limit // 2 :]
    return f"{head}\n[… cut: showing {len(head) + len(tail)} of {len(text)} characters …]\n{tail}"
