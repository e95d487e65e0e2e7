"""The gates. The system runs the tests, the probe and the scanners; a model is paid only for judgement."""

from pathlib import Path

from brabo_app.roles import review_briefings as briefings
from brabo_app.roles.task_briefings import design
from brabo_app.work.commits import without_secrets
from brabo_app.work.effects import Denied
from brabo_app.work.seat import Seat
from brabo_app.work.suite import ask_for_waiver, checkout_name, run_suite
from brabo_app.work.team import Team
from brabo_app.work.turns import take_turn
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import AppProbed, Assessed, GateParked, TaskReturned, TestPlanned, VerdictPosted
from brabo_core.delivery.findings import FALSE_ALARM, security_items
from brabo_core.delivery.probe import PROBE_FOLDER, START_SECONDS, not_probed
from brabo_core.delivery.reviews import give_verdict, record_probe
from brabo_core.delivery.suite_runs import record_suite
from brabo_core.delivery.tasks import Task
from brabo_core.delivery.waivers import mending_request
from brabo_core.flow.gates import ReviewStep, app_has_started, needs_specialist, probe_for, review_step
from brabo_core.flow.openings import Prompt
from brabo_core.flow.threads import QA, QA_SPECIALIST, QA_STRATEGY, qa_thread, specialist_thread, strategy_thread
from brabo_core.planning.questions import AnswersDelivered
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import Network
from brabo_core.ports.git import Comment
from brabo_core.turn.transcript import Turn


async def review_quality(team: Team, id: str) -> None:
    """Every step is in the checkout that the suite ran in. It stops at one that must wait."""
    taken = None
    while (task := team.state.tasks[id]).gate is Gate.QA and (step := review_step(task, team.state)) is not taken:
        await _STEPS[taken := step](team, task)


async def review_security(team: Team, id: str) -> None:
    task = team.state.tasks[id]
    changes = await team.repository.changes(task.commit)
    findings = await team.scan(changes.added, team.settings.scanners)
    items = security_items(findings.values(), changes.dependency_folders)
    found = f"It adds what must not be in a repository. {FALSE_ALARM if findings else ''}".strip()
    summary = found if items else f"Nothing found by {', '.join(team.settings.scanners)}, and no dependency folder."
    await team.log.write(
        lambda state: give_verdict(state.tasks[id], Gate.SECOPS, task.commit, not items, summary, items), actor="secops"
    )


async def post_verdicts(team: Team, id: str) -> None:
    """The last comment is checked first, since a crash may have come between a comment and its record."""
    while (task := team.state.tasks[id]).unposted:
        verdict, posted = task.unposted[0], await team.host.comments(task.pull_request)
        text = (
            f"{await without_secrets(team, verdict.render())}\n\nOn {verdict.commit[:10]}, verdict {task.posted + 1}."
        )
        if not any(text.rpartition("\n")[2] in comment.text for comment in posted):
            await team.host.comment(task.pull_request, Comment(f"{verdict.reviewer.lower()}[bot]", text))
        await team.log.record(VerdictPosted(id))


async def _test(team: Team, task: Task) -> None:
    checkout = await team.repository.check_out(checkout_name(task), task.commit)
    result, changes = await run_suite(team, task, checkout.path), await team.repository.changes(task.commit)
    await team.advance(task, *record_suite(task, task.commit, result, changes.diff))


async def _waive(team: Team, task: Task) -> None:
    assert task.suite
    try:
        await ask_for_waiver(team, task, task.suite)
    except Denied as denial:
        await team.advance(task, TaskReturned(task.id, mending_request(task.suite, denial), task.corrections))


async def _probe(team: Team, task: Task) -> None:
    """With no network, so that reviews never meet on a port. An app that does not start is QA's to judge."""
    probe, folder = probe_for(task, team.state), await _checkout(team, task)
    assert probe
    effect = Effect(ActionKind.TERMINAL, probe.command, detail="To probe its CORS and OpenAPI.", task=task.id)
    try:
        async with (
            team.effects.perform(f"{task.id} probe", effect),
            team.hold("probe" if not team.sandbox.broker else f"{task.id} probe"),
            team.sandbox.instance(folder.name, folder, services=True, network=Network.NONE) as shell,
        ):
            run = await shell(probe.script, 2 * START_SECONDS)
    except Denied as denial:
        probed = AppProbed(task.id, task.commit, f"The app was not probed. {denial.message}")
    else:
        if run.exit_code == 0:
            answers = {name: await team.files.read(folder, f"{PROBE_FOLDER}/{name}") for name in probe.requests}
            probed = probe.judge(task.id, task.commit, answers)
        else:
            probed = not_probed(task.id, task.commit, run, started_before=app_has_started(team.state))
    await team.advance(task, *record_probe(task, probed))


async def _plan(team: Team, task: Task) -> None:
    turn = await _ask(team, task, QA_STRATEGY, strategy_thread(task))
    if turn.ended and turn.ended.failure and not team.state.tasks[task.id].test_plan:
        await team.advance(task, TestPlanned(task.id, failure=turn.ended.failure.message), actor=QA_STRATEGY)


async def _assess(team: Team, task: Task) -> None:
    if needs_specialist(task, team.state):
        await _ask(team, task, QA_SPECIALIST, specialist_thread(task))
    else:
        why = "The story has no performance or security requirement."
        await team.advance(task, Assessed(task.id, task.commit, why, dispensed=True))


async def _judge(team: Team, task: Task) -> None:
    await _ask(team, task, QA, qa_thread(task))


async def _ask(team: Team, task: Task, agent: str, thread: str) -> Turn:
    folder = await _checkout(team, task)
    async with team.sandbox.instance(folder.name, folder, services=True) as shell:
        seat, facts = Seat(team, agent, thread, folder, task, shell), design(task, team.state, with_running=agent == QA)
        return await take_turn(seat, await _prompt(team, task, agent, thread), facts=facts)


async def _checkout(team: Team, task: Task) -> Path:
    folder = team.places.repository.checkouts / checkout_name(task)
    if team.machine.link or folder.is_dir():
        return folder
    return (await team.repository.check_out(checkout_name(task), task.commit)).path


async def _prompt(team: Team, task: Task, agent: str, thread: str) -> Prompt | None:
    if task.parked_on:
        question = team.state.questions.asked[task.parked_on]
        heard = [GateParked(task.id), *([AnswersDelivered((question.id,))] if question.asker == QA else [])]
        answer = team.state.questions.answers[question.id]
        return lambda: (f"The person has answered {question.id}: {answer}\nNow give your verdict.", heard)
    if team.state.thread(thread).started:
        return None
    text = briefings.review(agent, task, team.state, await team.repository.changes(task.commit))
    return lambda: (text, ())


_STEPS = {
    ReviewStep.SUITE: _test,
    ReviewStep.WAIVER: _waive,
    ReviewStep.PROBE: _probe,
    ReviewStep.STRATEGY: _plan,
    ReviewStep.SPECIALIST: _assess,
    ReviewStep.VERDICT: _judge,
}
