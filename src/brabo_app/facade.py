"""The team's facade. The command line calls nothing else."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import anyio

from brabo_app.log.project import CODEC, ProjectLog, folder_of, stream_of
from brabo_app.project import Project
from brabo_app.registry import Adapter, PluginProblem, Registry
from brabo_app.settings import Settings, real_path
from brabo_app.wiring import Wiring
from brabo_core.errors import Refusal
from brabo_core.ports.llm import ModelInfo

if TYPE_CHECKING:
    from brabo_app.container import Container
    from brabo_app.roles.role import Role
    from brabo_app.views.doctor import Check
    from brabo_app.work.team import Team
    from brabo_core.ports.remote import AsgiApp

__all__ = ["Brabo", "Project"]


class Brabo:
    """Takes any field of `Settings` as a keyword. It touches no global state, so a process may have several."""

    def __init__(
        self,
        model: str | None = None,
        *,
        prompts: Mapping[str, str] | None = None,
        roles: "Mapping[str, Role] | None" = None,
        plugins: Iterable[object] = (),
        environ: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> None:
        given = {name: value for name, value in {"model": model, **settings}.items() if value is not None}
        self._wiring = Wiring(given, Registry(plugins, environ), prompts or {}, roles or {})
        self.settings: Settings = self._wiring.settings
        if prompts or roles:
            _ = self._wiring.roles  # a mistake in them is refused here
        self._projects: dict[Path, Project] = {}

    @property
    def container(self) -> "Container":
        """Override any of its providers before the first use of a project."""
        return self._wiring.container

    def project(self, folder: str | os.PathLike[str] = ".") -> Project:
        """The project of a folder. Nothing is read or created until it is used."""
        path = real_path(folder)
        if path not in self._projects:
            self._projects[path] = Project(path, self._wiring)
        return self._projects[path]

    async def projects(self) -> Sequence[Project]:
        """Every project in the store, by its folder."""
        store = self._wiring.store
        folders = [await folder_of(store, stream) for stream in await store.streams(stream_of(""))]
        return [self.project(folder) for folder in sorted(set(filter(None, folders)))]

    async def import_project(self, lines: Iterable[bytes], *, trust: bool = False) -> Project:
        """From the lines of `Project.export`. Without `trust`, it may name no address that the settings do not."""
        from brabo_app.log import archive

        store, own = self._wiring.store, None if trust else (self.settings.base_url, self.settings.git_remote)
        return self.project(await folder_of(store, (await archive.restore(store, lines, CODEC, own))[-1]))

    async def work(self, *, on_ready: Callable[[], object] = lambda: None) -> None:
        """Be a worker until cancelled: run the jobs of every project on the shared queue."""
        from brabo_app.work.worker import Worker

        queue = self.container.queue()
        try:
            await Worker(self._wiring.store, queue, self._team_of).work(on_ready)
        finally:
            with anyio.CancelScope(shield=True):
                await queue.aclose()

    @cached_property
    def runner_endpoint(self) -> "AsgiApp":
        """The ASGI WebSocket application that runners dial. A ticket is its only credential."""
        from brabo_app.work.decisions import finish
        from brabo_app.work.runners import Doorman

        async def catch_up(log: ProjectLog) -> None:
            if folder := await folder_of(log.store, log.journal.stream):
                await finish(self._team_of(Path(folder), log))

        doorman = Doorman(lambda: self._wiring.store, catch_up)
        return self._wiring.registry.runner_hub.endpoint(doorman.admit, doorman.on_join, doorman.on_leave)

    async def serve_runner(
        self,
        url: str,
        ticket: str,
        folder: str | os.PathLike[str] = ".",
        *,
        terminal: bool = False,
        mirror: Path | None = None,
        on_status: Callable[[str], object] = lambda _: None,
    ) -> None:
        """Be a project's runner until cancelled, with this machine's own sandbox and git host settings."""
        from brabo_app.work.runners import serve_runner

        options = {"terminal": terminal, "mirror": mirror, "on_status": on_status}
        await serve_runner(self.container, url, ticket.strip(), real_path(folder), options)

    async def doctor(self) -> "Sequence[Check]":
        from brabo_app.views.doctor import examine

        return await examine(self._wiring)

    async def models(self, provider: str | None = None) -> Sequence[ModelInfo]:
        """A provider's whole catalogue, with the prices that budgets would use."""
        from brabo_app.work.preflight import no_provider_message
        from brabo_app.work.team import model_pool

        registry = self._wiring.registry
        if not (name := provider or self.settings.model.partition(":")[0]):
            raise Refusal("no_model", no_provider_message(registry))
        settings = self._wiring.settings_after(None, model=f"{name}:*")
        pool = model_pool(self.container, settings)
        try:
            if not pool.provider(name).capabilities.list_models:
                raise Refusal("no_catalogue", f"{name} does not list its models.")
            listed = await pool.provider(name).models()
            return [pool.model(f"{name}:{info.id}").combined_with(info) for info in listed]
        finally:
            await pool.aclose()

    def plugins(self) -> tuple[Sequence[Adapter], Sequence[PluginProblem]]:
        """Every adapter on offer, and every plugin that failed to load or repeats a name."""
        return self._wiring.registry.plugins.survey()

    def _team_of(self, folder: Path, log: ProjectLog) -> "Team":
        return self.project(folder)._team(log)

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._wiring.registry.aclose()  # a store that the host put in is the host's to close

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
