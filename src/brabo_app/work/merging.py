"""The merge that the person asked for, here or on the git host's site, and what follows the end of a task."""

import anyio

from brabo_app.work.effects import Denied
from brabo_app.work.proposals import settled
from brabo_app.work.suite import ask_for_waiver, checkout_name, run_suite
from brabo_app.work.team import Team
from brabo_core.delivery.events import MergeAbandoned, TaskCleared, TaskMerged, TaskReturned
from brabo_core.delivery.suite import SuiteStatus
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.delivery.waivers import mending_request
from brabo_core.errors import BraboError, Refusal
from brabo_core.flow.events import FolderAdvanced, FolderNotAdvanced
from brabo_core.flow.merges import after_a_crash, ended_on_host, merge_effect, merge_key
from brabo_core.planning.ids import listed
from brabo_core.ports.git import PullRequestState
from brabo_core.ports.store import StoreError
from brabo_core.sandbox.capabilities import Capability


class _NeedsItsDeveloper(Refusal):
    """It spends no correction: the pull request was right for the trunk that it was written on."""


async def merge(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    try:
        async with team.effects.perform(merge_key(task), merge_effect(task)), team.hold("trunk"):
            action = team.state.actions.by_key(merge_key(task))
            assert action and action.decision
            await _merge(team, task, action.decision.by)
    except _NeedsItsDeveloper as problem:
        await team.log.record(TaskReturned(id, problem.message, task.corrections))
    except StoreError:
        raise
    except BraboError as error:
        await team.log.record(MergeAbandoned(id, error.message))
    except anyio.get_cancelled_exc_class():
        with anyio.CancelScope(shield=True):
            await team.log.write(lambda state: [MergeAbandoned(id, "It was interrupted.")] * state.tasks[id].merging)
        raise


async def settle_crashed_merge(team: Team, id: str) -> None:
    """A resume never starts a merge. It only finds out whether the one that crashed took place."""
    task = team.state.tasks[id]
    real = await team.host.get(task.pull_request)
    await team.sync_trunk()
    await team.log.write(lambda state: after_a_crash(state, task, real))


async def watch_host(team: Team, _: str) -> None:
    """Put in the log what someone merged or closed on the git host's own site."""
    async with settled(team):
        pass
    for task in list(team.state.under_way.values()):
        real = await team.host.get(task.pull_request) if task.pull_request and task.unfinished else None
        if real and real.state is not PullRequestState.OPEN:
            await team.sync_trunk()
            await team.log.write(lambda state: ended_on_host(state, state.tasks[task.id], real))  # noqa: B023


async def clear(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    await team.repository.remove(checkout_name(task))
    if task.status is TaskStatus.CANCELLED and task.pull_request:
        await team.host.close(task.pull_request)
    # The worktree serves the module's next task, with its dependencies installed.
    if not any(other.module == task.module and other.unfinished for other in team.state.tasks.values()):
        await team.repository.remove(task.developer)
    await team.log.write(lambda state: [*state.actions.withdraw(id, "Its task has ended."), TaskCleared(id)])


async def advance_folder(team: Team, _: str) -> None:
    async with team.hold("trunk"):
        await team.sync_trunk()  # the person may have committed what stood in the way
        advance = await team.repository.advance_folder()
        refused = FolderNotAdvanced(advance.refusal, advance.detail)
        await team.log.record(refused if advance.refusal else FolderAdvanced(advance.before, advance.after))
    if (link := team.machine.link) and link.info and Capability.MIRROR in link.info.capabilities:
        await link.mirror()


async def _merge(team: Team, task: Task, by: str) -> None:
    pull_request = await team.host.get(task.pull_request)
    if not pull_request or pull_request.state is not PullRequestState.MERGED:
        await team.sync_trunk()
        if not await team.repository.contains_trunk(task.commit):
            await _test_merged_result(team, task)
    with anyio.CancelScope(shield=True):
        try:
            merged = await team.host.merge(task.pull_request, task.commit, by)
        except Refusal as refusal:
            if refusal.code != "merge_conflict":
                raise
            raise _NeedsItsDeveloper(refusal.code, refusal.message) from None
        await team.log.record(TaskMerged(task.id, merged.merge_commit))


async def _test_merged_result(team: Team, task: Task) -> None:
    """Two green pull requests must not make the trunk red."""
    merged = await team.repository.check_out(checkout_name(task), task.commit, with_trunk=True)
    if merged.conflicts:
        files = listed(list(merged.conflicts))
        raise _NeedsItsDeveloper("merge_conflict", f"The trunk has moved, and now conflicts with it in {files}.")
    result = await run_suite(team, task, merged.path)
    failures_waived = task.waived and task.suite and task.suite.status is SuiteStatus.INHERITED
    if result.status is SuiteStatus.INHERITED and not failures_waived:
        try:
            await ask_for_waiver(team, task, result)
        except Denied as denial:
            raise _NeedsItsDeveloper("red_when_merged", mending_request(result, denial)) from None
    elif result.status not in (SuiteStatus.GREEN, SuiteStatus.INHERITED):
        problem = f"The trunk has moved, and merged with it the tests are not green. {result.summary}"
        raise _NeedsItsDeveloper("red_when_merged", "\n".join([problem, *result.findings]))
