"""Workers, the runner, and moving or checking a project's log."""

import os
import signal
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, BinaryIO

import click

from brabo_app.cli.base import command, dir_option, json_option, open_brabo, say, say_json

_STORE = click.option("--store", metavar="URL", help="Another store than the configured one.")
TICKET_VARIABLE = "BRABO_RUNNER_TICKET"


@command
async def worker() -> None:
    """Run the jobs of every project on the shared queue, until stopped."""
    async with open_brabo() as brabo:
        await _until_signalled(lambda: brabo.work(on_ready=lambda: say("Working.")))


@command
@click.argument("url")
@dir_option
@click.option("--sandbox", metavar="NAME", help="docker, bubblewrap or local. [default: the first that works]")
@click.option("--terminal", is_flag=True, help="Let yourself open this machine's shell from the host.")
@click.option("--mirror", type=click.Path(file_okay=False, path_type=Path), help="Keep a copy of the project here.")
async def runner(url: str, folder: str, terminal: bool, mirror: Path | None, **settings: Any) -> None:
    """Serve a folder to the Brabo host at URL, which runs its project's team.

    It reads the host's ticket from BRABO_RUNNER_TICKET, or asks for it.
    """
    ticket = os.environ.pop(TICKET_VARIABLE, "") or click.prompt("Ticket", hide_input=True, err=True)
    async with open_brabo(**settings) as brabo:
        await _until_signalled(
            lambda: brabo.serve_runner(url, ticket, folder, terminal=terminal, mirror=mirror, on_status=say)
        )


@command
@dir_option
async def ticket(folder: str) -> None:
    """Print a ticket with which one `brabo runner` can join, within ten minutes."""
    async with open_brabo(sandbox="runner") as brabo:
        say(await brabo.project(folder).runner_ticket())


@command
@dir_option
@_STORE
async def export(folder: str, store: str | None) -> None:
    """Write the project's whole log to the output, for `brabo import`."""
    async with open_brabo(store=store) as brabo:
        async for line in brabo.project(folder).export():
            sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


@command
@click.argument("file", type=click.File("rb"))
@click.option("--trust", is_flag=True, help="Accept the provider's and git host's addresses that it remembers.")
@_STORE
async def import_(file: BinaryIO, trust: bool, store: str | None) -> None:
    """Put an exported project in the store. FILE may be - for the input."""
    async with open_brabo(store=store) as brabo:
        project = await brabo.import_project(file, trust=trust)
        say(f"Imported the project of {project.folder}: {await project.verify():,} events.")


@command
@dir_option
@_STORE
@json_option
async def verify(folder: str, store: str | None, as_json: bool) -> None:
    """Check that the log has no gap, and that every event can be read."""
    async with open_brabo(store=store) as brabo:
        events = await brabo.project(folder).verify()
    say_json({"events": events}) if as_json else say(f"{events:,} events, numbered with no gap.")


async def _until_signalled(serve: Callable[[], Coroutine[Any, Any, None]]) -> None:
    import anyio

    from brabo_app.concurrency import first_failure

    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals, first_failure():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(serve)
            await anext(signals)
            tasks.cancel_scope.cancel()


COMMANDS = (worker, runner, ticket, export, import_, verify)
