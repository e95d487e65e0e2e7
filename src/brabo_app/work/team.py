"""Everything that the handlers of one project work with."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Self

import anyio
from attrs import field, frozen

from brabo_app.container import Container
from brabo_app.log.project import ProjectLog
from brabo_app.loop.pool import ModelPool
from brabo_app.registry import split_model
from brabo_app.roles.role import Role
from brabo_app.settings import Settings
from brabo_app.work.effects import Effects
from brabo_app.work.places import Places
from brabo_app.work.reservations import Reservations
from brabo_app.work.sandbox import Sandbox
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.models.reasoning import is_module_developer
from brabo_core.policy.judge import Policy
from brabo_core.policy.permissions import Permissions, read_permissions
from brabo_core.ports.files import Files
from brabo_core.ports.git import GitHost, Remote
from brabo_core.ports.llm import Endpoint
from brabo_core.ports.reports import ReportReader
from brabo_core.ports.repository import Repository
from brabo_core.ports.scanner import AddedLine, Finding, Scanner
from brabo_core.turn.language import language_of_lines

OnAgentText = Callable[[str, str], Any]


@frozen
class Team:
    log: ProjectLog
    places: Places
    effects: Effects
    sandbox: Sandbox
    repository: Repository
    host: GitHost
    files: Files
    scanners: Sequence[Scanner]
    read_report: ReportReader
    models: ModelPool
    roles: Mapping[str, Role]
    listeners: Sequence[OnAgentText] = ()
    reservations: Reservations = field(factory=Reservations)

    @classmethod
    def wire(
        cls,
        container: Container,
        log: ProjectLog,
        places: Places,
        roles: Mapping[str, Role],
        listeners: Sequence[OnAgentText] = (),
    ) -> Self:
        settings = places.settings
        sandbox = Sandbox(log, places, container.broker(settings.sandbox), container.runner(settings.sandbox))
        host = container.git_host(places.repository, Remote())
        policy = Policy(_permissions(places), container.shell_parser(), bool(sandbox.broker), host.remote)
        return cls(
            log,
            places,
            Effects(log, policy),
            sandbox,
            container.repository(places.repository),
            host,
            container.files(),
            container.scanners(),
            container.report_reader(),
            model_pool(container, settings),
            roles,
            listeners,
        )

    @property
    def state(self) -> ProjectState:
        return self.log.state

    @property
    def settings(self) -> Settings:
        return self.places.settings

    @property
    def language(self) -> str | None:
        """For what the system itself writes."""
        return self.settings.language or language_of_lines(self.state.session.brief if self.state.session else "")

    @property
    def conversing(self) -> list[str]:
        return [name for name, role in self.roles.items() if not role.must_finish_with]

    def role(self, agent: str) -> Role:
        if (name := "developer" if is_module_developer(agent) else agent) not in self.roles:
            raise Refusal("unknown_role", f"{agent} is a role that a host added; pass it in roles= to go on.")
        return self.roles[name]

    async def read_if_there(self, folder: Path, path: str) -> bytes | None:
        try:
            return await self.files.read(folder, path)
        except Refusal as refusal:
            if refusal.code != "file_not_found":
                raise
            return None

    def stream(self, agent: str, text: str) -> None:
        for listener in self.listeners:
            listener(agent, text)

    def hold(self, name: str) -> AbstractAsyncContextManager[None]:
        return self.log.store.hold(f"{self.log.project}/{name}")

    async def advance(self, task: Task, *events: Event, actor: str = "system") -> None:
        """Record what became of a task, unless the person has taken it away in the meantime."""

        def unless_taken(state: ProjectState) -> Sequence[Event]:
            if state.tasks[task.id].interventions != task.interventions:
                raise Refusal("task_taken", f"The person has sent back or dropped {task.id}.")
            return events

        await self.log.write(unless_taken, actor=actor)

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self.models.aclose()

    async def scan(self, lines: Sequence[AddedLine]) -> list[Finding]:
        return [finding for scanner in self.scanners for finding in await scanner.scan(lines)]


def model_pool(container: Container, settings: Settings) -> ModelPool:
    endpoint = Endpoint(settings.base_url or None, settings.api_key or None)
    endpoints = {split_model(settings.model)[0]: endpoint} if settings.model else {}
    return ModelPool(container.registry(), endpoints, {name: each.info(name) for name, each in settings.models.items()})


def _permissions(places: Places) -> Permissions:
    """They live with the state, where no agent can write."""
    try:
        return read_permissions(places.permissions.read_bytes(), str(places.permissions))
    except (FileNotFoundError, NotADirectoryError):
        return Permissions()
    except OSError as error:
        raise Refusal("invalid_permissions", f"{places.permissions} cannot be read: {error.strerror}.") from error
