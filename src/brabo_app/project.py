"""One project: running its team, reading its state, and the person's decisions."""

import itertools
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import EVENT_TYPES, ProjectLog, stream_of
from brabo_app.views import records
from brabo_app.views.backlog import BacklogView, backlog
from brabo_app.views.cost import CostReport, cost_report
from brabo_app.views.inbox import Waiting, inbox
from brabo_app.views.status import Status, status
from brabo_app.wiring import Wiring
from brabo_app.work.places import Places, project_id
from brabo_core.delivery import reviews
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow import backlog_commands, commands, handoffs
from brabo_core.flow.events import Retried
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.questions import Decision
from brabo_core.ports.broker import Network
from brabo_core.turn.messages import Attachment

if TYPE_CHECKING:
    from brabo_app.work.chats import ChatReply
    from brabo_app.work.runs import Merge
    from brabo_app.work.team import OnAgentText, Team

PERSON = "person"


class Project:
    """Decisions may be made while a run is going, in this process or another, or between runs.

    Each takes `by`, the name that the log keeps, and raises `Refusal` without writing if its rule says no.
    """

    def __init__(self, folder: Path, wiring: Wiring) -> None:
        self.folder = folder
        self._wiring = wiring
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
        by: str = PERSON,
    ) -> Status:
        """Start on a brief, or go on, until all that is left needs the person. Cancelling it loses nothing.

        `auto` accepts suggestions and approves what the policy lets it, never a merge. `wait` stays for the
        person's decisions until the project is done. `on_text(agent, text)` gets replies as they stream,
        and `on_event` each entry of the log. Whoever gives the brief (`by`) alone answers its questions.
        """
        from brabo_app.work import runs

        log = await self._open(must_exist=brief is None)
        if brief is not None and log.state.trunk and not (self.folder / ".git").exists():
            log = ProjectLog(log.store, project_id(self.folder, self._generation + 1))
        await runs.run(self._team(log, on_text), self._wiring.container, brief, on_event, auto=auto, wait=wait, by=by)
        return await self.status()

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

    async def diff(self, task: str) -> str:
        """The diff of a task's pull request, by the task's id or the pull request's number."""
        log = await self._open()
        found = log.state.proposals.referred_to(task) or reviews.find_task(log.state.tasks, task)
        if not found.pull_request:
            raise Refusal("no_pull_request", f"{found.id} has no pull request yet.")
        host = self._team(log).host
        diff: str = await host.diff(found.pull_request)
        return diff

    async def answer(self, question: str, text: str | None = None, *, by: str = PERSON) -> None:
        """With no text, accept the suggestion."""
        await self._decide(lambda state: state.questions.answer(question, text, by), by)

    async def approve(self, id: str, *, by: str = PERSON) -> None:
        """Approve an action, accept an offered handoff, or with `"ready"` send the Creative's rules on to the PO."""
        await self._decide(lambda state: commands.approve(state, id, by), by)

    async def deny(self, id: str, reason: str = "", *, by: str = PERSON) -> None:
        """Deny an action, decline a handoff or dismiss a specialist. The reason reaches the agents."""
        await self._decide(lambda state: commands.deny(state, id, reason, by), by)

    async def send(self, agent: str, text: str, *, attachments: Sequence[Attachment] = (), by: str = PERSON) -> None:
        """Leave a message for an active agent's next turn, and return at once."""
        await self._tell(agent, lambda state: [handoffs.queue_message(state, agent, text, tuple(attachments))], by)

    async def chat(
        self, agent: str, text: str, *, attachments: Sequence[Attachment] = (), by: str = PERSON
    ) -> "ChatReply":
        """`send`, then wait for the reply. During a turn, the message waits for that turn's end."""
        from brabo_app.work import chats

        team = self._team(await self._open())
        return await chats.chat(
            team, agent, lambda state: [handoffs.queue_message(state, agent, text, tuple(attachments))], by
        )

    async def continue_turn(self, agent: str, *, by: str = PERSON) -> "ChatReply":
        """Go on with a turn that hit a cap, was cut, failed or was stopped."""
        from brabo_app.work import chats

        return await chats.chat(self._team(await self._open()), agent, lambda state: [handoffs.go_on(state, agent)], by)

    async def stop(self, agent: str, *, by: str = PERSON) -> None:
        """Stop an agent's turn. What it has recorded stays."""
        await self._tell(agent, lambda state: [handoffs.stop_turn(state, agent)], by)

    async def hand_off(self, agent: str, *, by: str = PERSON) -> None:
        """Bring in `staff`, `ux-designer`, `infra`, or a role that the host added."""
        conversing = [name for name, role in self._wiring.roles.items() if not role.must_finish_with]
        await self._decide(lambda state: [handoffs.hand_off(state, agent, conversing)], by)

    async def consult(self, agent: str, text: str, *, session: str | None = None, by: str = PERSON) -> "ChatReply":
        """Talk to any role, active or not, in a session that can read the project and change nothing."""
        from brabo_app.work import chats

        return await chats.consult(self._team(await self._open(must_exist=False)), agent, text, session, by)

    async def promote_story(self, story: str, *, by: str = PERSON) -> None:
        await self._decide(lambda state: state.backlog.promote(story), by)

    async def edit_story(
        self, story: str, *, title: str = "", description: str = "", question: str = "", by: str = PERSON
    ) -> None:
        """A ready story needs the id of an answered question."""
        texts = {"title": title, "description": description}
        await self._decide(lambda state: backlog_commands.update_story(state, story, question, **texts), by)

    async def archive_story(self, story: str, reason: str, *, by: str = PERSON) -> None:
        await self._decide(lambda state: [backlog_commands.archive_story(state, story, reason)], by)

    async def rebuild_docs(self) -> Sequence[str]:
        """Write `docs/<agent>/` again from the log. Returns the files that were left alone, each with why."""
        from brabo_app.work.projection import project_artifacts

        team = self._team(await self._open())
        if not team.state.trunk:
            raise Refusal("too_early", "The folder has not been set up yet; let the Creative run first.")
        async with team.hold("docs"):
            return (await project_artifacts(team, rebuild=True)).skipped

    async def merge(self, task: str, *, commit: str | None = None, by: str = PERSON) -> "Merge":
        """Merge a reviewed pull request and fast-forward the folder. With `commit`, only if that is its head."""
        from brabo_app.work import runs

        return await runs.merge(self._team(await self._open()), task, commit, by)

    async def reject(self, task: str, comment: str, *, by: str = PERSON) -> None:
        """Send a pull request back to its developer. It spends no correction."""
        from brabo_app.work.proposals import return_proposal

        if proposal := (log := await self._open()).state.proposals.referred_to(task):
            await return_proposal(self._team(log), proposal.id, comment, by)
        else:
            await self._take(task, lambda found: reviews.reject(found, comment), by)

    async def unblock(self, task: str, note: str = "", *, by: str = PERSON) -> None:
        await self._take(task, lambda found: reviews.unblock(found, note), by)

    async def cancel(self, task: str, reason: str = "", *, by: str = PERSON) -> None:
        """Drop a task. Its pull request is closed, and its branch stays."""
        from brabo_app.work import proposals, runs

        if proposal := (log := await self._open()).state.proposals.referred_to(task):
            await proposals.close_proposal(self._team(log), proposal.id, reason, by)
        else:
            team = self._team(log)
            await self._take(task, lambda found: reviews.cancel(found, reason), by)
            await runs.finish(team, reviews.find_task(log.state.tasks, task).id)

    async def retry(self, *, by: str = PERSON) -> None:
        """Have a run that is going take up whatever failed or hit a cap. A new run does so by itself."""
        await self._decide(lambda _: [Retried()], by)

    async def set_network(self, granted: bool, *, by: str = PERSON) -> None:
        def change(state: ProjectState) -> list[Event]:
            if state.sandbox is None:
                raise Refusal(
                    "no_sandbox", "The sandbox has not started yet; you will be asked if it needs the network."
                )
            return [evolve(state.sandbox, network=Network.EGRESS if granted else Network.NONE, refused=not granted)]

        await self._decide(change, by)

    async def _take(self, reference: str, rule: Callable[[Task], Sequence[Event]], by: str) -> None:
        def take(state: ProjectState) -> list[Event]:
            task = reviews.find_task(state.tasks, reference)
            return [*rule(task), *state.actions.withdraw(task.id, f"Withdrawn by {by}.")]

        await self._decide(take, by)

    async def _tell(self, agent: str, rule: Callable[[ProjectState], Sequence[Event]], by: str) -> None:
        log = await self._open()
        await log.write(rule, agent_thread(log.state.session_id, agent), by)

    async def _decide(self, rule: Callable[[ProjectState], Sequence[Event]], by: str) -> None:
        await (await self._open()).write(rule, actor=by)

    def _team(self, log: ProjectLog, on_text: "OnAgentText | None" = None) -> "Team":
        from brabo_app.work.team import Team

        return Team.wire(
            self._wiring.container,
            log,
            Places(log.project, self.folder, self._wiring.settings_after(log.state.run)),
            self._wiring.roles,
            on_text,
        )

    async def _open(self, *, must_exist: bool = True) -> ProjectLog:
        store = self._wiring.store
        for following in itertools.count(self._generation + 1):
            if not await store.head(stream_of(project_id(self.folder, following))):
                break
            self._generation = following
        if self._log is None or self._log.project != project_id(self.folder, self._generation):
            self._log = ProjectLog(store, project_id(self.folder, self._generation))
        if (await self._log.refresh()).session is None and must_exist:
            raise Refusal("no_project", f'There is no project in {self.folder}; start one with `brabo run "BRIEF"`.')
        return self._log
