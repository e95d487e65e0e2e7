"""The gates. The system runs the tests and the scanners; a model is paid only for judgement."""

from brabo_app.roles import briefings
from brabo_app.roles.roles import QA_AUTOMATION
from brabo_app.work.seat import Seat
from brabo_app.work.suite import run_suite
from brabo_app.work.team import Team
from brabo_app.work.turns import take_turn
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.reviews import give_verdict, record_suite, security_items
from brabo_core.delivery.tasks import Task
from brabo_core.flow.threads import QA, qa_thread
from brabo_core.ports.git import Comment


async def review_quality(team: Team, id: str) -> None:
    """First the suite, then, as the next job, the agent, in the checkout that the suite ran in."""
    task = team.state.tasks[id]
    await (_judge(team, task) if task.suite else _test(team, task))
    await _comment(team, task)


async def review_security(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    changes = await team.repository.changes(task.commit)
    items = security_items(await team.scan(changes.added), changes.dependency_folders)
    summary = "It adds what must not be in a repository." if items else "No secret or dependency folder in the diff."
    await team.log.write(
        lambda state: give_verdict(state.tasks[id], Gate.SECOPS, task.commit, not items, summary, items), actor="secops"
    )
    await _comment(team, task)


def checkout_name(task: Task) -> str:
    return f"qa-{task.id}"


async def _test(team: Team, task: Task) -> None:
    checkout = await team.repository.check_out(checkout_name(task), task.commit)
    result = await run_suite(team, task, checkout.path)
    await team.advance(task, *record_suite(task, task.commit, result))


async def _judge(team: Team, task: Task) -> None:
    folder = team.places.repository.worktrees / checkout_name(task)
    if not folder.is_dir():
        folder = (await team.repository.check_out(checkout_name(task), task.commit)).path
    prompt = None
    if not team.state.thread(qa_thread(task)).started:
        text = briefings.review(task, team.state, await team.repository.changes(task.commit))
        prompt = lambda: (text, ())  # noqa: E731
    await take_turn(
        Seat(team, QA, qa_thread(task), folder, task), QA_AUTOMATION, prompt, facts=await team.sandbox.describe()
    )


async def _comment(team: Team, before: Task) -> None:
    for verdict in team.state.tasks[before.id].verdicts[len(before.verdicts) :]:
        await team.host.comment(before.pull_request, Comment(f"{verdict.reviewer.lower()}[bot]", verdict.render()))
