"""An agent's Markdown as HTML that runs nothing and fetches nothing."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

# Past any of these, a text is shown plain.
MAX_CHARACTERS = 50_000
MAX_LINES = 2_000
MAX_BRACKETS = 1_000
MAX_CELLS = 10_000
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_OF_A_LINK = {"rel": "noopener noreferrer nofollow", "target": "_blank"}


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
        """Its tip is where it goes, whatever the agent wrote over it."""
        tokens[index].attrs.update(_OF_A_LINK, title=tokens[index].attrs["href"])
        return self.renderToken(tokens, index, options, env)

    def table_open(self, *_: Any) -> str:
        return '<div class="scroll" tabindex="0"><table>'

    def table_close(self, *_: Any) -> str:
        return "</table></div>"

    def td_open(self, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
        """The page's policy allows no inline style."""
        if style := tokens[index].attrs.pop("style", None):
            tokens[index].attrs["class"] = str(style).removeprefix("text-align:")
        return self.renderToken(tokens, index, options, env)

    th_open = td_open


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


# With images off, one is left as a link, which the person may choose to follow.
_PARSER = _Parser("js-default", {"breaks": True}, renderer_cls=_Renderer).disable("image")


@functools.lru_cache(maxsize=256)  # a page is rendered again at each event
def render(text: str) -> Markup:
    return Markup('<pre class="plain">{}</pre>').format(text) if _too_much(text) else Markup(_PARSER.render(text))


def _too_much(text: str) -> bool:
    """Parsing it would hold up the server: a table's short rows are filled in, and a bracket makes it look ahead."""
    if len(text) > MAX_CHARACTERS or len(lines := text.splitlines()) > MAX_LINES or text.count("[") > MAX_BRACKETS:
        return True
    return len(lines) * max((line.count("|") for line in lines), default=0) > MAX_CELLS
