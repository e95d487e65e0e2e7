"""Both ends of a runner: the host lets it in and logs its comings and goings, and its own machine dials."""

import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from brabo_app.container import Container
from brabo_app.log.project import ProjectLog
from brabo_app.work.machine import check_broker, choose_sandbox
from brabo_core.errors import Refusal
from brabo_core.ports.git import Remote
from brabo_core.ports.remote import RunnerInfo
from brabo_core.ports.store import Store
from brabo_core.sandbox.runners import RunnerJoined, RunnerLeft
from brabo_core.values import frozen


@frozen
class Doorman:
    store: Callable[[], Store]
    catch_up: Callable[[ProjectLog], Awaitable[None]]
    """Does what had to wait for the runner."""

    async def admit(self, project: str, ticket: str) -> str:
        following = f"{project}.{secrets.token_urlsafe(32)}"
        await (await self._log(project)).write(lambda state: state.runners.admit(ticket, following, time.time()))
        return following

    async def on_join(self, project: str, info: RunnerInfo) -> None:
        log = await self._log(project)
        person = log.state.runners.find(info.ticket, time.time()).person
        await log.record(
            RunnerJoined(person, info.folder, tuple(sorted(info.capabilities)), info.sandboxed), actor=person
        )
        await self.catch_up(log)

    async def on_leave(self, project: str) -> None:
        await (await self._log(project)).record(RunnerLeft())

    async def _log(self, project: str) -> ProjectLog:
        await (log := ProjectLog(self.store(), project)).refresh()
        return log


async def serve_runner(
    container: Container, url: str, ticket: str, folder: Path, options: Mapping[str, object]
) -> None:
    settings, (project, dot, _) = container.settings(), ticket.partition(".")
    if not dot:
        raise Refusal("invalid_ticket", "That is not a ticket; copy the whole line that the host gave.")
    sandbox = await choose_sandbox(container, settings.sandbox)
    await check_broker(broker := container.broker(sandbox))
    remote = Remote(settings.git_remote, settings.git_token)
    await container.registry().serve_runner(
        url,
        project,
        ticket,
        folder,
        settings.home,
        broker=broker,
        runner=container.runner(sandbox),
        git_host=lambda paths: container.git_host(settings.git_host, paths, remote),
        **options,
    )
