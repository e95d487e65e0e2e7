"""Showing a run while it goes, and saying where it stopped."""

import signal
import textwrap
from collections.abc import Awaitable, Callable

import anyio

from brabo_app.cli import text
from brabo_app.cli.base import DONE, FAILED, INTERRUPTED, WAITING, say
from brabo_app.cli.prompts import Prompter
from brabo_app.cli.screen import Screen
from brabo_app.concurrency import first_failure
from brabo_app.log.entries import LogEntry
from brabo_app.project import Project
from brabo_core.delivery.tasks import TaskStatus
from brabo_core.errors import BraboError


async def watch_run(
    project: Project, run: Callable[..., Awaitable[object]], folder: str, *, auto: bool, interactive: bool
) -> int:
    screen, started, signalled = Screen(), anyio.Event(), anyio.Event()

    def on_event(entry: LogEntry) -> None:
        started.set()
        screen.on_event(entry)

    async def attend() -> None:
        await started.wait()
        await Prompter(project, screen).attend()
        tasks.cancel_scope.cancel()

    async def stop_on_signal() -> None:
        # After the first, a second Ctrl-C has its usual effect.
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            await anext(signals)
        signalled.set()
        tasks.cancel_scope.cancel()

    with screen.live(), first_failure():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(stop_on_signal)
            if interactive:
                tasks.start_soon(attend)
            await run(auto=auto, wait=interactive, on_text=screen.on_text, on_event=on_event)
            tasks.cancel_scope.cancel()
    if signalled.is_set():
        say(f"\nStopped, with nothing lost. Go on with: {text.typed('run', folder)}" if started.is_set() else "")
        return INTERRUPTED
    return await _report(project, folder, auto=auto)


async def _report(project: Project, folder: str, *, auto: bool) -> int:
    status = await project.status()
    if status.outcome == "failed" and not status.spend.usage.tokens:  # the key or the model is wrong
        raise BraboError("no_answer", status.inbox[0].title)
    if status.outcome == "unfinished":
        say(f"Another run is driving this project, and takes it up. Follow it with: {text.typed('status', folder)}")
        return DONE
    if status.outcome == "done":
        merged = sum(task.status is TaskStatus.DONE and bool(task.pull_request) for task in status.tasks)
        unneeded = sum(task.status is TaskStatus.DONE for task in status.tasks) - merged
        counts = f"{merged} of {len(status.tasks)} tasks merged" + f", {unneeded} needed no change" * bool(unneeded)
        say(f"\nDone: {counts}, in {status.folder}. Spend: {text.spend(status.spend)}.")
        if status.commands:
            say(f"To set it up and test it, there:\n{textwrap.indent(status.commands, '    ')}")
        return DONE
    say(f"\n{'Failed' if status.outcome == 'failed' else 'Waiting for you'}:\n\n{text.inbox(status.inbox, folder)}")
    if status.outcome == "failed":
        return FAILED
    say(f"\nThen go on with: {text.typed('run --auto' if auto else 'run', folder)}")
    return WAITING
