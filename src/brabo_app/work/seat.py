"""One agent at work: its conversation, and what its tools act on."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar, cast

import anyio
from attrs import field

from brabo_app.loop.spec import Decide
from brabo_app.work.sandbox import Shell
from brabo_app.work.team import Team
from brabo_core.delivery.tasks import Task
from brabo_core.errors import InfraError
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.policy.actions import Effect
from brabo_core.turn.transcript import Transcript
from brabo_core.values import frozen

E = TypeVar("E", bound=Event)
_UNTIL_STOPPED_SECONDS = 10


@frozen
class Seat:
    team: Team
    agent: str
    thread: str
    workspace: Path | None = None
    assigned: Task | None = None
    shell: Shell | None = None
    consultation: str = ""
    transcript: Transcript = field(factory=Transcript)

    @property
    def session(self) -> str:
        return self.consultation or self.team.state.session_id

    @property
    def task(self) -> Task:
        """As it stood when the agent was handed it."""
        assert self.assigned, "a role with task tools is given a task"
        return self.assigned

    @property
    def folder(self) -> Path:
        assert self.workspace, "a role with file tools is given a workspace"
        return self.workspace

    async def write(self, decide: Decide) -> Sequence[Event]:
        return await self.apply(lambda _: decide(self.transcript))

    async def apply(self, rule: Callable[[ProjectState], Sequence[E]]) -> Sequence[E]:
        """Run one of the core's rules in this agent's name."""
        return cast("Sequence[E]", await self.team.log.journal.write(rule, self.session, self.thread, self.agent))

    async def create(self, rule: Callable[[ProjectState], E]) -> E:
        return (await self.apply(lambda state: [rule(state)]))[0]

    @asynccontextmanager
    async def perform(
        self, call_id: str, effect: Effect, detail: Callable[[], Awaitable[str]] | None = None
    ) -> AsyncIterator[None]:
        key = f"{self.thread} {call_id}"
        try:
            async with self.team.effects.perform(key, effect, detail, thread=self.thread, actor=self.agent):
                yield
        except InfraError as error:
            if error.code.startswith("runner_"):  # its leaving is about to stop this job: pay for no step before that
                await anyio.sleep(_UNTIL_STOPPED_SECONDS)
            raise
