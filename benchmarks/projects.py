"""A project of any size to time things on: the demo's, up to its last merge, and then stories by the thousand."""

from brabo_adapters.git.local_host import LocalGitHost
from brabo_adapters.git.repository import GitRepository
from brabo_app import Brabo
from brabo_app.demo.replies import BRIEF, reply_to
from brabo_app.log.project import ProjectLog
from brabo_app.testing import ModelServer
from brabo_app.work.places import Places, project_id
from brabo_core.delivery import events as task
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.suite import SuiteResult, SuiteStatus
from brabo_core.errors import Origin
from brabo_core.models.cost import Usage
from brabo_core.planning.backlog import BusinessRule, Epic, Story
from brabo_core.planning.questions import AnswersDelivered, Decision, Question, QuestionAnswered
from brabo_core.policy.actions import ActionKind, ActionProposed, Effect, Judgement
from brabo_core.turn.events import Ending, ModelCalled, Outcome, Replied, ToolAnswered, TurnEnded, TurnStarted
from brabo_core.turn.messages import ToolCall

SENTENCE = "The customer sees the free slots of the day and books one of them."
COMMIT = "0" * 40
IN_GIT = 20
"""The last stories' pull requests are real: as many as the context view reads."""
_STEP = [
    ModelCalled("any:model", Usage(1000, 100, cost_micros=10)),
    Replied(calls=(ToolCall("call", "read_file", "{}"),)),
    ToolAnswered("call", "read_file", Outcome.DONE, SENTENCE * 10),
]


async def build(folder, stories):
    """About 50 events a story. T2 awaits its merge, S3 is a draft, T3 is blocked, and Q2 and A999999 wait."""
    with ModelServer(reply_to) as server:
        async with Brabo("openai-compatible:scripted", base_url=server.url, sandbox="bubblewrap") as brabo:
            await brabo.project(folder).run(BRIEF, auto=True)
            await brabo.project(folder).merge("T1")
            await brabo.project(folder).run(auto=True)
            await (log := ProjectLog(brabo.container.store(), project_id(folder, 1))).refresh()
            await log.record(*_waiting())
            paths = Places(log.project, folder, brabo.settings).repository
            for n in range(5, end := stories + 5):
                await _deliver(log, n, *(await _merged(paths, n) if n >= end - IN_GIT else (n + IN_GIT, COMMIT)))
            await GitRepository(paths).advance_folder()
            await log.journal.checkpoint()
            return log.journal.position


def _story(n, epic, rule):
    return Story(f"S{n}", epic, f"Story number {n}", SENTENCE, (rule,), (SENTENCE,) * 3, (SENTENCE,), (SENTENCE,))


def _waiting():
    asks = Judgement("ask", "it is a benchmark")
    return [
        _story(3, "E1", "R1"),
        _story(4, "E1", "R1"),
        task.TaskCreated("T3", "S4", "A blocked task", SENTENCE),
        task.TaskClaimed("T3", "brabo/t3"),
        task.TaskBlocked("T3", Origin.POLICY, SENTENCE, set_aside=True),
        task.TaskCreated("T4", "S3", "A task to come", SENTENCE),
        Question("Q2", SENTENCE, "po", "person", "Yes."),
        ActionProposed("A999999", "benchmark", Effect(ActionKind.TERMINAL, "ls"), asks),
    ]


async def _merged(paths, n):
    repository, host, branch = GitRepository(paths), LocalGitHost(paths), f"brabo/t{n}"
    worktree = await repository.work_on("benchmark", branch)
    for each in range(3):
        (worktree.path / f"story_{n}_{each}.txt").write_text(SENTENCE)
    await repository.stage("benchmark")
    await host.push(branch, commit := await repository.commit("benchmark", f"Task number {n}", "dev-api"))
    await repository.remove("benchmark")
    pull = await host.open(branch, f"Task number {n}", SENTENCE, "dev-api")
    await host.merge(pull.number, commit, "person")
    return pull.number, commit


async def _deliver(log, n, pull_request, commit):
    """Each story has a merged task; every fourth a new rule, and every tenth a question."""
    id, backlog, planning = f"T{n}", log.state.backlog, []
    if n % 4 == 1:
        planning.append(BusinessRule(f"R{backlog.rules_recorded + 1}", f"Rule number {n}", SENTENCE))
    if n % 50 == 5:
        planning.append(Epic(f"E{len(backlog.epics) + 1}", f"Epic number {n}"))
    if n % 10 == 0:
        asked = f"Q{len(log.state.questions.asked) + 1}"
        planning += [Question(asked, f"{SENTENCE} {n}?", "po", "person"), Decision(SENTENCE, "Yes.", question=asked)]
        planning += [QuestionAnswered(asked, "Yes."), AnswersDelivered((asked,))]
    await log.record(*planning, actor="po")
    story = _story(n, f"E{len(backlog.epics)}", f"R{backlog.rules_recorded}")
    await log.record(story, task.TaskCreated(id, story.id, f"Task number {n}", SENTENCE), task.TaskClaimed(id, id))
    for thread, actor, steps in (("dev", "dev-api", 7), ("strategy", "qa-strategy", 1), ("qa/1", "qa-automation", 2)):
        turn = TurnStarted(SENTENCE), *_STEP * steps, TurnEnded(Ending.FINISHED)
        await log.record(*turn, thread=f"{id}/{thread}", actor=actor)
    await log.record(
        task.WorkReported(id, commit, SENTENCE),
        task.PullRequestOpened(id, pull_request, commit),
        task.SuiteRan(id, commit, SuiteResult(SuiteStatus.GREEN, "12 passed (JUnit report).")),
        task.TestPlanned(id, (SENTENCE,) * 5),
        task.Verdict(id, commit, "QA", True, SENTENCE),
        task.GateChanged(id, Gate.SECOPS),
        task.Verdict(id, commit, "SecOps", True, SENTENCE),
        task.GateChanged(id, Gate.USER),
        task.TaskMerged(id, commit),
        task.TaskCleared(id),
    )
