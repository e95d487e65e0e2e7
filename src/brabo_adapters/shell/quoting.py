"""The value of a word, as bash would take it."""

import codecs
import re

_PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | \$'(?P<escapes>(?:[^'\\]|\\[abfnrtv\\'"]|\\x[0-7][0-9a-fA-F](?<!00))*)'
      | \$?"(?P<double>(?:[^"\\$`]|\\.|\$(?![\w({\[@*\#?$!\\-]))*)"
      | \\\n | \\(?P<escaped>.)
      | (?P<bare>[^'"\\$`<>()|&;\ \t\n]+ | \$\Z)""",
    re.VERBOSE | re.DOTALL,
)
_PATTERN = re.compile(r"\A~|[*?]|\[[^\[]*\]|\{[^{]*(?:,|\.\.)")


def unquote(word: str) -> str | None:
    """None when the word's value is only known at run time."""
    value, unquoted, position = [], [], 0
    while position < len(word):
        piece = _PIECE.match(word, position)
        if piece is None:
            return None
        position, text = piece.end(), piece[piece.lastgroup] if piece.lastgroup else ""
        if piece.lastgroup == "double":
            text = re.sub(r'\\(?:\n|([$`"\\]))', r"\1", text)
        elif piece.lastgroup == "escapes":
            text = codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape")
        value.append(text)
        unquoted.append(text if piece.lastgroup == "bare" else "_")
    return None if _PATTERN.search("".join(unquoted)) else "".join(value)
