"""The work that a person's command sets going: a whole run, or one merge."""

import time
from contextlib import AsyncExitStack, suppress

import anyio
from attrs import frozen

from brabo_app.container import Container
from brabo_app.work.driver import Driver, OnEvent
from brabo_app.work.handlers import handle
from brabo_app.work.merging import merge_effect, merge_key
from brabo_app.work.preflight import preflight
from brabo_app.work.proposals import merge_proposal
from brabo_app.work.team import Team
from brabo_core.delivery.reviews import find_task, request_merge
from brabo_core.delivery.tasks import TaskStatus
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.commands import is_done, open_session, start_run
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.flow.events import RunStopped
from brabo_core.flow.state import ProjectState
from brabo_core.ports.store import Busy


@frozen
class Merge:
    task: str
    pull_request: int
    merged: bool
    problem: str
    """Why it was not merged; or, if it was, why the folder did not follow."""


async def run(
    team: Team, container: Container, brief: str | None, on_event: OnEvent | None, *, auto: bool, wait: bool, by: str
) -> None:
    log, folder = team.log, str(team.places.folder)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(team.aclose)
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
            await log.journal.write(
                lambda state: open_session(state, brief, folder), f"s{team.state.sessions + 1}", actor=by
            )
        driver = Driver(team, container.queue(), on_event)
        await log.write(lambda state: start_run(state, team.settings.as_run(auto=auto)))
        try:
            if team.state.trunk:
                await team.repository.open(team.settings.trunk or team.state.trunk)
            await driver.drive(wait=wait)
        finally:
            with anyio.CancelScope(shield=True):
                await log.write(lambda state: [_stop(state)])
                await log.journal.checkpoint()
                with suppress(OSError):  # whoever was listening has gone, which is why the run is ending
                    await driver.report()


def _stop(state: ProjectState) -> RunStopped:
    return RunStopped("interrupted" if due(state, time.time()) else "done" if is_done(state) else "waiting")


async def merge(team: Team, reference: str, commit: str | None, by: str) -> Merge:
    if proposal := team.state.proposals.referred_to(reference):
        if problem := await merge_proposal(team, proposal.id, commit, by):
            return Merge(proposal.id, proposal.pull_request, False, problem)
        await finish(team, proposal.id)
        return Merge(proposal.id, proposal.pull_request, True, _folder_problem(team.state))
    id = find_task(team.state.tasks, reference).id

    def request(state: ProjectState) -> list[Event]:
        requested, task = request_merge(state.tasks[id], commit), state.tasks[id]
        if task.merging and (action := state.actions.by_key(merge_key(task))) and action.decision:
            return []
        return [*team.effects.approved_by(by, state, merge_key(task), merge_effect(task)), requested]

    await team.log.write(request, actor=by)
    await finish(team, id)
    task = team.state.tasks[id]
    if task.status is TaskStatus.DONE:
        return Merge(id, task.pull_request, True, _folder_problem(team.state))
    if task.status is TaskStatus.IN_PROGRESS:
        return Merge(id, task.pull_request, False, f"{task.request}\nIt has gone back to its developer.")
    return Merge(
        id,
        task.pull_request,
        False,
        task.merge_problem or "The trunk has moved, and testing the merged result needs your approval.",
    )


def _folder_problem(state: ProjectState) -> str:
    refusal, failure = state.folder_refusal, state.failure_of(WorkKind.ADVANCE)
    return f"{refusal.reason}: {refusal.detail}" if refusal else failure.message if failure else ""


async def finish(team: Team, task: str) -> None:
    """Do now, with or without a run, what follows from the person's word on a task. None of it calls a model."""
    for work in (Work(WorkKind.MERGE, task), Work(WorkKind.CLEAR, task), Work(WorkKind.ADVANCE)):
        if work in due(team.state, time.time()):
            await handle(team, work)
