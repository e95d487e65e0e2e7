"""A project that is only planned, of any size, on any store."""

from brabo_app import Brabo
from brabo_app.log.project import ProjectLog
from brabo_app.work.places import project_id
from brabo_core.delivery.events import TaskCreated
from brabo_core.flow.events import HandoffAccepted, RunStarted, RunStopped, SessionOpened
from brabo_core.models.cost import Usage
from brabo_core.planning.backlog import BusinessRule, Epic, Story
from brabo_core.planning.questions import Decision, Question, QuestionAnswered
from brabo_core.turn.events import ModelCalled, Outcome, Replied, ToolAnswered
from brabo_core.turn.messages import ToolCall

EVENTS_A_STORY = 50
SENTENCE = "The customer sees the free slots of the day and books one of them."


def events_of_story(n):
    """Each story has a task; every fourth a rule, every tenth a question, and the rest of the log is transcript."""
    rule, events = f"R{(n + 3) // 4}", []
    if n % 4 == 1:
        events.append(BusinessRule(rule, f"Rule number {n}", SENTENCE))
    if n % 50 == 1:
        events.append(Epic(f"E{n // 50 + 1}", f"Epic number {n}"))
    if n % 10 == 0:
        id = f"Q{n // 10}"
        events += [Question(id, f"{SENTENCE} {n}?", "po", "person", "Yes."), Decision(SENTENCE, "Yes.", question=id)]
        events.append(QuestionAnswered(id, "Yes."))
    lists = (SENTENCE,) * 3, (SENTENCE,), (SENTENCE,)
    events.append(Story(f"S{n}", f"E{(n - 1) // 50 + 1}", f"Story number {n}", SENTENCE, (rule,), *lists))
    events.append(TaskCreated(f"T{n}", f"S{n}", f"Task number {n}", SENTENCE))
    step = [
        ModelCalled("any:model", Usage(1000, 100, cost_micros=10)),
        Replied(calls=(ToolCall("call", "read_backlog", "{}"),)),
        ToolAnswered("call", "read_backlog", Outcome.DONE, SENTENCE * 10),
    ]
    return (events + step * EVENTS_A_STORY)[:EVENTS_A_STORY]


async def build(folder, stories):
    async with Brabo() as brabo:
        log = ProjectLog(brabo.container.store(), project_id(folder, 1))
        await log.journal.write(lambda _: [SessionOpened("A large product.", str(folder))], "s1", actor="person")
        await log.record(RunStarted("any:model", "local"), HandoffAccepted("po"))
        for n in range(1, stories + 1):
            await log.record(*events_of_story(n), thread="s1/po", actor="po")
        await log.record(RunStopped("waiting"))
        await log.journal.checkpoint()
