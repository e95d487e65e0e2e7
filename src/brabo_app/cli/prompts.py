"""Asking the person at the terminal, one waiting item at a time."""

import os
import select
import sys
import termios

import anyio
from rich.panel import Panel
from rich.syntax import Syntax
from rich.text import Text

from brabo_app.cli import text
from brabo_app.cli.screen import Screen
from brabo_app.project import Project
from brabo_app.views.inbox import Waiting, WaitingKind
from brabo_core.errors import Refusal
from brabo_core.text import revealed

_POLL_SECONDS = 0.1
_PASTE_SECONDS = 0.02
_DIFF_LINES_AT_FIRST = 120


class _Later(Exception):
    """The person leaves the item in the inbox."""


class Prompter:
    def __init__(self, project: Project, screen: Screen) -> None:
        self._project = project
        self._screen = screen
        self._console = screen.console

    async def attend(self) -> None:
        """Return when no work is due and the person has put off all that waits."""
        put_off: set[Waiting] = set()
        while True:
            self._screen.status = status = await self._project.status()
            # A question is asked once its agent has said what it has to say.
            planning = status.busy and status.stage != "delivery"
            waiting = [
                i for i in status.inbox if i not in put_off and not (planning and i.kind is WaitingKind.QUESTION)
            ]
            await anyio.sleep(_POLL_SECONDS)
            if waiting:
                with self._screen.prompting():
                    if not await self._offer(waiting[0]):
                        put_off.add(waiting[0])
            elif status.inbox and not status.busy:
                return

    async def _offer(self, item: Waiting) -> bool:
        body = "\n".join(filter(None, [item.title, text.body(item)]))
        self._console.print(
            Panel(Text(revealed(body), overflow="fold"), title=item.id, title_align="left", border_style="yellow")
        )
        try:
            await self._decide(item)
        except _Later:
            return False
        except Refusal as refusal:
            self._console.print(Text(revealed(refusal.message), "red"))
        return True

    async def _decide(self, item: Waiting) -> None:
        project, id = self._project, item.id
        match item.kind:
            case WaitingKind.QUESTION:
                answer = await self._line(
                    item, 'Your answer, or "later"' + " (Enter accepts the suggestion)" * bool(item.suggestion)
                )
                if answer.lower() == "later":
                    raise _Later
                await project.answer(id, answer or None)
            case WaitingKind.READY:
                if await self._choice(item, "yes", "change") == "yes":
                    await project.approve(id)
                else:
                    await project.send("creative", await self._line(item, "What should change"))
            case WaitingKind.APPROVAL:
                if await self._choice(item, "yes", "no") == "yes":
                    await project.approve(id)
                else:
                    await project.deny(id, await self._line(item, "Why not"))
            case WaitingKind.HANDOFF:
                await (project.approve if await self._choice(item, "yes", "no") == "yes" else project.deny)(id)
            case WaitingKind.MERGE:
                await self._review(item)
            case WaitingKind.BLOCKED:
                if await self._choice(item, "unblock", "cancel the task") == "unblock":
                    await project.unblock(id, await self._line(item, "A note for the developer"))
                else:
                    await self._cancel(item)
            case WaitingKind.STOPPED:
                await self._choice(item, "rearm")
                await project.rearm(id)
            case _ if id == "sandbox" and item.kind is WaitingKind.STALLED:
                await self._choice(item, "start it")
                await project.start_sandbox()
            case _:
                await self._choice(item, "retry")
                await project.retry()

    async def _review(self, item: Waiting) -> None:
        lines, choice = (await self._project.diff(item.id)).splitlines(), "diff"
        shown = lines[:_DIFF_LINES_AT_FIRST]
        while choice == "diff":
            self._console.print(Syntax(revealed("\n".join(shown)), "diff", theme="ansi_dark", word_wrap=True))
            if len(shown) < len(lines):
                self._console.print(f"… {len(shown)} of {len(lines)} lines; d shows them all.", style="dim")
            choice, shown = await self._choice(item, "merge", "diff", "reject", "cancel it"), lines
        if choice == "merge":
            if problem := (await self._project.merge(item.id, commit=item.commit)).problem:
                self._console.print(Text(revealed(problem), "red"))
        elif choice == "reject":
            await self._project.reject(item.id, await self._line(item, "What should change"))
        else:
            await self._cancel(item)

    async def _cancel(self, item: Waiting) -> None:
        self._console.print(f"Drop {item.id} for good?")
        if await self._choice(item, "yes", "no") == "yes":
            await self._project.cancel(item.id)

    async def _choice(self, item: Waiting, *choices: str) -> str:
        """There is no default: Enter alone decides nothing."""
        offer = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in (*choices, "later"))
        while True:
            if typed := (await self._line(item, offer)).lower():
                if "later".startswith(typed):
                    raise _Later
                if chosen := next((choice for choice in choices if choice.startswith(typed)), None):
                    return chosen

    async def _line(self, item: Waiting, prompt: str) -> str:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # keys pressed before the question are no answer to it
        self._console.print(f"{prompt}: ", style="bold", end="")
        while item in await self._project.inbox():
            with anyio.move_on_after(2 * _POLL_SECONDS):
                await anyio.wait_readable(sys.stdin.fileno())
                if not (line := os.read(sys.stdin.fileno(), 65536)):
                    self._console.print()
                    raise _Later
                while select.select([sys.stdin], [], [], _PASTE_SECONDS)[0] and (
                    more := os.read(sys.stdin.fileno(), 65536)
                ):
                    line += more
                return line.decode(errors="replace").strip()
        raise Refusal("decided_elsewhere", "It has been decided elsewhere.")
