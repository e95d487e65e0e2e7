"""The system's commits of a developer's work. No secret and no conflict marker enters history."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from attrs import evolve

from brabo_app.work.team import Team
from brabo_core.delivery.events import TaskBlocked
from brabo_core.delivery.reviews import security_items
from brabo_core.delivery.tasks import Task
from brabo_core.errors import BraboError, Origin, Refusal
from brabo_core.planning.ids import listed
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.scanner import AddedLine

Perform = Callable[[Effect], AbstractAsyncContextManager[None]]


async def commit_work(team: Team, task: Task, message: str, perform: Perform) -> tuple[str, tuple[str, ...]]:
    """The branch's new head, and what was left out of it."""
    staged = await team.repository.stage(task.developer)
    if staged.unresolved:
        raise Refusal("conflict_markers", f"Conflict markers remain in {listed(list(staged.unresolved))}.")
    described = [AddedLine("your summary", number, text) for number, text in enumerate(message.splitlines(), 1)]
    if findings := await team.scan([*staged.added, *described]):
        raise Refusal("secret_found", "Nothing was committed.\n" + listed(security_items(findings), "\n"))
    effect = Effect(ActionKind.GIT_COMMIT, task.branch, f"Commit to {task.branch}", task=task.id)
    if team.effects.policy.judge(effect).verdict == "ask":
        added = (f"{line.path}:{line.line}: +{line.text}" for line in staged.added)
        effect = evolve(effect, detail="\n".join([*staged.files, *added]))
    subject = f"{task.title} ({task.id}" + (f", round {task.round})" if task.round > 1 else ")")
    async with perform(effect):
        head = await team.repository.commit(task.developer, f"{subject}\n\n{message}", author_of(task))
    return head, staged.left_out


async def block(team: Team, task: Task, origin: Origin, reason: str) -> None:
    """Unfinished work is first kept as a commit. If it cannot be, it stays in the worktree, and the block stands."""
    preserved, commit = "", Effect(ActionKind.GIT_COMMIT, task.branch)
    if not task.reported and team.effects.policy.judge(commit).verdict == "allow":
        try:
            await team.repository.abort_merge(task.developer)
            preserved, _ = await commit_work(
                team,
                task,
                "Unfinished work, kept when the task was blocked.",
                partial(team.effects.perform, f"{task.id} preserve"),
            )
        except BraboError as error:
            reason += f" Its unfinished work is still in the worktree, uncommitted: {error.message}"
    await team.advance(task, TaskBlocked(task.id, origin, reason, preserved))


def author_of(task: Task) -> str:
    return f"{task.developer}[bot]"
