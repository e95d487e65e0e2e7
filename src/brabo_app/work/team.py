"""Everything that the handlers of one project work with."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import anyio
from attrs import field

from brabo_app.log.project import ProjectLog
from brabo_app.loop.pool import ModelPool
from brabo_app.registry import split_model
from brabo_app.settings import Settings
from brabo_app.wiring import Wiring
from brabo_app.work.effects import Effects
from brabo_app.work.machine import Machine
from brabo_app.work.places import Places
from brabo_app.work.reservations import Reservations
from brabo_app.work.sandbox import Sandbox
from brabo_core.agents import role_name
from brabo_core.delivery.findings import unwaived
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.policy.judge import Policy
from brabo_core.ports.files import Files
from brabo_core.ports.git import GitHost
from brabo_core.ports.llm import Endpoint
from brabo_core.ports.reports import ReportReader
from brabo_core.ports.repository import Repository
from brabo_core.ports.scanner import AddedLine, Finding, Scanner
from brabo_core.ports.search import Embedder, Index
from brabo_core.turn.language import language_of_lines
from brabo_core.values import frozen

if TYPE_CHECKING:
    from brabo_app.roles.role import Role
    from brabo_app.roles.templates import Templates
    from brabo_app.wiring import Adapters

OnAgentText = Callable[[str, str], Any]


@frozen
class Team:
    log: ProjectLog
    places: Places
    effects: Effects
    sandbox: Sandbox
    machine: Machine
    _wiring: Wiring
    listeners: Sequence[OnAgentText] = ()
    reservations: Reservations = field(factory=Reservations)
    title_vectors: dict[str, Sequence[float]] = field(factory=dict)
    _scanners: dict[str, Scanner] = field(factory=dict)

    @classmethod
    def wire(cls, wiring: Wiring, log: ProjectLog, places: Places, listeners: Sequence[OnAgentText] = ()) -> Self:
        """The rest is built when first used, so that a command which needs little starts quickly."""
        machine = Machine(wiring.adapters, places)

        def policy() -> Policy:
            parse = wiring.adapters.shell_parser()
            return Policy(places.read_permissions(), parse, bool(machine.broker), machine.host.remote)

        return cls(log, places, Effects(log, policy), Sandbox(log, places, machine), machine, wiring, listeners)

    @functools.cached_property
    def models(self) -> ModelPool:
        return model_pool(self._wiring.adapters, self.settings)

    @property
    def roles(self) -> "Mapping[str, Role]":
        return self._wiring.roles

    @property
    def templates(self) -> "Templates":
        return self._wiring.templates

    @property
    def read_report(self) -> ReportReader:
        return self._wiring.adapters.report_reader()

    def index(self) -> Index:
        return self._wiring.adapters.index()

    def embedder(self) -> Embedder | None:
        return self._wiring.adapters.embedder()

    def scanner(self, name: str) -> Scanner:
        if name not in self._scanners:
            self._scanners[name] = self._wiring.adapters.scanner(name)
        return self._scanners[name]

    @property
    def repository(self) -> Repository:
        return self.machine.repository

    @property
    def host(self) -> GitHost:
        return self.machine.host

    @property
    def files(self) -> Files:
        return self.machine.files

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
        return self._wiring.conversing

    def role(self, agent: str) -> "Role":
        if (name := role_name(agent)) not in self.roles:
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

    async def sync_trunk(self) -> str:
        """Its head, after what the person has put there: on the git host if there is one, else in their folder."""
        return await (self.host.follow_trunk() if self.host.remote else self.repository.sync())

    async def scan(self, lines: Sequence[AddedLine], scanners: Iterable[str]) -> dict[str, Finding]:
        """By fingerprint, and without what the person has waived."""
        findings = [finding for name in scanners for finding in await self.scanner(name).scan(lines)]
        return unwaived(findings, lines, self.state.execution.waived)


def model_pool(adapters: "Adapters", settings: Settings) -> ModelPool:
    endpoint = Endpoint(settings.base_url or None, settings.api_key or None)
    endpoints = {split_model(settings.model)[0]: endpoint} if settings.model else {}
    return ModelPool(adapters.registry(), endpoints, {name: each.info(name) for name, each in settings.models.items()})
