"""From a claim to an open pull request."""

from pathlib import Path

from brabo_app.roles import briefings, render
from brabo_app.work.commits import author_of, block, publish_branch
from brabo_app.work.effects import Denied
from brabo_app.work.seat import Seat
from brabo_app.work.suite import set_up
from brabo_app.work.team import Team
from brabo_app.work.turns import Prompt, take_turn
from brabo_core.delivery.events import PullRequestOpened, TaskBriefed
from brabo_core.delivery.tasks import Task
from brabo_core.errors import InfraError, Origin
from brabo_core.flow.due import due_claims
from brabo_core.flow.threads import developer_thread
from brabo_core.ports.repository import Worktree
from brabo_core.text import keep_head_and_tail

_SETUP_OUTPUT_CHARACTERS = 1200


async def claim(team: Team, _: str) -> None:
    await team.log.write(due_claims)


async def develop(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    if not task.briefed:
        await team.repository.sync()
    worktree = await team.repository.work_on(task.developer, task.branch)
    prompt = None if task.briefed else await _briefing(team, task, worktree)
    seat = Seat(team, task.developer, developer_thread(task), worktree.path, task)
    turn = await take_turn(seat, prompt)
    # A provider that is down says nothing of the task, which goes on when the person retries.
    if turn.ended and (failure := turn.ended.failure) and failure.origin is not Origin.INFRA:
        await block(team, task, failure.origin, failure.message)


async def publish(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    story = team.state.backlog.stories[task.story]
    described = f"{task.title} — {story.title}", f"{task.summary}\n\n{render.story(story)}", author_of(task)
    try:
        number = await publish_branch(
            team, id, task.branch, task.commit, described, task.pull_request, perform=team.effects.perform, task=id
        )
    except Denied as denial:
        await block(team, task, Origin.POLICY, f"Its work could not be published. {denial.message}")
    else:
        await team.advance(task, PullRequestOpened(id, number, task.commit, reused=bool(task.pull_request)))


async def _briefing(team: Team, task: Task, worktree: Worktree) -> Prompt:
    files, setup = await team.files.list(worktree.path), await _set_up(team, task, worktree.path)
    parts = [
        ""
        if team.state.thread(developer_thread(task)).started
        else briefings.assignment(task, team.state, files, setup),
        briefings.conflicts(worktree.conflicts) if worktree.conflicts else "",
        briefings.correction(task, setup) if task.request else "",
    ]
    return lambda: ("\n\n".join(filter(None, parts)), [TaskBriefed(task.id)])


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
    output = keep_head_and_tail(run.output.strip(), _SETUP_OUTPUT_CHARACTERS)
    return f"Setup fails here for now. It must pass in a clean checkout of your work. It printed:\n{output}"
