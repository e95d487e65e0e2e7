"""The semgrep program, on the lines that a change adds.

It sees a new file whole, but of a changed one only each run of added lines, with nothing around it.
"""

import json
import os
import re
import shutil
import signal
import tempfile
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import anyio
import anyio.to_thread

from brabo_core.errors import InfraError
from brabo_core.ports.scanner import AddedLine, Finding
from brabo_core.text import shorten

OWN_RULES = Path(__file__).with_name("semgrep_rules.yml")
TIMEOUT_SECONDS = 600
MAX_PIECES = 20_000

_OFFLINE = ("--metrics", "off", "--disable-version-check", "--oss-only")
# Agents write the comments and choose the names and sizes, so none of them exempts anything.
_EVERYTHING = ("--disable-nosem", "--no-git-ignore", "--max-target-bytes", "0", "--timeout", "60")
_UNPARSED = re.compile(r"PartialParsing|(Lexical|Syntax|Other syntax|AST builder) error")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\ud800-\udfff]")
_UNSAFE_IN_NAME = re.compile(r"[^\w.-]|^(?=(\.{0,2}|\.git|\.semgrepignore)$)|\.(?=(min\.js|d\.ts)$)", re.ASCII)

Piece = Sequence[AddedLine]


class SemgrepScanner:
    """`rules` is a file or a folder; without it, BRABO_SEMGREP_RULES, else Brabo's own few rules."""

    def __init__(self, rules: Path | None = None, program: str = "semgrep") -> None:
        self._rules, self._program = rules, program

    async def scan(self, lines: Sequence[AddedLine]) -> Sequence[Finding]:
        command = await anyio.to_thread.run_sync(self._command)
        findings, unparsed = await _scan(command, _runs(lines))
        # Half a construct can hide the lines around it, each of which may make sense alone.
        alone = [[line] for piece in unparsed if len(piece) > 1 for line in piece if line.text.strip()]
        findings |= (await _scan(command, alone))[0]
        return sorted(findings, key=lambda finding: (finding.path, finding.line, finding.kind))

    def _command(self) -> list[str]:
        program = shutil.which(self._program)
        if not program:
            raise _unavailable("the program is not on PATH; install it, as with `pipx install semgrep`")
        rules = Path(self._rules or os.environ.get("BRABO_SEMGREP_RULES") or OWN_RULES).expanduser().absolute()
        if not _holds_a_rule(rules):
            raise _unavailable(f"there is no file or folder of rules at {rules}")
        options = ("--config", str(rules), "--no-rewrite-rule-ids", "--json", "--quiet", *_OFFLINE, *_EVERYTHING)
        return [str(Path(program).absolute()), "scan", *options, "."]


def _holds_a_rule(rules: Path) -> bool:
    """Semgrep takes a name that is no file's for rules to download, and passes anything on an empty list."""
    with suppress(OSError):
        files = rules.rglob("*.y*ml") if rules.is_dir() else [rules]
        return any(re.search(rb"""\bid["']?\s*:""", file.read_bytes()) for file in files)
    return False


def _runs(lines: Sequence[AddedLine]) -> list[Piece]:
    runs: list[list[AddedLine]] = []
    for line in lines:
        if runs and (runs[-1][-1].path, runs[-1][-1].line + 1) == (line.path, line.line):
            runs[-1].append(line)
        else:
            runs.append([line])
    return [*runs]


async def _scan(command: list[str], pieces: Sequence[Piece]) -> tuple[set[Finding], list[Piece]]:
    """The findings, and the pieces that it could not wholly parse."""
    if not pieces:
        return set(), []
    if len(pieces) > MAX_PIECES:
        raise _unavailable(f"the change is in over {MAX_PIECES:,} pieces; split it")
    try:
        with tempfile.TemporaryDirectory(prefix="brabo-semgrep-") as scratch:
            await anyio.to_thread.run_sync(_lay_out, Path(scratch, "files"), pieces)
            report = await _run(command, Path(scratch))
    except OSError as error:
        raise _unavailable(str(error) or f"it took over {TIMEOUT_SECONDS} s") from error

    findings = set()
    for result in report["results"]:
        piece = pieces[_index(result)]
        line = piece[min(result["start"]["line"], len(piece)) - 1]
        findings.add(Finding(line.path, line.line, result["check_id"]))  # a rule's message may quote the code
    return findings, [pieces[index] for index in sorted(set(map(_index, report["errors"])))]


def _lay_out(root: Path, pieces: Sequence[Piece]) -> None:
    """A piece keeps its file's path, which tells its language and which rules apply."""
    for index, piece in enumerate(pieces):
        names = (_UNSAFE_IN_NAME.sub("_", name[-100:]) for name in piece[0].path.split("/")[-8:])
        file = root.joinpath(str(index), *names)
        file.parent.mkdir(parents=True)
        text = "".join(f"{_CONTROL.sub(' ', line.text)}\n" for line in piece)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
    (root / ".semgrepignore").touch()  # without one, it skips tests, vendored code and more


async def _run(command: list[str], scratch: Path) -> Any:
    # A relative entry of PATH would be looked up among the change's own files.
    path = os.pathsep.join([str(Path(command[0]).parent), *(each for each in os.get_exec_path() if each[:1] == "/")])
    environment = {"PATH": path, "HOME": str(scratch), "TMPDIR": str(scratch), "LC_ALL": "C.UTF-8"}
    async with await anyio.open_process(
        command, cwd=scratch / "files", env=environment, stdin=DEVNULL, stderr=DEVNULL, start_new_session=True
    ) as done:
        assert done.stdout
        try:
            with anyio.fail_after(TIMEOUT_SECONDS):
                output = b"".join([chunk async for chunk in done.stdout])
                await done.wait()
        except BaseException:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(done.pid, signal.SIGKILL)  # its engine is a process of its own
            raise
    try:
        report = json.loads(output)
        # Only the kinds of error are repeated, since their messages quote the code.
        kinds = {str(each["type"][0] if isinstance(each["type"], list) else each["type"]) for each in report["errors"]}
        problems = sorted(kind for kind in kinds if not _UNPARSED.fullmatch(kind))
        if not done.returncode and not problems and isinstance(report["results"], list):
            return report
    except (ValueError, LookupError, TypeError):
        problems = ["no report"]
    why = shorten(", ".join([f"exit status {done.returncode}", *problems]), 200)
    raise _unavailable(f"{why}; check the program and the rules")


def _index(entry: Any) -> int:
    return int(Path(entry["path"]).parts[0])


def _unavailable(why: str) -> InfraError:
    return InfraError("scanner_unavailable", f"The semgrep scan could not run: {why}.")
