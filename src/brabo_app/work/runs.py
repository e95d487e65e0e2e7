"""The work that a person's command sets going: a whole run, or one merge."""

import time
from contextlib import AsyncExitStack

import anyio
from attrs import frozen

from brabo_app.container import Container
from brabo_app.work.driver import Driver, OnEvent
from brabo_app.work.handlers import handle
from brabo_app.work.merging import merge_effect, merge_key
from brabo_app.work.preflight import preflight
from brabo_app.work.team import Team
from brabo_core.delivery.reviews import find_task, request_merge
from brabo_core.delivery.tasks import TaskStatus
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.commands import is_done, open_session
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.flow.events import RunStopped
from brabo_core.flow.state import ProjectState
from brabo_core.policy.actions import ActionDecided
from brabo_core.ports.store import Busy


@frozen
class Merge:
    task: str
    pull_request: int
    merged: bool
    problem: str
    """Why it was not merged; or, if it was, why the folder did not follow."""


async def run(
    team: Team, container: Container, brief: str | None, on_event: OnEvent | None, *, auto: bool, wait: bool
) -> None:
    log, folder = team.log, str(team.places.folder)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(_close, team)
        if brief is not None:
            open_session(team.state, brief, folder)  # only for its refusals
        await preflight(team, container.registry())
        try:
            await stack.enter_async_context(log.store.hold(f"{log.project}/driver", wait=False))
        except Busy:
            raise Refusal(
                "already_running", f"Another run is driving {folder}; decide its inbox, or stop it."
            ) from None
        await log.refresh()
        if brief is not None:
            await log.journal.write(lambda state: open_session(state, brief, folder), f"s{team.state.sessions + 1}")
        driver = Driver(team, container.queue(), on_event)
        await log.record(team.settings.as_run(auto=auto))
        try:
            if team.state.trunk:
                await team.repository.open(team.settings.trunk or team.state.trunk)
            await driver.drive(wait=wait)
        finally:
            with anyio.CancelScope(shield=True):
                await log.write(lambda state: [_stop(state)])
                await log.journal.checkpoint()
                await driver.report()


def _stop(state: ProjectState) -> RunStopped:
    return RunStopped("interrupted" if due(state, time.time()) else "done" if is_done(state) else "waiting")


async def merge(team: Team, reference: str, commit: str | None, by: str) -> Merge:
    id = find_task(team.state.tasks, reference).id

    def request(state: ProjectState) -> list[Event]:
        requested, task = request_merge(state.tasks[id], commit), state.tasks[id]
        if task.merging:
            return []
        effect = merge_effect(task)
        if (judgement := team.effects.policy.judge(effect)).verdict == "deny":
            raise Refusal("denied", f"{id} cannot be merged: {judgement.reason}.")
        return [
            *team.effects.proposal(state, merge_key(task), effect),
            ActionDecided(state.actions.next_id, True, by),
            requested,
        ]

    await team.log.write(request, actor=by)
    await finish(team, id)
    state, task = team.state, team.state.tasks[id]
    if task.status is TaskStatus.DONE:
        refusal, failure = state.folder_refusal, state.failures.get(f"{WorkKind.ADVANCE} ")
        return Merge(
            id,
            task.pull_request,
            True,
            f"{refusal.reason}: {refusal.detail}" if refusal else failure.message if failure else "",
        )
    if task.status is TaskStatus.IN_PROGRESS:
        return Merge(id, task.pull_request, False, f"{task.request}\nIt has gone back to its developer.")
    return Merge(
        id,
        task.pull_request,
        False,
        task.merge_problem or "The trunk has moved, and testing the merged result needs your approval.",
    )


async def finish(team: Team, task: str) -> None:
    """Do now, with or without a run, what follows from the person's word on a task. None of it calls a model."""
    for work in (Work(WorkKind.MERGE, task), Work(WorkKind.CLEAR, task), Work(WorkKind.ADVANCE)):
        if work in due(team.state, time.time()):
            await handle(team, work)


async def _close(team: Team) -> None:
    with anyio.CancelScope(shield=True):
        await team.models.aclose()
