"""One project: running its team, reading its state, and the person's decisions."""

import itertools
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from brabo_app.container import Container
from brabo_app.log.entries import LogEntry
from brabo_app.log.project import EVENT_TYPES, ProjectLog, stream_of
from brabo_app.settings import Settings
from brabo_app.views.backlog import BacklogView, backlog
from brabo_app.views.cost import CostReport, cost_report
from brabo_app.views.inbox import READY, Waiting, inbox
from brabo_app.views.status import Status, status
from brabo_app.work.places import Places, project_id
from brabo_core.delivery import reviews
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow import commands
from brabo_core.flow.events import Retried, RunStarted
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import agent_thread
from brabo_core.ports.broker import Network
from brabo_core.turn.messages import Attachment

if TYPE_CHECKING:
    from brabo_app.work.runs import Merge
    from brabo_app.work.team import OnAgentText, Team

PERSON = "person"


class Project:
    """Decisions may be made while a run is going, in this process or another, or between runs.

    Each takes `by`, the name that the log keeps, and raises `Refusal` without writing if its rule says no.
    """

    def __init__(self, folder: Path, container: Container, settings: Callable[[RunStarted | None], Settings]) -> None:
        self.folder = folder
        self._container = container
        self._settings = settings
        self._log: ProjectLog | None = None
        self._generation = 1

    async def run(
        self,
        brief: str | None = None,
        *,
        auto: bool = False,
        wait: bool = False,
        on_text: "OnAgentText | None" = None,
        on_event: Callable[[LogEntry], object] | None = None,
    ) -> Status:
        """Start on a brief, or go on, until all that is left needs the person. Cancelling it loses nothing.

        `auto` accepts suggestions and approves what the policy lets it, never a merge. `wait` stays for the
        person's decisions until the project is done. `on_text(agent, text)` gets replies as they stream,
        and `on_event` each entry of the log.
        """
        from brabo_app.work import runs

        log = await self._open(must_exist=brief is None)
        if brief is not None and log.state.trunk and not (self.folder / ".git").exists():
            log = ProjectLog(log.store, project_id(self.folder, self._generation + 1))
        await runs.run(self._team(log, on_text), self._container, brief, on_event, auto=auto, wait=wait)
        return await self.status()

    async def status(self) -> Status:
        log = await self._open()
        return status(log.state, Places(log.project, self.folder, self._container.settings()))

    async def inbox(self) -> Sequence[Waiting]:
        return inbox((await self._open()).state)

    async def backlog(self) -> BacklogView:
        return backlog((await self._open()).state)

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

    async def diff(self, task: str) -> str:
        """The diff of a task's pull request, by the task's id or the pull request's number."""
        log = await self._open()
        if not (found := reviews.find_task(log.state.tasks, task)).pull_request:
            raise Refusal("no_pull_request", f"{found.id} has no pull request yet.")
        host = self._container.git_host(Places(log.project, self.folder, self._container.settings()).repository)
        diff: str = await host.diff(found.pull_request)
        return diff

    async def answer(self, question: str, text: str | None = None, *, by: str = PERSON) -> None:
        """With no text, accept the suggestion."""
        await self._decide(lambda state: state.questions.answer(question, text), by)

    async def approve(self, id: str, *, by: str = PERSON) -> None:
        """Approve an action, or with `"ready"` send the Creative's rules on to the PO."""
        if id.lower() == READY:
            await self._decide(lambda state: [commands.confirm_ready(state)], by)
        else:
            await self._decide(lambda state: commands.decide_action(state, id, True, by), by)

    async def deny(self, id: str, reason: str = "", *, by: str = PERSON) -> None:
        """The reason goes back to whoever proposed it."""
        if id.lower() == READY:
            await self.chat("creative", reason, by=by)
        else:
            await self._decide(lambda state: commands.decide_action(state, id, False, by, reason), by)

    async def chat(self, agent: str, text: str, *, attachments: Sequence[Attachment] = (), by: str = PERSON) -> None:
        """Leave a message for the next turn of a planning agent."""
        log = await self._open()
        thread = agent_thread(log.state.session_id, agent)
        await log.write(lambda state: [commands.queue_message(state, agent, text, tuple(attachments))], thread, by)

    async def merge(self, task: str, *, commit: str | None = None, by: str = PERSON) -> "Merge":
        """Merge a reviewed pull request and fast-forward the folder. With `commit`, only if that is its head."""
        from brabo_app.work import runs

        return await runs.merge(self._team(await self._open()), task, commit, by)

    async def reject(self, task: str, comment: str, *, by: str = PERSON) -> None:
        """Send a pull request back to its developer. It spends no correction."""
        await self._take(task, lambda found: reviews.reject(found, comment), by)

    async def unblock(self, task: str, note: str = "", *, by: str = PERSON) -> None:
        await self._take(task, lambda found: reviews.unblock(found, note), by)

    async def cancel(self, task: str, reason: str = "", *, by: str = PERSON) -> None:
        """Drop a task. Its pull request is closed, and its branch stays."""
        from brabo_app.work import runs

        await self._take(task, lambda found: reviews.cancel(found, reason), by)
        log = await self._open()
        await runs.finish(self._team(log), reviews.find_task(log.state.tasks, task).id)

    async def retry(self, *, by: str = PERSON) -> None:
        """Have a run that is going take up whatever failed or hit a cap. A new run does so by itself."""
        await self._decide(lambda _: [Retried()], by)

    async def set_network(self, granted: bool, *, by: str = PERSON) -> None:
        def change(state: ProjectState) -> list[Event]:
            if state.sandbox is None:
                raise Refusal(
                    "no_sandbox", "The sandbox has not started yet; you will be asked if it needs the network."
                )
            return [evolve(state.sandbox, network=Network.EGRESS if granted else Network.NONE)]

        await self._decide(change, by)

    async def _take(self, reference: str, rule: Callable[[Task], Sequence[Event]], by: str) -> None:
        def take(state: ProjectState) -> list[Event]:
            task = reviews.find_task(state.tasks, reference)
            return [*rule(task), *state.actions.withdraw(task.id, f"Withdrawn by {by}.")]

        await self._decide(take, by)

    async def _decide(self, rule: Callable[[ProjectState], Sequence[Event]], by: str) -> None:
        await (await self._open()).write(rule, actor=by)

    def _team(self, log: ProjectLog, on_text: "OnAgentText | None" = None) -> "Team":
        from brabo_app.work.team import Team

        return Team.wire(self._container, log, Places(log.project, self.folder, self._settings(log.state.run)), on_text)

    async def _open(self, *, must_exist: bool = True) -> ProjectLog:
        store = self._container.store()
        for following in itertools.count(self._generation + 1):
            if not await store.head(stream_of(project_id(self.folder, following))):
                break
            self._generation = following
        if self._log is None or self._log.project != project_id(self.folder, self._generation):
            self._log = ProjectLog(store, project_id(self.folder, self._generation))
        if (await self._log.refresh()).session is None and must_exist:
            raise Refusal("no_project", f'There is no project in {self.folder}; start one with `brabo run "BRIEF"`.')
        return self._log
