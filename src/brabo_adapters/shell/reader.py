"""From a syntax tree to the simple commands in it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from brabo_adapters.shell.quoting import unquote
from brabo_adapters.shell.tree import (
    is_one_word,
    is_plain_expansion,
    operands,
    splits_as_bash_does,
    text_of,
    variable_set_by,
    with_dashes_quoted,
    words_of,
)
from brabo_core.ports.shell import ParsedCommand, Segment

MAX_SCRIPT_BYTES = 100_000
MAX_DEPTH = 100
MAX_PIPES = 1000
"""A broken pipeline costs the grammar memory in the square of its length."""
_MAX_BYTES_READ = 10 * MAX_SCRIPT_BYTES
"""In all. After each syntax error the grammar reads its line again."""

_SIMPLE = frozenset({"command", "declaration_command", "unset_command", "variable_assignments"})
_CHAINS = frozenset({"list", "pipeline", "negated_command"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_QUOTED = frozenset({"raw_string", "ansi_c_string"})
_RESERVED = frozenset({
    "!", "{", "}", "[[", "]]", "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do",
    "done", "case", "esac", "function", "coproc",
})  # fmt: skip

_SUBSTITUTION = re.compile(r"\\.|`(?P<ticked>(?:[^`\\]|\\.)*)`|(?P<opening>`|\$\()", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[[^\]]*\])?\+?=")
_DELAYED = re.compile(r"\w\[[^\[\]]*(?:\$\(|`)")
"""Quoting does not stop this from running, if bash later takes the text for an array's element."""


def parse_command(script: str, /) -> ParsedCommand:
    reader = _Reader()
    try:
        reader.read(script, 0)
    except (_TooMuch, UnicodeError):
        reader.understood = False
    return ParsedCommand(tuple(reader.segments), reader.understood)


class _TooMuch(Exception):
    pass


