"""A project with more of everything than a page of the console holds."""

from brabo_app import Usage
from brabo_core.delivery import events as task
from brabo_core.delivery.corrections import Gate
from brabo_core.planning.backlog import BusinessRule, Epic, Story
from brabo_core.turn.events import ModelCalled


async def crowded(log, numbers):
    """For each number a rule, a story, a task and a pull request: in review, ready to merge and merged, in turn."""
    if not log.state.backlog.epics:
        await log.record(Epic("E1", "Counting"), Epic("E2", "Later"))
    events = []
    for n in numbers:
        id, commit = f"T{n}", f"{n:040}"
        events += [
            BusinessRule(f"R{n}", f"Rule {n}", "It holds."),
            Story(f"S{n}", "E1", f"Story {n}", "It counts.", (f"R{n}",), ("It counts",), ("Known",), ("Tested",)),
            task.TaskCreated(id, f"S{n}", f"Task {n}", "Do it."),
            task.TaskClaimed(id, id),
            task.WorkReported(id, commit, "Done."),
            task.PullRequestOpened(id, n, commit),
            *[task.GateChanged(id, Gate.USER)] * (n % 3 != 1),
            *[task.TaskMerged(id, commit), task.TaskCleared(id)] * (n % 3 == 0),
        ]
    await log.record(*events)
    for n in numbers:
        await log.record(ModelCalled("any:model", Usage(10, 1, cost_micros=5)), thread=f"T{n}/dev", actor="dev-core")
