"""A run: checked, recorded, driven, and stopped cleanly."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress

import anyio

from brabo_app.container import Container
from brabo_app.work.driver import Driver, OnEvent
from brabo_app.work.preflight import preflight
from brabo_app.work.team import Team
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.changes import ChangeRequest, request_change
from brabo_core.flow.commands import check_run_fits, open_direct_session, open_session, start_run
from brabo_core.flow.due import due, is_done
from brabo_core.flow.events import RunStopped, SessionOpened
from brabo_core.flow.state import ProjectState
from brabo_core.ports.queue import Queue
from brabo_core.ports.store import Busy

Request = ChangeRequest | str | None


async def run(
    team: Team, container: Container, request: Request, on_event: OnEvent | None, *, auto: bool, wait: bool, by: str
) -> None:
    """On a brief, on one change, or with neither on whatever is due."""
    log, started = team.log, team.settings.as_run(auto=auto)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(team.aclose)
        _opening(team.state, request, str(team.places.folder))  # only for its refusals
        check_run_fits(team.state, started)
        await preflight(team, container.registry())
        try:
            await stack.enter_async_context(log.store.hold(f"{log.project}/driver", wait=False))
        except Busy:
            if isinstance(request, ChangeRequest):  # the run that is going takes it up
                return await _open(team, request, by)
            message = f"Another run is driving {team.places.folder}; decide its inbox, or stop it."
            raise Refusal("already_running", message) from None
        queue = _queue(team, container)
        stack.push_async_callback(_shielded, queue.aclose)
        for folder in (team.places.state, team.places.work) if queue.shared else ():
            folder.mkdir(parents=True, exist_ok=True)  # by which a worker knows that it shares the volume
        await log.refresh()
        driver = Driver(team, queue, on_event)
        await _open(team, request, by)
        await log.write(lambda state: start_run(state, started))
        try:
            if team.state.trunk:
                await team.repository.open(team.settings.trunk or team.state.trunk)
                await team.sandbox.sweep()
            await driver.drive(wait=wait)
        finally:
            with anyio.CancelScope(shield=True):
                await log.write(lambda state: [_stop(state)])
                await log.journal.checkpoint()
                with suppress(OSError):  # whoever was listening has gone, which is why the run is ending
                    await driver.report()


def _queue(team: Team, container: Container) -> Queue:
    """A runner is connected to this process alone, so no worker could do its project's jobs."""
    queue: Queue = container.queue()
    if queue.shared and team.machine.link:
        queue = container.registry().plugins.factory("queue", "in-process")(team.settings.store_url)
    return queue


def _opening(state: ProjectState, request: Request, folder: str) -> Sequence[Event]:
    if isinstance(request, ChangeRequest):
        return [*open_direct_session(state, request.change, folder), *request_change(state, request)]
    return [] if request is None else open_session(state, request, folder)


async def _open(team: Team, request: Request, by: str) -> None:
    async with team.hold("sessions"):
        state, folder = await team.log.refresh(), str(team.places.folder)
        new = any(isinstance(event, SessionOpened) for event in _opening(state, request, folder))
        session = f"s{state.sessions + 1}" if new else state.session_id
        await team.log.journal.write(lambda state: _opening(state, request, folder), session, actor=by)


async def _shielded(close: Callable[[], Awaitable[None]]) -> None:
    with anyio.CancelScope(shield=True):
        await close()


def _stop(state: ProjectState) -> RunStopped:
    return RunStopped("interrupted" if due(state, time.time()) else "done" if is_done(state) else "waiting")
