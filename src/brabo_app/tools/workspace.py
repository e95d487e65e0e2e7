"""Files and commands, within one worktree."""

import difflib
import os
from typing import Annotated

from brabo_app.roles import render
from brabo_app.tools.tool import Context, Sourced, Tool, ToolOutput
from brabo_app.work.seat import Seat
from brabo_core.delivery import readme
from brabo_core.delivery.dependencies import DEPENDENCY_FOLDERS
from brabo_core.delivery.edits import edited, encoded
from brabo_core.errors import Refusal
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.runner import MAX_OUTPUT_BYTES
from brabo_core.turn.events import Outcome

_MAX_MATCHES = 100


async def read_file(path: str, at: Context[Seat], from_line: Annotated[int, {"minimum": 1}] = 1) -> Sourced:
    """Read a text file, 32 KiB at a time."""
    return Sourced(_page(await at.value.team.files.read(at.value.folder, path), path, from_line), [path])


def _page(content: bytes, path: str, from_line: int) -> str:
    if b"\0" in content[:8192]:
        raise Refusal("binary_file", f"{path} is binary ({len(content)} bytes).")
    lines = content.splitlines(keepends=True)
    if from_line > max(len(lines), 1):
        raise Refusal("past_the_end", f"{path} has {len(lines)} lines.")
    rest = b"".join(lines[from_line - 1 :])
    if len(rest) <= MAX_OUTPUT_BYTES:
        return rest.decode(errors="replace") or "(empty file)"
    shown = rest[: rest.rfind(b"\n", 0, MAX_OUTPUT_BYTES) + 1 or MAX_OUTPUT_BYTES]
    following = from_line + max(shown.count(b"\n"), 1)
    cut = f"[Cut: {len(shown)} of {len(content)} bytes. Go on with from_line={following}.]"
    return f"{shown.decode(errors='replace')}\n{cut}"


async def search_workspace(at: Context[Seat], text: str = "", path: str = ".") -> str:
    """Find the lines that contain a text, in any case. With no text, list the files under path."""
    files, folder = at.value.team.files, at.value.folder
    if not text:
        return render.lines(await files.list(folder, path)) or "No files."
    found = await files.search(folder, text, path, limit=_MAX_MATCHES)
    more = [f"… {found.total} matches in all; narrow the text or the path."] * (found.total > len(found.matches))
    return "\n".join([*(f"{each.path}:{each.line}: {each.text}" for each in found.matches), *more]) or "No match."


async def write_file(path: str, content: str, at: Context[Seat]) -> ToolOutput:
    """Create a file, with its folders, or replace all of it. To change a part, use edit_file."""
    return await _write(at, path, encoded(content))


async def edit_file(path: str, old_text: str, new_text: str, at: Context[Seat]) -> ToolOutput:
    """Replace a passage that stands exactly once in a file."""
    return await _write(at, path, edited(await at.value.team.files.read(at.value.folder, path), old_text, new_text))


async def terminal(command: str, at: Context[Seat]) -> ToolOutput:
    """Run a shell command and get its exit code and output. It has no input."""
    seat, timeout = at.value, at.value.team.settings.command_timeout
    assert seat.shell, "a role with a terminal is given one"
    async with seat.perform(at.call_id, Effect(ActionKind.TERMINAL, command, task=seat.task.id)):
        run = await seat.shell(command, timeout)
    head = f"Killed after {timeout:g} s." if run.exit_code is None else f"Exit {run.exit_code}."
    return ToolOutput(f"{head}\n{run.output}".rstrip(), Outcome.WROTE if run.exit_code == 0 else Outcome.EXITED)


async def _write(at: Context[Seat], path: str, content: bytes) -> ToolOutput:
    seat = at.value
    target = os.path.relpath(seat.folder / path, seat.folder)
    if readme.is_readme(target) and (before := await seat.team.read_if_there(seat.folder, path)):
        readme.check_rewrite(target, before.decode(errors="replace"), content.decode(errors="replace"))
    effect = Effect(ActionKind.WRITE_FILE, target, f"Write {target}", task=seat.task.id)
    async with seat.perform(at.call_id, effect, lambda: _diff(seat, path, content)):
        await seat.team.files.write(seat.folder, path, content)
    warning = ""
    if folder := next((part for part in target.split("/")[:-1] if part in DEPENDENCY_FOLDERS), None):
        warning = f" A folder named {folder} is never committed unless the trunk tracks it; put source elsewhere."
    return ToolOutput(f"Wrote {target}.{warning}", Outcome.WROTE)


async def _diff(seat: Seat, path: str, content: bytes) -> str:
    before = await seat.team.read_if_there(seat.folder, path) or b""
    old, new = (each.decode(errors="replace").splitlines() for each in (before, content))
    return "\n".join(difflib.unified_diff(old, new, path, path, lineterm=""))


READING = (Tool.of(read_file, read_only=True), Tool.of(search_workspace, read_only=True))
WRITE_FILE = Tool.of(write_file)
EDIT_FILE = Tool.of(edit_file)
TERMINAL = Tool.of(terminal)
