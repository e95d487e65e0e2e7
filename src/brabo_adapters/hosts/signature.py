"""What a bot wrote, as a host shows it.

Everything is posted with the person's token, so the text names its bot and must command nothing:
GitLab runs a line such as `/merge`, and bots on any host obey such lines and mentions.
"""

import re

from brabo_core.text import keep_head_and_tail, shorten

MAX_TITLE = 240
MAX_TEXT = 60_000

_JOINER = "\u2060"
_SIGNATURE = re.compile(r"`([^`\n]+)` wrote this through Brabo\.(?:\r?\n\r?\n|\s*\Z)")
_COMMAND = re.compile(r"^([^\S\n]*)(\\*/)", re.MULTILINE)
_ESCAPED_COMMAND = re.compile(r"^([^\S\n]*)\\(\\*/)", re.MULTILINE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")
_BROKEN_MENTION = re.compile(rf"(?<![A-Za-z0-9])@{_JOINER}")


def title_of(text: str) -> str:
    return shorten(_MENTION.sub(f"@{_JOINER}", " ".join(_storable(text).split())), MAX_TITLE)


def plain(title: str) -> str:
    return _BROKEN_MENTION.sub("@", title)


def signed(author: str, text: str) -> str:
    name = shorten(" ".join(_storable(author).replace("`", "").split()), 100) or "unknown"
    inert = _COMMAND.sub(r"\1\\\2", _MENTION.sub(f"@{_JOINER}", _storable(text)))
    if len(inert) > MAX_TEXT:  # the cut starts a line, which could be a command
        inert = re.sub(r"(?m)^([^\S\n]*)/", r"\1\\/", keep_head_and_tail(inert, MAX_TEXT))
    return f"`{name}` wrote this through Brabo.\n\n{inert}"


def unsigned(account: str, posted: str) -> tuple[str, str]:
    """The author and the text. What has no signature is the account's own."""
    if not (signature := _SIGNATURE.match(posted)):
        return account, posted
    return signature[1], plain(_ESCAPED_COMMAND.sub(r"\1\2", posted[signature.end() :]))


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
