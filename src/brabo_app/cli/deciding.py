"""The person's decisions. Each works beside a running `brabo run`, or between two."""

from typing import TYPE_CHECKING

import click

from brabo_app.cli.base import DONE, FAILED, command, dir_option, open_brabo, say

if TYPE_CHECKING:
    from brabo_app.project import Project


@command
@click.argument("question")
@click.argument("text", required=False)
@click.option("--accept", is_flag=True, help="Take the agent's suggestion as the answer.")
@click.option("--replace", is_flag=True, help="Change the answer that it has.")
@dir_option
async def answer(question: str, text: str | None, accept: bool, replace: bool, folder: str) -> None:
    """Answer an open question, such as Q1."""
    if accept == (text is not None):
        raise click.UsageError("Give the answer as TEXT, or take the suggestion with --accept.")
    async with open_brabo() as brabo:
        await brabo.project(folder).answer(question, text, replace=replace)
    say(f"Answered {question}.")


@command
@click.argument("id", required=False)
@click.option("--always", is_flag=True, help="Also allow exactly this from now on, in permissions.json.")
@dir_option
async def approve(id: str | None, always: bool, folder: str) -> None:
    """Approve an action (A3), a handoff (infra) or the rules (ready). With no ID, the only one that waits."""
    async with open_brabo() as brabo:
        project = brabo.project(folder)
        id = id or await _only(project, "approve", "approval", "handoff", "ready")
        allowed = await (project.always_allow(id) if always else project.approve(id))
    say(f"Approved {id}." + (f" Always allowed: {', '.join(allowed)}" if allowed else ""))


@command
@click.argument("id")
@click.argument("reason", default="")
@dir_option
async def deny(id: str, reason: str, folder: str) -> None:
    """Deny an action, decline a handoff or dismiss a specialist. The reason reaches the agents."""
    async with open_brabo() as brabo:
        await brabo.project(folder).deny(id, reason)
    say(f"Denied {id}.")


@command
@click.argument("task", required=False)
@click.option("--all", "every", is_flag=True, help="Merge every pull request that awaits you.")
@click.option("--commit", metavar="SHA", help="Merge only if this is still its head.")
@dir_option
async def merge(task: str | None, every: bool, commit: str | None, folder: str) -> int:
    """Merge a reviewed pull request, by its number or its task's id, and fast-forward the folder."""
    if every and (task or commit):
        raise click.UsageError("--all takes no TASK and no --commit.")
    async with open_brabo() as brabo:
        project = brabo.project(folder)
        if every:
            merges = await project.merge_all()
        else:
            merges = [await project.merge(task or await _only(project, "merge", "merge"), commit=commit)]
    for each in merges:
        followed = f", but the folder was not moved ({each.problem})" if each.problem else "; the folder has it"
        name = f"{each.task} (PR #{each.pull_request})"
        say(f"Merged {name}{followed}." if each.merged else f"{name} was not merged. {each.problem}")
    if not merges:
        say("No pull request awaits you.")
    return DONE if all(each.merged for each in merges) else FAILED


@command
@click.argument("task")
@click.argument("comment")
@dir_option
async def reject(task: str, comment: str, folder: str) -> None:
    """Send a pull request back to its developer with a comment.

    It does not count towards the three corrections that reviewers may ask for.
    """
    async with open_brabo() as brabo:
        await brabo.project(folder).reject(task, comment)
    say(f"Sent {task} back.")


@command
@click.argument("task")
@click.argument("reason", default="")
@dir_option
async def cancel(task: str, reason: str, folder: str) -> None:
    """Drop a task. Its pull request is closed, and its branch stays."""
    async with open_brabo() as brabo:
        await brabo.project(folder).cancel(task, reason)
    say(f"Dropped {task}.")


@command
@click.argument("task")
@click.argument("note", default="")
@dir_option
async def unblock(task: str, note: str, folder: str) -> None:
    """Give a blocked task back to its developer, with a note."""
    async with open_brabo() as brabo:
        await brabo.project(folder).unblock(task, note)
    say(f"Unblocked {task}.")


@command
@click.argument("developer", default="")
@dir_option
async def rearm(developer: str, folder: str) -> None:
    """Let a stopped developer take tasks again. With no name, all that are stopped."""
    async with open_brabo() as brabo:
        await brabo.project(folder).rearm(developer)
    say(f"Rearmed {developer or 'the stopped developers'}.")


@command
@click.argument("task")
@dir_option
async def resume_gate(task: str, folder: str) -> None:
    """Take up a review that was parked after a crash, or that failed."""
    async with open_brabo() as brabo:
        await brabo.project(folder).resume_gate(task)
    say(f"The review of {task} is due again.")


@command
@dir_option
async def retry(folder: str) -> None:
    """Take up everything that failed, hit a cap or was parked after a crash."""
    async with open_brabo() as brabo:
        await brabo.project(folder).retry()
    say("Whatever had stopped short is due again.")


@command
@dir_option
async def close(folder: str) -> None:
    """Close the session: agents stop, and tasks being written are blocked with their work kept."""
    async with open_brabo() as brabo:
        await brabo.project(folder).close()
    say("Closed. Pull requests and approvals still wait for you.")


@command
@dir_option
async def reopen(folder: str) -> None:
    """Reopen a closed session."""
    async with open_brabo() as brabo:
        await brabo.project(folder).reopen()
    say("Reopened.")


async def _only(project: "Project", verb: str, *kinds: str) -> str:
    from brabo_core.errors import Refusal

    ids = [item.id for item in await project.inbox() if item.kind in kinds]
    if not ids:
        raise Refusal("nothing_pending", f"There is nothing to {verb}; `brabo inbox` lists what waits.")
    if len(ids) > 1:
        raise click.UsageError(f"Say which to {verb}: {', '.join(ids)}.")
    return ids[0]


COMMANDS = (answer, approve, deny, merge, reject, cancel, unblock, rearm, resume_gate, retry, close, reopen)
