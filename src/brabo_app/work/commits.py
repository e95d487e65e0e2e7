"""The system's commits and pushes of what agents wrote. No secret and no conflict marker enters history."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from brabo_app.work.team import Team
from brabo_core.delivery.events import TaskBlocked
from brabo_core.delivery.reviews import security_items
from brabo_core.delivery.tasks import Task
from brabo_core.errors import BraboError, Origin, Refusal
from brabo_core.planning.ids import listed
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.scanner import AddedLine

Perform = Callable[..., AbstractAsyncContextManager[None]]
"""`Effects.perform`, in the name of whoever wants the effect."""
Committed = tuple[str, tuple[str, ...]]
"""The branch's new head, and what was left out of it."""


async def commit_worktree(
    team: Team, name: str, effect: Effect, message: str, author: str, perform: Perform
) -> Committed:
    staged = await team.repository.stage(name)
    if staged.unresolved:
        raise Refusal("conflict_markers", f"Conflict markers remain in {listed(list(staged.unresolved))}.")
    described = [AddedLine("your summary", number, text) for number, text in enumerate(message.splitlines(), 1)]
    if findings := await team.scan([*staged.added, *described]):
        raise Refusal("secret_found", "Nothing was committed.\n" + listed(security_items(findings), "\n"))

    async def diff() -> str:
        return staged.diff

    async with perform(effect, diff) if staged.files else nullcontext():  # with no change, it only finds the head
        return await team.repository.commit(name, message, author), staged.left_out


async def commit_work(team: Team, task: Task, summary: str, perform: Perform) -> Committed:
    subject = f"{task.title} ({task.id}" + (f", round {task.round})" if task.round > 1 else ")")
    return await commit_worktree(
        team, task.developer, _commit_of(task), f"{subject}\n\n{summary}", author_of(task), perform
    )


async def publish_branch(
    team: Team,
    key: str,
    branch: str,
    commit: str,
    described: tuple[str, str, str],
    number: int,
    *,
    perform: Perform,
    task: str = "",
) -> int:
    """Push, and open the pull request (`described` by title, body and author) unless it has a number already."""
    push = Effect(ActionKind.GIT_PUSH, branch, f"Push {commit[:10]} to {branch}", task=task)
    opening = Effect(ActionKind.PR_OPEN, branch, f"Open a pull request: {described[0]}", task=task)

    async def diff() -> str:
        return (await team.repository.changes(commit)).diff

    async with perform(f"{key} push", push, diff):
        await team.host.push(branch, commit)
        if not number:
            async with perform(f"{key} pull request", opening, diff):
                number = (await team.host.open(branch, *described)).number
    return number


async def block(team: Team, task: Task, origin: Origin, reason: str) -> None:
    """Unfinished work is first kept as a commit. If it cannot be, it stays in the worktree, and the block stands."""
    preserved = ""
    if not task.reported and team.effects.policy.judge(_commit_of(task)).verdict == "allow":
        perform = partial(team.effects.perform, f"{task.id} preserve")
        try:
            await team.repository.abort_merge(task.developer)
            preserved, _ = await commit_work(team, task, "Unfinished work, kept when the task was blocked.", perform)
        except BraboError as error:
            reason += f" Its unfinished work is still in the worktree, uncommitted: {error.message}"
    await team.advance(task, TaskBlocked(task.id, origin, reason, preserved))


def author_of(task: Task) -> str:
    return f"{task.developer}[bot]"


def _commit_of(task: Task) -> Effect:
    return Effect(ActionKind.GIT_COMMIT, task.branch, f"Commit to {task.branch}", task=task.id)
