"""From a claim to an open pull request."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio

from brabo_app.concurrency import first_failure
from brabo_app.roles import render
from brabo_app.roles import task_briefings as briefings
from brabo_app.work.commits import block, commit_work, preserve, publish_branch
from brabo_app.work.effects import Denied
from brabo_app.work.seat import Seat
from brabo_app.work.suite import set_up
from brabo_app.work.team import Team
from brabo_app.work.turns import take_turn
from brabo_core.delivery import blocks
from brabo_core.delivery.dependencies import REPORT_FOLDER
from brabo_core.delivery.events import PullRequestOpened, TaskBlocked, TaskBriefed, WorkPreserved, WorkReported
from brabo_core.delivery.execution import CLOSED
from brabo_core.delivery.tasks import Task
from brabo_core.errors import InfraError, Origin, Refusal
from brabo_core.flow.claiming import due_claims
from brabo_core.flow.openings import Prompt
from brabo_core.flow.threads import developer_thread
from brabo_core.planning.ids import listed
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.repository import Worktree
from brabo_core.text import keep_head_and_tail

_SETUP_OUTPUT_CHARACTERS = 1200


async def claim(team: Team, _: str) -> None:
    await team.log.write(due_claims)


async def develop(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    if team.state.run and team.state.run.no_model_developer:
        await _develop_with_no_model(team, task, await _worktree(team, task))
        return
    with first_failure():
        async with anyio.create_task_group() as meanwhile:
            meanwhile.start_soon(team.sandbox.describe)  # a run's first call is slow, and the turn needs it
            worktree = await _worktree(team, task)
    await _develop(team, task, worktree)


async def _worktree(team: Team, task: Task) -> Worktree:
    if not task.briefed:
        await team.sync_trunk()
    return await team.repository.work_on(task.developer, task.branch)


async def _develop(team: Team, task: Task, worktree: Worktree) -> None:
    prompt = None if task.briefed else await _briefing(team, task, worktree)
    if not prompt and team.state.thread(developer_thread(task)).cut_short and not worktree.conflicts:
        commit, _ = await preserve(team, task, "Unfinished work, kept after a crash.")
        await team.advance(task, *([WorkPreserved(task.id, commit)] if commit else []))
    note = briefings.conflicts(worktree.conflicts) if worktree.conflicts and not prompt else ""
    async with team.sandbox.instance(f"dev-{task.id}", worktree.path) as shell:
        seat = Seat(team, task.developer, developer_thread(task), worktree.path, task, shell)
        turn = await take_turn(seat, prompt, facts=briefings.design(task, team.state), note=note)
    failure = turn.ended and turn.ended.failure
    if failure and (blocked := blocks.block_for(task, failure, time.time(), team.settings.resume_delays)):
        await block(team, task, blocked)


async def resume(team: Team, id: str) -> None:
    await team.advance(team.state.tasks[id], blocks.resume(team.state.tasks[id]))


async def halt(team: Team, id: str) -> None:
    await block(team, team.state.tasks[id], TaskBlocked(id, Origin.POLICY, "Its session was closed.", CLOSED))


async def publish(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    story = team.state.backlog.stories.get(task.story)
    asked = render.story(story) if story else f"Asked for: {task.description}"
    body = f"{asked}\n\nThe developer's word, before any review: {task.summary}"
    try:
        number = await publish_branch(
            team,
            id,
            task.branch,
            task.commit,
            (task.pull_request_title(story), body, task.author),
            task.pull_request,
            perform=team.effects.perform,
            task=id,
        )
    except Denied as denial:
        await block(team, task, TaskBlocked(id, Origin.POLICY, f"Its work could not be published. {denial.message}"))
    else:
        real = await team.host.get(number) if team.host.remote and not task.url else None
        opened = PullRequestOpened(id, number, task.commit, bool(task.pull_request), real.url if real else "")
        await team.advance(task, opened)


async def _develop_with_no_model(team: Team, task: Task, worktree: Worktree) -> None:
    """It proves the way from a claim to a pull request, and spends nothing."""
    if worktree.conflicts:
        reason = f"It conflicts with the trunk in {listed(list(worktree.conflicts))}, which takes a model to resolve."
        await block(team, task, TaskBlocked(task.id, Origin.CODE, reason, "merge_conflict"))
        return
    path, text = f"brabo-trial-{task.id.lower()}.md", f"{task.id} {task.title}: round {task.round}, with no model.\n"
    perform = partial(team.effects.perform, actor=task.developer)
    try:
        if await team.read_if_there(worktree.path, path) != text.encode(errors="replace"):
            async with perform(f"{task.id} write", Effect(ActionKind.WRITE_FILE, path, f"Write {path}", task=task.id)):
                await team.files.write(worktree.path, path, text.encode(errors="replace"))
        summary = "A trial of the way to a pull request. It does not do the task."
        commit, _ = await commit_work(team, task, summary, partial(perform, f"{task.id} commit"))
    except Denied as denial:
        await block(team, task, TaskBlocked(task.id, Origin.POLICY, denial.message))
    else:
        await team.advance(task, WorkReported(task.id, commit, summary), actor=task.developer)


async def _briefing(team: Team, task: Task, worktree: Worktree) -> Prompt:
    first = not team.state.thread(developer_thread(task)).started
    files = await team.files.list(worktree.path) if first else ()
    with suppress(Refusal):  # some runners do not make their report's folder
        await team.files.write(worktree.path, f"{REPORT_FOLDER}/.gitignore", b"*\n")
    setup = await _set_up(team, task, worktree.path)
    parts = [
        briefings.assignment(task, team.state, files, setup) if first else briefings.decided_since(task, team.state),
        briefings.conflicts(worktree.conflicts) if worktree.conflicts else "",
        briefings.correction(task, "" if first else setup) if task.request else "",
    ]
    briefed = TaskBriefed(task.id, len(team.state.questions.decisions))
    return lambda: ("\n\n".join(filter(None, parts)), [briefed])


async def _set_up(team: Team, task: Task, folder: Path) -> str:
    """What the developer is told of it. It may fail: the first task writes the files that it needs."""
    try:
        run = await set_up(team, task, folder)
    except Denied as denial:
        return f"Setup was not run here. {denial.message}"
    except InfraError as error:
        if error.code != "setup_network" or not task.request:
            raise
        return error.message  # the work was sent back, perhaps for this very dependency
    if run is None or run.exit_code == 0:
        return "Setup has been run here; run it again if you change the dependencies." if run else ""
    fails = "Setup fails here for now. It must pass in a clean checkout of your work."
    if task.first_of_module and task.round == 1 and not task.direct:
        return f"{fails} Run it once you have written the files that it needs."
    return f"{fails} It printed:\n{keep_head_and_tail(run.output.strip(), _SETUP_OUTPUT_CHARACTERS)}"
