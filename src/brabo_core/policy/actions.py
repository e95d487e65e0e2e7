"""Every effect is first proposed, then decided, then settled."""

from enum import StrEnum
from typing import ClassVar, Literal

from attrs import evolve, field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import find
from brabo_core.values import define, frozen


class ActionKind(StrEnum):
    """Each value is its name in `permissions.json`."""

    TERMINAL = "Terminal"
    WRITE_FILE = "WriteFile"
    GIT_COMMIT = "GitCommit"
    GIT_PUSH = "GitPush"
    PR_OPEN = "PrOpen"
    GIT_MERGE = "GitMerge"
    CONTAINER_START = "ContainerStart"
    NETWORK = "Network"
    EXECUTION_PLAN = "ExecutionPlan"
    RAISE_BUDGET = "RaiseBudget"
    TOOL = "Tool"
    WAIVER = "Waiver"
    INSTRUCTION_PATCH = "InstructionPatch"


@frozen
class Effect:
    kind: ActionKind
    target: str = ""
    """The command, path, branch or budget, which patterns are matched against."""
    summary: str = ""
    detail: str = ""
    """What the person reads before deciding: a diff, or a plan."""
    task: str = ""
    amount: int = 0
    asks: bool = False
    """A host has declared that its tool needs approval."""


@frozen
class Judgement:
    verdict: Literal["allow", "ask", "deny"]
    reason: str
    autopilot: bool = False
    """With `ask`: whether `--auto` may answer."""


@frozen
class ActionProposed(Event):
    type: ClassVar = "action.proposed"
    id: str
    key: str
    """Names the work that wants it, so that a handler that runs again finds it rather than proposing twice."""
    effect: Effect
    judgement: Judgement


@frozen
class ActionDecided(Event):
    type: ClassVar = "action.decided"
    id: str
    approved: bool
    by: str
    reason: str = ""


@frozen
class ActionSettled(Event):
    type: ClassVar = "action.settled"
    id: str
    outcome: Literal["executed", "failed", "denied", "unknown"]
    detail: str = ""


@frozen
class Action:
    proposal: ActionProposed
    actor: str
    thread: str = ""
    decision: ActionDecided | None = None

    @property
    def id(self) -> str:
        return self.proposal.id

    @property
    def effect(self) -> Effect:
        return self.proposal.effect

    @property
    def title(self) -> str:
        return self.effect.summary or self.effect.target


@define
class Actions:
    open: dict[str, Action] = field(factory=dict)
    proposed: int = 0

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case ActionProposed():
                self.proposed += 1
                self.open[event.id] = Action(event, stamp.actor, stamp.thread)
            case ActionDecided():
                self.open[event.id] = evolve(self.open[event.id], decision=event)
            case ActionSettled():
                self.open.pop(event.id, None)

    @property
    def next_id(self) -> str:
        return f"A{self.proposed + 1}"

    @property
    def pending(self) -> dict[str, Action]:
        return {id: action for id, action in self.open.items() if action.decision is None}

    def by_key(self, key: str) -> Action | None:
        return next((action for action in self.open.values() if action.proposal.key == key), None)

    def find_pending(self, id: str) -> Action:
        id = id.strip().upper()
        if id not in self.pending and id[:1] == "A" and id[1:].isdecimal() and 0 < int(id[1:]) <= self.proposed:
            raise Refusal("already_decided", f"{id} has been decided already.")
        return find(self.pending, id, "approval")

    def withdraw(self, task: str, why: str) -> list[Event]:
        """Settle what a task still had open when the person took it away."""
        return [ActionSettled(id, "failed", why) for id, action in self.open.items() if action.effect.task == task]


ACTION_EVENTS = (ActionProposed, ActionDecided, ActionSettled)
