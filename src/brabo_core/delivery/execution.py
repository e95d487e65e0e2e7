"""What the delivery of all tasks shares: the project's commands, the circuit breakers and the waivers."""

from typing import ClassVar

from attrs import field

from brabo_core.delivery import events
from brabo_core.delivery.suite import SuiteResult
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Code, Origin
from brabo_core.events import Event, Stamp
from brabo_core.planning.plan import PlanApproved
from brabo_core.values import define, frozen

BLOCKS_THAT_TRIP = 3
CLOSED = "session_closed"
"""The code of a block that the end of the session made."""


@frozen
class CommandsChosen(Event):
    """For a change that has no plan: found in the repository, or given by the person."""

    type: ClassVar = "project.commands_chosen"
    setup: str = ""
    test: str = ""
    """Empty when the project has no suite."""
    source: str = ""


@frozen
class TrunkTested(Event):
    type: ClassVar = "project.trunk_tested"
    commit: str
    result: SuiteResult


@frozen
class FindingsWaived(Event):
    """The person has called these false alarms. Each holds for one line's text in one file."""

    type: ClassVar = "scan.findings_waived"
    fingerprints: tuple[str, ...]


@frozen
class DeveloperRearmed(Event):
    type: ClassVar = "dev.rearmed"
    module: str


@frozen
class BlockedTask:
    id: str
    title: str
    module: str
    reason: str


@frozen
class ExecutionStalled(Event):
    type: ClassVar = "execution.stalled"
    blocked: tuple[BlockedTask, ...]
    tripped: tuple[str, ...]
    unfinished: int

    @property
    def causes(self) -> tuple[str, ...]:
        return (*(task.id for task in self.blocked), *self.tripped)


@define
class Execution:
    commands: CommandsChosen | None = None
    trunk_tested: TrunkTested | None = None
    waived: set[str] = field(factory=set)
    blocked_in_a_row: dict[str, set[str]] = field(factory=dict)
    """By module."""
    tripped: dict[str, str] = field(factory=dict)
    """The modules whose developer is stopped until a person rearms it, each with why."""
    stalled_on: tuple[str, ...] = ()

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case CommandsChosen():
                self.commands, self.trunk_tested = event, None
            case PlanApproved():
                self.apply(CommandsChosen(event.plan.setup_command, event.plan.test_command, "the plan"), stamp)
            case TrunkTested():
                self.trunk_tested = event
            case FindingsWaived():
                self.waived.update(event.fingerprints)
            case DeveloperRearmed():
                self.tripped.pop(event.module, None)
                self.blocked_in_a_row.pop(event.module, None)
                self.stalled_on = ()
            case ExecutionStalled():
                self.stalled_on = event.causes

    def follow(self, event: events.TaskEvent, task: Task) -> None:
        """A failure of the infrastructure or a closed session says nothing of the developer, and does not count."""
        if isinstance(event, events.TaskClaimed | events.TaskReturned):
            self.stalled_on = ()
        elif task.awaits_merge or isinstance(event, events.TaskAlreadyDone):
            self.blocked_in_a_row.pop(task.module, None)
        elif isinstance(event, events.TaskBlocked) and event.code == Code.INSUFFICIENT_CREDIT:
            self.tripped[task.module] = "the credit at the model's provider has run out"
        elif isinstance(event, events.TaskBlocked) and event.origin is not Origin.INFRA and event.code != CLOSED:
            (blocked := self.blocked_in_a_row.setdefault(task.module, set())).add(task.id)
            if len(blocked) >= BLOCKS_THAT_TRIP:
                self.tripped[task.module] = f"{len(blocked)} of its tasks in a row were blocked"


EXECUTION_EVENTS = (CommandsChosen, TrunkTested, FindingsWaived, DeveloperRearmed, ExecutionStalled)
