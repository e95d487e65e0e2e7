"""Questions about tree-sitter's nodes, and checks that they match what bash would see."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

_EXPRESSIONS = frozenset({"binary_expression", "unary_expression", "parenthesized_expression"})
_BLANK = re.compile(r"(?:[ \t\n]|\\\n)*")


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def words_of(nodes: Sequence[Node]) -> list[str]:
    """Their source texts. Nodes that touch are one word."""
    words: list[list[str]] = []
    for index, node in enumerate(nodes):
        if index == 0 or nodes[index - 1].end_byte != node.start_byte:
            words.append([])
        words[-1].append(text_of(node))
    return ["".join(word) for word in words]


def operands(node: Node) -> list[Node]:
    found, pending = [], node.children[::-1]
    while pending:
        child = pending.pop()
        if child.type in _EXPRESSIONS:
            pending += child.children[::-1]
        else:
            found.append(child)
    return found


def is_one_word(node: Node) -> bool:
    """The grammar can run a word on past a space or an operator."""
    if node.type in ("variable_assignment", "command_name", "concatenation"):
        return len(words_of(node.children)) == 1 and all(map(is_one_word, node.children))
    if node.type in ("word", "regex", "simple_expansion"):
        return not re.search(r"[ \t\n;&|<>]", re.sub(r"(?s)\\.", "", text_of(node)))
    return True


def is_plain_expansion(text: str) -> bool:
    """Whether the grammar can be trusted with this `${...}`."""
    runs_its_value = text.endswith("@P}")
    ends_sooner = text.count("}") > text.count("${")
    # Within double quotes, single quotes are plain characters here.
    seems_quoted = re.search(r"`|\$\(", text.partition("'")[2])
    starts_a_process = "<(" in text or ">(" in text
    return not (runs_its_value or ends_sooner or seems_quoted or starts_a_process)


def variable_set_by(node: Node) -> str | None:
    """The variable of a `for` loop, of `${name:=value}` or of `((name = value))`."""
    operator = node.child_by_field_name("operator")
    assigns = node.type in ("expansion", "binary_expression") and operator and operator.type in ("=", ":=")
    first = node.named_child(0) if assigns or node.type == "for_statement" else None
    return text_of(first) if first and first.type == "variable_name" else None


def _tokens(root: Node) -> Iterator[tuple[slice, Node]]:
    """Each token, after the bytes that were skipped to reach it."""
    position, pending = 0, root.children[::-1]
    while pending:
        node = pending.pop()
        if node.children and node.type != "heredoc_body":
            pending += reversed(node.children)
        else:
            yield slice(position, node.start_byte), node
            position = node.end_byte


def splits_as_bash_does(root: Node, source: bytes) -> bool:
    end, previous = 0, ""
    for skipped, token in _tokens(root):
        gap, kind, end = source[skipped].decode(), token.type, token.end_byte
        before, after = source[skipped.start - 1 : skipped.start], source[end : end + 1]
        apart = bool(gap.replace("\\\n", "")) or before in b";&|(\n"
        if (
            not _BLANK.fullmatch(gap)
            or (not apart and (gap or kind in ("comment", "file_descriptor")))
            or (kind == "file_descriptor" and not text_of(token).isdigit())
            or (kind == "heredoc_start" and after not in b" \t\n")
            or (kind == "heredoc_end" and after not in b"\n")
            # To bash, `0<` and `{name}>` are descriptors.
            or (not gap and kind[0] in "<>" and previous in ("number", "}"))
        ):
            return False
        previous = "}" if kind == "word" and text_of(token) == "}" else kind
    return bool(_BLANK.fullmatch(source[end:].decode()))


def with_dashes_quoted(root: Node, source: bytes) -> bytes:
    """The grammar drops the dash of `python3 - <<EOF`, unless it is quoted."""
    dashes = (source.index(b"-", gap.start) for gap, _ in _tokens(root) if source[gap].strip() == b"-")
    return b"'-'".join(source[start + 1 : end] for start, end in pairwise([-1, *dashes, len(source)]))
