"""The system's commits and pushes of what agents wrote. No secret and no conflict marker enters history."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from brabo_app.work.team import Team
from brabo_core.delivery import readme
from brabo_core.delivery.blocks import with_its_work
from brabo_core.delivery.events import TaskBlocked
from brabo_core.delivery.execution import FindingsWaived
from brabo_core.delivery.findings import FALSE_ALARM, security_items
from brabo_core.delivery.reporting import commit_message
from brabo_core.delivery.tasks import Task
from brabo_core.errors import BraboError, Refusal
from brabo_core.planning.ids import listed
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.scanner import AddedLine
from brabo_core.ports.store import StoreError

Perform = Callable[..., AbstractAsyncContextManager[None]]
"""`Effects.perform`, in the name of whoever wants the effect."""
Committed = tuple[str, tuple[str, ...]]
"""The branch's new head, and what was left out of it."""
_MAX_WAIVED_AT_ONCE = 50


async def commit_worktree(
    team: Team, name: str, effect: Effect, message: str, author: str, perform: Perform
) -> Committed:
    staged = await team.repository.stage(name)
    if staged.unresolved:
        raise Refusal("conflict_markers", f"Conflict markers remain in {listed(list(staged.unresolved))}.")
    described = _lines("the commit's message, from your summary", message)
    if findings := await team.scan([*staged.added, *described], team.settings.commit_scanners):
        how = f"Read secrets from the environment. {FALSE_ALARM if effect.task else ''}".strip()
        raise Refusal(
            "secret_found", f"Nothing was committed.\n{listed(security_items(findings.values()), chr(10))}\n{how}"
        )
    if effect.task:
        await _check_readmes(team, staged.diff)

    async def diff() -> str:
        return staged.diff

    async with perform(effect, diff) if staged.files else nullcontext():  # with no change, it only finds the head
        return await team.repository.commit(name, message, author), staged.left_out


async def commit_work(team: Team, task: Task, summary: str, perform: Perform) -> Committed:
    message = commit_message(task, summary)
    return await commit_worktree(team, task.developer, _commit_of(task), message, task.author, perform)


async def without_secrets(team: Team, text: str) -> str:
    """For what is published beside a commit, and has not been through its scan."""
    lines = _lines("text", text)
    found = {each.line: each.kind for each in (await team.scan(lines, team.settings.commit_scanners)).values()}
    return "\n".join(f"(A line is withheld: {found[n]}.)" if n in found else line for _, n, line in lines)


async def waive_findings(team: Team, task: Task, why: str, perform: Perform) -> None:
    """Ask the person about all that the scanners find in the task's work. They read the lines in the worktree."""
    scanners = dict.fromkeys([*team.settings.commit_scanners, *team.settings.scanners])
    findings = await team.scan((await team.repository.stage(task.developer)).added, scanners)
    findings |= await team.scan((await team.repository.changes(task.branch)).added, scanners)
    if shown := dict(list(findings.items())[:_MAX_WAIVED_AT_ONCE]):
        where = f"The files are in {team.places.repository.worktrees / task.developer}."
        detail = "\n".join([*security_items(shown.values()), f"The developer says: {why}", where])
        summary = f"{task.id}: waive {len(shown)} finding{'s' * (len(shown) > 1)} as false alarms?"
        async with perform(Effect(ActionKind.WAIVER, " ".join(shown), summary, detail, task.id)):
            await team.log.record(FindingsWaived(tuple(shown)))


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
                title, body, author = described
                number = (await team.host.open(branch, title, await without_secrets(team, body), author)).number
    return number


async def preserve(team: Team, task: Task, why: str) -> tuple[str, str]:
    """The commit that holds the worktree's work, or else why it could not be made."""
    if (judgement := team.effects.policy().judge(_commit_of(task), task.developer)).verdict != "allow":
        return "", f"{judgement.reason}."
    try:
        perform = partial(team.effects.perform, f"{task.id} preserve", actor=task.developer)
        return (await commit_work(team, task, why, perform))[0], ""
    except StoreError:
        raise
    except BraboError as error:
        return "", error.message


async def block(team: Team, task: Task, blocked: TaskBlocked) -> None:
    """Unfinished work is first kept as a commit. If it cannot be, it stays in the worktree, and the block stands."""
    commit, problem = "", ""
    if not task.reported:
        await team.repository.work_on(task.developer, task.branch)
        await team.repository.abort_merge(task.developer)
        commit, problem = await preserve(team, task, "Unfinished work, kept when the task was blocked.")
    await team.advance(task, with_its_work(blocked, commit, problem))


async def _check_readmes(team: Team, diff: str) -> None:
    readme.check_diff(diff)
    if removed := readme.removed_in(diff):
        listing = await team.repository.listing()
        for path in filter(listing.__contains__, removed):
            (before,) = await team.repository.contents([listing[path]])
            readme.check_rewrite(path, before.decode(errors="replace"), "")


def _lines(name: str, text: str) -> list[AddedLine]:
    return [AddedLine(name, number, line) for number, line in enumerate(text.split("\n"), 1)]


def _commit_of(task: Task) -> Effect:
    return Effect(ActionKind.GIT_COMMIT, task.branch, f"Commit to {task.branch}", task=task.id)
