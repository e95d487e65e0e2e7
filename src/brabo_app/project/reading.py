"""Views of a project. Any role may read them."""

from collections.abc import AsyncIterator, Collection, Sequence

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import EVENT_TYPES
from brabo_app.project.base import ProjectBase
from brabo_app.views import records
from brabo_app.views.backlog import BacklogView, backlog
from brabo_app.views.cost import CostReport, cost_report
from brabo_app.views.inbox import Waiting, inbox
from brabo_app.views.status import Status, status
from brabo_app.work.places import Places
from brabo_core.errors import Refusal
from brabo_core.planning.questions import Decision


class Reading(ProjectBase):
    async def status(self) -> Status:
        log = await self._open()
        return status(log.state, Places(log.project, self.folder, self._wiring.settings))

    async def inbox(self) -> Sequence[Waiting]:
        return inbox((await self._open()).state)

    async def backlog(self) -> BacklogView:
        return backlog((await self._open()).state)

    async def rules(self) -> Sequence[records.RuleView]:
        return records.rules((await self._open()).state)

    async def decisions(self) -> Sequence[Decision]:
        return list((await self._open()).state.questions.decisions)

    async def questions(self, *, answered: bool = False) -> Sequence[records.QuestionView]:
        """The open ones, and with `answered` the others too."""
        return records.questions((await self._open()).state, answered=answered)

    async def cost(self) -> CostReport:
        return cost_report((await self._open()).state)

    async def log(
        self, *, after: int = 0, types: Collection[str] | None = None, follow: bool = False
    ) -> AsyncIterator[LogEntry]:
        """Every event after a position, once and in order. With `follow`, those to come as well."""
        if unknown := set(types or ()) - EVENT_TYPES:
            raise Refusal(
                "unknown_event_type", f"No event is named {min(unknown)!r}: {', '.join(sorted(EVENT_TYPES))}."
            )
        async for entry in (await self._open()).entries(after=after, types=types, follow=follow):
            yield entry
