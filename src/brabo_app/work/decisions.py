"""What follows at once from the person's word, with or without a run. None of it calls a model."""

import time

from brabo_app.work import merging
from brabo_app.work.jobs import attempt, ending, handle
from brabo_app.work.proposals import merge_proposal
from brabo_app.work.team import Team
from brabo_core.delivery.reviews import find_task, request_merge
from brabo_core.delivery.tasks import TaskStatus
from brabo_core.events import Event
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.flow.merges import merge_effect, merge_key
from brabo_core.flow.recovery import WorkBegan
from brabo_core.flow.state import ProjectState
from brabo_core.values import frozen

_FOLLOWING = (WorkKind.HALT, WorkKind.COMMENT, WorkKind.CLEAR)


@frozen
class Merge:
    task: str
    pull_request: int
    merged: bool
    problem: str
    """Why it was not merged; or, if it was, why the folder did not follow."""


async def merge(team: Team, reference: str, commit: str | None, by: str) -> Merge:
    if proposal := team.state.proposals.referred_to(reference):
        if problem := await merge_proposal(team, proposal.id, commit, by):
            return Merge(proposal.id, proposal.pull_request, False, problem)
        await finish(team, proposal.id)
        return Merge(proposal.id, proposal.pull_request, True, _folder_problem(team.state))
    id = find_task(team.state.tasks, reference).id
    work = Work(WorkKind.MERGE, id)

    def request(state: ProjectState) -> list[Event]:
        """It begins in the same write, so that no run can take a crashed merge for one that is yet to start."""
        task = state.tasks[id]
        approved = team.effects.approved_by(by, state, merge_key(task), merge_effect(task))
        return [request_merge(task, commit), *approved, WorkBegan(*work)]

    request(team.state)  # a refusal does not wait for the lock
    async with team.hold(id):
        if (await team.log.refresh()).tasks[id].unfinished:  # else another caller has just merged it
            await team.log.write(request, actor=by)
            async with ending(team, work):
                await attempt(team, work, merging.merge)
    await finish(team, id)
    task, failure = team.state.tasks[id], team.state.failure_of(*work)
    if task.status is TaskStatus.DONE:
        return Merge(id, task.pull_request, True, _folder_problem(team.state))
    if task.status is TaskStatus.IN_PROGRESS:
        return Merge(id, task.pull_request, False, f"{task.request}\nIt has gone back to its developer.")
    waits = "The trunk has moved, and testing the merged result needs your approval."
    return Merge(id, task.pull_request, False, failure.message if failure else task.merge_problem or waits)


async def finish(team: Team, *tasks: str) -> None:
    for work in (*(Work(kind, id) for id in tasks for kind in _FOLLOWING), Work(WorkKind.ADVANCE)):
        if work in due(team.state, time.time()):
            await handle(team, work)


def _folder_problem(state: ProjectState) -> str:
    refusal, failure = state.folder_refusal, state.failure_of(WorkKind.ADVANCE)
    if state.folder_behind and state.awaits_runner:
        return "runner_offline: it moves when the runner is back."
    if refusal:
        return f"{refusal.reason}: {refusal.detail}"
    return failure.message if failure else ""
