"""The person's word on tasks and pull requests."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from brabo_app.project.base import PERSON, By, ProjectBase, developer, maintainer
from brabo_app.views.pull_requests import PullRequestView, pull_requests
from brabo_core.delivery import blocks, reviews
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow import commands
from brabo_core.flow.state import ProjectState

if TYPE_CHECKING:
    from brabo_app.work.decisions import Merge


class Delivery(ProjectBase):
    async def pull_requests(self, *, ended: bool = False) -> Sequence[PullRequestView]:
        """The open ones, and with `ended` the merged and closed ones too."""
        return pull_requests((await self._open()).state, ended=ended)

    async def diff(self, task: str) -> str:
        """The diff of a task's pull request, by the task's id or the pull request's number."""
        log = await self._open()
        found = log.state.proposals.referred_to(task) or reviews.find_task(log.state.tasks, task)
        if not found.pull_request:
            raise Refusal("no_pull_request", f"{found.id} has no pull request yet.")
        team = self._team(log)
        if found.unfinished:  # of the very commit that would be merged
            return (await team.repository.changes(found.commit)).diff
        return await team.host.diff(found.pull_request)

    async def merge(self, task: str, *, commit: str | None = None, by: By = PERSON) -> "Merge":
        """Merge a reviewed pull request and fast-forward the folder. With `commit`, only if that is its head."""
        from brabo_app.work import decisions

        name = maintainer(by)
        return await decisions.merge(self._team(await self._open()), task, commit, name)

    async def merge_all(self, *, by: By = PERSON) -> "Sequence[Merge]":
        """Merge, in order, each pull request that awaits the person now. One that fails does not stop the rest."""
        from brabo_app.work.decisions import Merge

        async def merge(shown: PullRequestView) -> Merge:
            try:
                return await self.merge(shown.id, commit=shown.commit, by=by)
            except Refusal as refusal:
                return Merge(shown.id, shown.number, False, refusal.message)

        maintainer(by)
        return [await merge(each) for each in await self.pull_requests() if each.state == Gate.USER]

    async def reject(self, task: str, comment: str, *, by: By = PERSON) -> None:
        """Send a pull request back to its developer. It spends no correction."""
        from brabo_app.work.proposals import return_proposal

        name = developer(by)
        if proposal := (log := await self._open()).state.proposals.referred_to(task):
            await return_proposal(self._team(log), proposal.id, comment, name)
        else:
            await self._take(task, lambda found: reviews.reject(found, comment), name)

    async def unblock(self, task: str, note: str = "", *, by: By = PERSON) -> None:
        await self._take(task, lambda found: reviews.unblock(found, note), developer(by))

    async def rearm(self, agent: str = "", *, by: By = PERSON) -> None:
        """Let a stopped developer, or all of them, take tasks again."""
        await self._decide(lambda state: blocks.rearm(state.execution, state.under_way, agent), developer(by))

    async def resume_gate(self, task: str, *, by: By = PERSON) -> None:
        """Take up a review that was parked after a crash, or that failed."""
        await self._decide(lambda state: [commands.resume_gate(state, task)], developer(by))

    async def cancel(self, task: str, reason: str = "", *, by: By = PERSON) -> None:
        """Drop a task. Its pull request is closed, and its branch stays."""
        from brabo_app.work import decisions, proposals

        name = developer(by)
        team = self._team(log := await self._open())
        if proposal := log.state.proposals.referred_to(task):
            await proposals.close_proposal(team, proposal.id, reason, name)
        else:
            await self._take(task, lambda found: reviews.cancel(found, reason), name)
            await decisions.finish(team, reviews.find_task(log.state.tasks, task).id)

    async def _take(self, reference: str, rule: Callable[[Task], Sequence[Event]], by: str) -> None:
        def take(state: ProjectState) -> list[Event]:
            task = reviews.find_task(state.tasks, reference)
            return [*rule(task), *state.actions.withdraw(task.id, f"Withdrawn by {by}.")]

        await self._decide(take, by)
