"""Following a project as it goes, and the views that a host's screens are made of.

Each view is imported when first asked for, so that a command which needs none starts quickly.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from brabo_app.log.project import ProjectLog
from brabo_app.project.base import PERSON, By, ProjectBase
from brabo_core.errors import Refusal
from brabo_core.flow.threads import agent_thread
from brabo_core.policy.access import Access, as_person
from brabo_core.text import shorten
from brabo_core.turn.messages import Attachment

if TYPE_CHECKING:
    from brabo_app.log.feed import Subscription
    from brabo_app.views.architecture import ArchitectureView
    from brabo_app.views.context import ContextSummary
    from brabo_app.views.conversation import Conversation
    from brabo_app.views.history import History
    from brabo_app.views.spending import SpendSeries
    from brabo_app.work.machine import Machine

T = TypeVar("T")


def _sees_reasoning(by: By) -> bool:
    return as_person(by).role.covers(Access.DEVELOPER)


class Watching(ProjectBase):
    """Any role may read these. A model's reasoning is left out below `developer`."""

    def subscribe(self, *, after: int | None = 0, by: By = PERSON) -> "Subscription":
        """Every `LogEntry` after a position, once and in order, whoever wrote it; with None, from now on.

        Between them comes the `AgentText` of the turns that this process begins while anyone is subscribed.
        A project can be subscribed to before its brief.
        """
        from brabo_app.log.feed import Feed, Subscription

        async def opening() -> Feed:
            return self._kept(await self._open(must_exist=False), Feed, self._listeners)

        return Subscription(opening, after, reasoning=_sees_reasoning(by))

    async def history(
        self, *, after: int = 0, limit: int = 200, types: Sequence[str] = (), by: By = PERSON
    ) -> "History":
        """One page of the log."""
        from brabo_app.views.history import history

        return await history(await self._open(), after, limit, types, reasoning=_sees_reasoning(by))

    async def conversation(
        self, agent: str, *, session: str | None = None, before: int | None = None, limit: int = 50, by: By = PERSON
    ) -> "Conversation":
        """An agent's latest messages, or those before a position.

        `session` names an earlier session or a consultation; for the agent `dev`, a task.
        """
        from brabo_app.views.conversation import conversation

        log = await self._open(must_exist=session is None)
        session = session or log.state.session_id
        begun = agent_thread(session, agent) in log.state.threads or (session in log.state.tasks and agent == "dev")
        if not (begun or (session == log.state.session_id and agent in self._wiring.roles)):
            named = f"{shorten(agent, 40)!r} in {shorten(session, 40)!r}"
            raise Refusal("unknown_conversation", f"There is no conversation with {named}.")
        conversing = self._wiring.conversing
        return await conversation(log, agent, session, before, limit, reasoning=_sees_reasoning(by), roles=conversing)

    async def attachment(self, position: int, index: int) -> Attachment:
        """A file sent with the message at a position. Pages and subscriptions carry only its name and type."""
        from brabo_app.views.history import attachment

        return await attachment(await self._open(), position, index)

    async def context(self, *, session: str | None = None) -> "ContextSummary":
        """The rules, decisions, artifacts and touched files of a whole session: the current one, unless named."""
        from brabo_app.views.context import Contexts

        log = await self._open()

        def wire() -> "Machine":
            from brabo_app.work.machine import Machine

            return Machine(self._wiring.adapters, self._places(log))

        return await self._kept(log, Contexts).summary(session or log.state.session_id, wire)

    async def architecture(self) -> "ArchitectureView":
        """The module map, contracts, image, C4 diagram and ADRs, and the infra pull requests still in review."""
        from brabo_app.views.architecture import architecture

        return architecture((await self._open()).state)

    async def spend_over_time(self, *, points: int = 60) -> "SpendSeries":
        """Spend in equal steps, the shortest that need no more than `points`."""
        from brabo_app.views.spending import spend_series

        return spend_series((await self._open()).state.ledger, points)

    def _kept(self, log: ProjectLog, make: Callable[..., T], *arguments: object) -> T:
        """One for each log: a folder that is started afresh has a new one."""
        if make not in self._followers or self._followers[make][0] is not log:
            self._followers[make] = log, make(log, *arguments)
        kept: T = self._followers[make][1]
        return kept

    @cached_property
    def _followers(self) -> dict[object, tuple[ProjectLog, Any]]:
        return {}
