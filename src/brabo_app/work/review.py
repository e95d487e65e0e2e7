"""The gates. The system runs the tests and the scanners; a model is paid only for judgement."""

from brabo_app.roles import briefings
from brabo_app.work.seat import Seat
from brabo_app.work.suite import checkout_name, run_suite
from brabo_app.work.team import Team
from brabo_app.work.turns import Prompt, take_turn
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import GateParked
from brabo_core.delivery.reviews import give_verdict, record_suite, security_items
from brabo_core.delivery.tasks import Task
from brabo_core.flow.threads import QA, qa_thread
from brabo_core.planning.questions import AnswersDelivered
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


async def _test(team: Team, task: Task) -> None:
    checkout = await team.repository.check_out(checkout_name(task), task.commit)
    result = await run_suite(team, task, checkout.path)
    await team.advance(task, *record_suite(task, task.commit, result))


async def _judge(team: Team, task: Task) -> None:
    folder = team.places.repository.checkouts / checkout_name(task)
    if not folder.is_dir():
        folder = (await team.repository.check_out(checkout_name(task), task.commit)).path
    await take_turn(Seat(team, QA, qa_thread(task), folder, task), await _prompt(team, task))


async def _prompt(team: Team, task: Task) -> Prompt | None:
    if task.parked_on:
        question = team.state.questions.asked[task.parked_on]
        heard = [GateParked(task.id), *([AnswersDelivered((question.id,))] if question.asker == QA else [])]
        answer = team.state.questions.answers[question.id]
        return lambda: (f"The person has answered {question.id}: {answer}\nNow give your verdict.", heard)
    if team.state.thread(qa_thread(task)).started:
        return None
    text = briefings.review(task, team.state, await team.repository.changes(task.commit))
    return lambda: (text, ())


async def _comment(team: Team, before: Task) -> None:
    for verdict in team.state.tasks[before.id].verdicts[len(before.verdicts) :]:
        await team.host.comment(before.pull_request, Comment(f"{verdict.reviewer.lower()}[bot]", verdict.render()))
