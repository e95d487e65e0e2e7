"""Shell commands, read with tree-sitter's bash grammar.

The grammar was made for editors, and here and there it reads a script otherwise than bash does. Where that
could hide a command, the text is read again or the script is reported as not understood.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from brabo_core.ports.shell import ParsedCommand, Segment

MAX_SCRIPT_BYTES = 100_000
MAX_DEPTH = 100
_MAX_BYTES_READ = 4 * MAX_SCRIPT_BYTES
"""Over all readings of a script's parts."""

_SIMPLE = frozenset({"command", "declaration_command", "unset_command", "variable_assignments"})
_CHAINS = frozenset({"list", "pipeline", "negated_command"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_QUOTED = frozenset({"raw_string", "ansi_c_string"})
_EXPRESSIONS = frozenset({"binary_expression", "unary_expression", "parenthesized_expression"})
_RESERVED = frozenset({
    "!", "{", "}", "[[", "]]", "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do",
    "done", "case", "esac", "function", "coproc",
})  # fmt: skip

_BLANK = re.compile(r"(?:[ \t\n]|\\\n)*")
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | \$'(?P<escapes>(?:[^'\\]|\\[abfnrtv\\'"]|\\x[0-7][0-9a-fA-F](?<!00))*)'
      | \$?"(?P<double>(?:[^"\\$`]|\\.|\$(?![\w({\[@*\#?$!\\-]))*)"
      | \\\n | \\(?P<escaped>.)
      | (?P<bare>[^'"\\$`<>()|&;\ \t\n]+ | \$\Z)""",
    re.VERBOSE | re.DOTALL,
)
_PATTERN = re.compile(r"\A~|[*?]|\[[^\[]*\]|\{[^{]*(?:,|\.\.)")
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


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _unquote(word: str) -> str | None:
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


def _words(nodes: Sequence[Node]) -> list[str]:
    """Their source texts. Nodes that touch are one word."""
    words: list[list[str]] = []
    for before, node in pairwise([None, *nodes]):
        assert node is not None
        if before is None or before.end_byte != node.start_byte:
            words.append([])
        words[-1].append(_text(node))
    return ["".join(word) for word in words]


def _operands(node: Node) -> list[Node]:
    found, pending = [], node.children[::-1]
    while pending:
        child = pending.pop()
        if child.type in _EXPRESSIONS:
            pending += child.children[::-1]
        else:
            found.append(child)
    return found


class _Reader:
    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.understood = True
        self._parser = Parser(Language(tree_sitter_bash.language()))
        self._budget = _MAX_BYTES_READ

    def read(self, script: str, depth: int) -> None:
        root = self._parse(script)
        self._require(not root.has_error and "\0" not in script)
        self._check_spacing(root, script.encode())
        self._visit(root, depth)

    def _parse(self, script: str) -> Node:
        source = script.encode()
        self._budget -= len(source)
        if len(source) > MAX_SCRIPT_BYTES or self._budget < 0:
            raise _TooMuch
        return self._parser.parse(source).root_node

    def _require(self, condition: object) -> None:
        self.understood &= bool(condition)

    def _check_spacing(self, root: Node, source: bytes) -> None:
        """What the grammar skipped must separate words for bash too."""
        position = 0
        for token in _tokens(root):
            gap, before = source[position : token.start_byte].decode(), source[position - 1 : position]
            apart = bool(gap.replace("\\\n", "")) or position == 0 or before in b";&|(\n"
            self._require(_BLANK.fullmatch(gap) and (apart or not (gap or token.type == "comment")))
            if token.type == "heredoc_start":
                self._require(source[token.end_byte : token.end_byte + 1] in b" \t\n")
            elif token.type == "heredoc_end":
                self._require(source[token.end_byte : token.end_byte + 1] in b"\n")
            position = token.end_byte
        self._require(_BLANK.fullmatch(source[position:].decode()))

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
            self.read("'['" + _text(node)[1:], depth)
            return
        if opening in ("`", "$`") or (node.is_named and not children):
            self._leaf(node, depth)
            return
        if kind == "test_command":
            self.segments.append(Segment(tuple(map(self._value, _words(_operands(node))))))
        elif name := _variable_set_by(node):
            self.segments.append(Segment((), (name,)))
        elif kind == "expansion":
            # Quotes here are plain characters when the whole is in double quotes, and `@P` runs a value.
            self._require(not _text(node).endswith("@P}"))
            self._require(not re.search(r"`|\$\(", _text(node).partition("'")[2]))
        for child in children:
            self._visit(child, depth)

    def _leaf(self, node: Node, depth: int) -> None:
        text = _text(node)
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
                assigned.append(re.split(r"\W", _text(part), maxsplit=1)[0])
                self._require(_ASSIGNMENT.match(_text(part)))
                inner += part.children
            elif part.type != "comment":
                arguments.append(part)
                inner += part.children if part.type == "variable_assignment" else [part]
                self._require(part.child_count or part.type in _QUOTED or _is_one_word(_text(part)))
        sources = _words(arguments)
        words = tuple(map(self._value, sources))
        if sources:
            name = sources[0]
            self._require(_unquote(name) is not None and name not in _RESERVED and not _ASSIGNMENT.match(name))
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
        if node.type == "file_redirect" and [part.type for part in target] != ["process_substitution"]:
            source = _words(target)[0]
            name = _unquote(source)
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
        start = _text(parts["heredoc_start"])
        delimiter, source = _unquote(start), node.text or b""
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
                whole = next((c for c in candidates if not self._parse(f"x={c}").has_error), None)
                if whole is None:
                    self.understood = False
                    return
                first = len(self.segments)
                self.read(f"x={whole}", depth + 1)
                del self.segments[first : first + 1]
                position = match.start() + len(whole)

    def _value(self, source: str) -> str:
        value = _unquote(source)
        self._require(value is None or not _DELAYED.search(value))
        return source if value is None else value

    def _check_one_line(self, node: Node, parts: Sequence[Node]) -> None:
        """The grammar can carry a command on past the end of its line."""
        source = node.text or b""
        for before, after in pairwise(parts):
            gap = source[before.end_byte - node.start_byte : after.start_byte - node.start_byte]
            self._require(b"\n" not in gap.replace(b"\\\n", b""))


def _is_one_word(text: str) -> bool:
    return not re.search(r"[ \t\n;&|<>]", re.sub(r"(?s)\\.", "", text))


def _variable_set_by(node: Node) -> str | None:
    """The variable of a `for` loop, of `${name:=value}` or of `((name = value))`."""
    operator = node.child_by_field_name("operator")
    assigns = node.type in ("expansion", "binary_expression") and operator and operator.type in ("=", ":=")
    first = node.named_child(0) if assigns or node.type == "for_statement" else None
    return _text(first) if first and first.type == "variable_name" else None


def _tokens(root: Node) -> Iterator[Node]:
    pending = [root] if root.children else []
    while pending:
        node = pending.pop()
        if node.children and node.type != "heredoc_body":
            pending += reversed(node.children)
        else:
            yield node
