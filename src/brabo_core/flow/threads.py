"""What a project knows of each conversation without reading it."""

from attrs import field

from brabo_core.delivery.tasks import Task
from brabo_core.events import Event, Stamp
from brabo_core.flow.events import TurnStopped
from brabo_core.turn.events import Ending, TurnEnded, TurnPaused, TurnResumed, TurnStarted
from brabo_core.turn.mailbox import Mailbox, MessagesDelivered
from brabo_core.values import define

QA, QA_STRATEGY, QA_SPECIALIST = "qa-automation", "qa-strategy", "qa-performance-security"


def agent_thread(session: str, agent: str) -> str:
    return f"{session}/{agent}"


def developer_thread(task: Task) -> str:
    """One for all its rounds: a correction finds the developer's memory, and the provider's cache, warm."""
    return f"{task.id}/dev"


def qa_thread(task: Task) -> str:
    return f"{task.id}/qa/{task.round}"


def strategy_thread(task: Task) -> str:
    return f"{task.id}/strategy"


def specialist_thread(task: Task) -> str:
    return f"{task.id}/specialist/{task.round}"


def appsec_thread(story: str) -> str:
    return f"{story}/appsec"


def subject_of(thread: str) -> str:
    """The session, task or story that it is about."""
    return thread.partition("/")[0]


def task_of(thread: str) -> str:
    return subject_of(thread) if thread.startswith("T") else ""


@define
class ThreadState:
    started: bool = False
    ended: TurnEnded | None = None
    waits_for: str = ""
    """The action that its turn is paused on."""
    retried: bool = False
    unattended: int = 0
    """Turns since the person last said anything to the team."""
    stopped: bool = False
    stops: int = 0
    written: dict[str, int] = field(factory=dict)
    """By sender: how many questions the project had when they last wrote to this agent."""
    heard: dict[str, int] = field(factory=dict)
    """The same, for the messages that the agent has read."""
    mailbox: Mailbox = field(factory=Mailbox)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case TurnStarted():
                self.started, self.ended, self.retried, self.stopped = True, None, False, False
                self.unattended += 1
            case TurnPaused():
                self.waits_for = event.action
            case TurnResumed():
                self.waits_for = ""
            case TurnEnded():
                self.ended, self.waits_for, self.retried = event, "", False
                self.unattended -= event.ending is Ending.INTERRUPTED
                self.stopped &= event.ending is Ending.INTERRUPTED  # else it finished before the stop reached it
            case TurnStopped():
                self.stopped, self.stops = True, self.stops + 1
            case MessagesDelivered():
                self.heard, self.written = self.heard | self.written, {}
        self.mailbox.apply(event, stamp)

    def retry(self) -> None:
        self.retried, self.unattended = self.fell_short, 0

    @property
    def in_mid_turn(self) -> bool:
        """Its turn is running, paused, crashed or was stopped cleanly: it goes on with no word from anyone."""
        return self.started and not self.stopped and (self.ended is None or self.ended.ending is Ending.INTERRUPTED)

    @property
    def cut_short(self) -> bool:
        """For whoever holds its lock: its turn was running when its process died."""
        return self.started and self.ended is None and not self.waits_for

    @property
    def fell_short(self) -> bool:
        return self.stopped or bool(self.ended and self.ended.ending in (Ending.FAILED, Ending.CAPPED, Ending.CUT))

    @property
    def stuck(self) -> bool:
        """Going on is offered to the person, and is never automatic."""
        return self.fell_short and not self.retried