class _Reader:
    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.understood = True
        self._parser = Parser(Language(tree_sitter_bash.language()))
        self._budget = _MAX_BYTES_READ

    def read(self, script: str, depth: int) -> None:
        source = script.encode()
        root = self._parse(source)
        if (mended := with_dashes_quoted(root, source)) != source:
            source, root = mended, self._parse(mended)
        self._require(not root.has_error and b"\0" not in source and splits_as_bash_does(root, source))
        self._visit(root, depth)

    def _parse(self, source: bytes) -> Node:
        def metered(offset: int, _: object) -> bytes:
            chunk = source[offset : offset + 1024] if self._budget > 0 else b""
            self._budget -= len(chunk)
            return chunk

        if len(source) <= MAX_SCRIPT_BYTES and source.count(b"|") <= MAX_PIPES:
            self._parser.parse(metered)  # a trial, which can be cut short
            if self._budget > 0:
                return self._parser.parse(source).root_node
        raise _TooMuch

    def _require(self, condition: object) -> None:
        self.understood &= bool(condition)

    def _visit(self, node: Node, depth: int, redirects: Sequence[Node] = ()) -> None:
        """The grammar gives trailing `redirects` to a whole chain, and bash to its last command."""
        if depth > MAX_DEPTH:
            raise _TooMuch
        kind, children = node.type, node.children
        if kind == "redirected_statement":
            self._check_one_line(node, children)
            body = node.child_by_field_name("body")
            redirects = [*(child for child in children if child != body), *redirects]
            if body:
                self._visit(body, depth + 1, redirects)
            else:
                self._command([], redirects, depth)
        elif kind in _CHAINS:
            self._chain(node, depth, redirects)
        elif kind in _SIMPLE:
            self._check_one_line(node, children)
            self._command(children, redirects, depth)
        elif kind == "variable_assignment":
            self._command([node], redirects, depth)
        elif kind in _REDIRECTS:
            self._command([], [node], depth)
        else:
            self._other(node, depth + 1)
            if redirects:
                self._command([], redirects, depth)

    def _chain(self, node: Node, depth: int, redirects: Sequence[Node]) -> None:
        # A long `a && b && ...` leans left in the tree, and is not nesting.
        links: list[Node] = []
        while node.type in _CHAINS:
            node, *rest = node.children
            links += reversed(rest)
        for link in reversed([*links, node]):
            self._visit(link, depth + 1, redirects if link is links[0] else ())

    def _other(self, node: Node, depth: int) -> None:
        kind, children = node.type, node.children
        opening = children[0].type if children else ""
        if kind == "test_command" and opening == "[":
            # To bash this is an ordinary command, in which `>` redirects and `||` starts another.
            self.read("'['" + text_of(node)[1:], depth)
            return
        if opening in ("`", "$`") or (node.is_named and not children):
            self._leaf(node, depth)
            return
        if kind == "compound_statement" and opening == "{":
            self._require(text_of(node)[1:2].isspace())
        elif kind == "test_command":
            self.segments.append(Segment(tuple(map(self._value, words_of(operands(node))))))
        elif name := variable_set_by(node):
            self.segments.append(Segment((), (name,)))
        elif kind == "expansion":
            self._require(is_plain_expansion(text_of(node)))
        for child in children:
            self._visit(child, depth)

    def _leaf(self, node: Node, depth: int) -> None:
        text = text_of(node)
        if node.type in _QUOTED:
            self._require(not _DELAYED.search(text))
        elif node.type != "comment":
            self._substitutions(text, depth)

    def _command(self, parts: Sequence[Node], redirects: Sequence[Node], depth: int) -> None:
        arguments: list[Node] = []
        assigned: list[str] = []
        files: list[str] = []
        inner: list[Node] = []
        pending = [*parts, *redirects][::-1]
        while pending:
            part = pending.pop()
            if part.type in _REDIRECTS:
                pending += reversed(self._redirect(part, files, inner))
            elif part.type == "variable_assignment" and not arguments:
                assigned.append(re.split(r"\W", text_of(part), maxsplit=1)[0])
                self._require(_ASSIGNMENT.match(text_of(part)) and is_one_word(part))
                self._require(not pending or len(words_of([part, pending[-1]])) == 2 or pending[-1].type in _REDIRECTS)
                inner += part.children
            elif part.type != "comment":
                arguments.append(part)
                inner += part.children if part.type == "variable_assignment" else [part]
                self._require(is_one_word(part))
        sources = words_of(arguments)
        words = tuple(map(self._value, sources))
        if sources:
            name = sources[0]
            self._require(unquote(name) is not None and name not in _RESERVED and not _ASSIGNMENT.match(name))
            self._require(parts)
            if words[0] in ("export", "declare", "typeset", "local", "readonly"):
                assigned += [match[1] for word in words[1:] if (match := _ASSIGNMENT.match(word))]
        if words or assigned or files:
            self.segments.append(Segment(words, tuple(assigned), tuple(files)))
        for node in inner:
            if node.type == "heredoc_redirect":
                self._heredoc(node, depth + 1)
            else:
                self._visit(node, depth + 1)

    def _redirect(self, node: Node, files: list[str], inner: list[Node]) -> list[Node]:
        """Note its target, and return what the grammar put in it that belongs to the command."""
        if node.type == "heredoc_redirect":
            own = {*node.children_by_field_name("argument"), *node.children_by_field_name("redirect")}
            chained = (child for child in node.named_children if child not in own)
            inner += [node, *(child for child in chained if not child.type.startswith("heredoc_"))]
            return sorted(own, key=lambda child: child.start_byte)
        self._check_one_line(node, node.children)
        operator, *rest = (child for child in node.children if child.type != "file_descriptor")
        if operator.type in (">&-", "<&-") or not rest:
            return rest
        target = rest[:1]
        while len(target) < len(rest) and rest[len(target)].start_byte == target[-1].end_byte:
            target.append(rest[len(target)])
        inner += target
        self._require(all(map(is_one_word, target)))
        if node.type == "file_redirect" and [part.type for part in target] != ["process_substitution"]:
            source = words_of(target)[0]
            name = unquote(source)
            self._require(name is not None)
            descriptor = operator.type in (">&", "<&") and re.fullmatch(r"\d+-?|-", source)
            if not descriptor and name not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
                files.append(source if name is None else name)
        return rest[len(target) :]

    def _heredoc(self, node: Node, depth: int) -> None:
        parts = {child.type: child for child in node.children}
        if not {"heredoc_start", "heredoc_body", "heredoc_end"} <= parts.keys():
            self.understood = False
            return
        start = text_of(parts["heredoc_start"])
        delimiter, source = unquote(start), node.text or b""
        offset = source.rfind(b"\n", 0, parts["heredoc_body"].start_byte - node.start_byte) + 1
        body, expands = source[offset:].decode(), start == delimiter
        self._require(not source[offset : parts["heredoc_body"].start_byte - node.start_byte].strip())
        if expands:
            body = re.sub(r"(\\\\)|\\\n", r"\1", body)
        lines = [line.lstrip("\t") if "<<-" in parts else line for line in body.split("\n")]
        self._require(lines[-1] == delimiter and delimiter not in lines[:-1])
        if expands:
            self._require("@P}" not in body)
            self._substitutions(body, depth)

    def _substitutions(self, text: str, depth: int) -> None:
        """Read the substitutions in a text where the grammar misses them or runs them together."""
        position = 0
        while match := _SUBSTITUTION.search(text, position):
            position = match.end()
            if match["ticked"] is not None:
                self.read(re.sub(r"\\([$`\\])", r"\1", match["ticked"]), depth + 1)
            elif match["opening"]:
                ends = (end.end() for end in re.compile(r"\)").finditer(text, position))
                candidates = (text[match.start() : end] for end in ends)
                whole = next((c for c in candidates if not self._parse(f"x={c}".encode()).has_error), None)
                if whole is None:
                    self.understood = False
                    return
                first = len(self.segments)
                self.read(f"x={whole}", depth + 1)
                del self.segments[first : first + 1]
                position = match.start() + len(whole)

    def _value(self, source: str) -> str:
        value = unquote(source)
        self._require(value is None or not _DELAYED.search(value))
        return source if value is None else value

    def _check_one_line(self, node: Node, parts: Sequence[Node]) -> None:
        """The grammar can carry a command on past the end of its line."""
        source = node.text or b""
        for before, after in pairwise(parts):
            gap = source[before.end_byte - node.start_byte : after.start_byte - node.start_byte]
            self._require(b"\n" not in gap.replace(b"\\\n", b""))
