"""A project's whole state: a fold over its log, leaving out the transcripts."""

from attrs import define, evolve, field

from brabo_core.delivery.events import (
    TASK_EVENTS,
    TaskCancelled,
    TaskClaimed,
    TaskCreated,
    TaskEvent,
    TaskMerged,
    TaskReturned,
)
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.events import Event, Stamp
from brabo_core.flow import events
from brabo_core.flow.events import FLOW_EVENTS, FolderNotAdvanced, RunStarted, SandboxStarted, WorkFailed
from brabo_core.flow.threads import ThreadState, agent_thread, task_of
from brabo_core.planning.architecture import ARCHITECTURE_EVENTS, Architecture
from brabo_core.planning.backlog import BACKLOG_EVENTS, Backlog, BusinessRule, RuleRetired, StoryArchived
from brabo_core.planning.c4 import C4Context
from brabo_core.planning.documents import DOCUMENT_EVENTS, Documents, Insight, Prototype, Rfc, ThreatModel
from brabo_core.planning.infra import INFRA_EVENTS, Infra, ModuleRouting, RunInstructions
from brabo_core.planning.plan import Plan, PlanApproved, PlanProposed
from brabo_core.planning.proposals import PROPOSAL_EVENTS, ProposalDecided, Proposals, ProposalStatus
from brabo_core.planning.questions import QUESTION_EVENTS, AnswersDelivered, Decision, Questions
from brabo_core.policy.actions import ACTION_EVENTS, Actions
from brabo_core.policy.budgets import Budgets, Spender
from brabo_core.policy.ledger import LEDGER_EVENTS, Ledger
from brabo_core.turn.events import THREAD_EVENTS, TURN_EVENTS, ModelCalled
from brabo_core.turn.mailbox import MessageQueued

PIPELINE = ("creative", "po", "architect", "infra", "dev-lead")

_OWN_EVENTS = (
    *FLOW_EVENTS, *BACKLOG_EVENTS, *QUESTION_EVENTS, *ARCHITECTURE_EVENTS, PlanProposed, PlanApproved,
    *DOCUMENT_EVENTS, *PROPOSAL_EVENTS, *INFRA_EVENTS, *TASK_EVENTS, *ACTION_EVENTS, *LEDGER_EVENTS,
)  # fmt: skip
STATE_EVENTS: tuple[type[Event], ...] = (*_OWN_EVENTS, *THREAD_EVENTS)
PROJECT_EVENTS: tuple[type[Event], ...] = (*_OWN_EVENTS, *TURN_EVENTS)
# Those that are documents. A new kind stays out of the person's folder until it is named here.
PROJECTED_EVENTS: tuple[type[Event], ...] = (
    BusinessRule, RuleRetired, Decision, *ARCHITECTURE_EVENTS, C4Context, Rfc, Prototype, Insight, ThreatModel,
    ModuleRouting, RunInstructions,
)  # fmt: skip


@define
class Session:
    """One brief, from the Creative to its last merge."""

    id: str
    brief: str
    author: str
    earlier_rules: int
    active: list[str]
    offers: dict[str, events.HandoffOffered] = field(factory=dict)
    decided: bool = False
    prototyped: bool = False
    routed: bool = False
    infra_proposed: bool = False
    planned: bool = False


@define
class ProjectState:
    session: Session | None = None
    sessions: int = 0
    consultations: dict[str, str] = field(factory=dict)
    """The agent of each."""
    run: RunStarted | None = None
    running: bool = False
    trunk: str = ""
    sandbox: SandboxStarted | None = None
    backlog: Backlog = field(factory=Backlog)
    questions: Questions = field(factory=Questions)
    architecture: Architecture = field(factory=Architecture)
    documents: Documents = field(factory=Documents)
    proposals: Proposals = field(factory=Proposals)
    infra: Infra = field(factory=Infra)
    proposed_plan: Plan | None = None
    plan: Plan | None = None
    tasks: dict[str, Task] = field(factory=dict)
    taken_up: set[str] = field(factory=set)
    """The rules that a task has been started on, or dropped by the person."""
    actions: Actions = field(factory=Actions)
    threads: dict[str, ThreadState] = field(factory=dict)
    ledger: Ledger = field(factory=Ledger)
    model_answered: bool = False
    failures: list[WorkFailed] = field(factory=list)
    folder_behind: bool = False
    folder_refusal: FolderNotAdvanced | None = None
    artifacts: int = 0
    projected: events.ArtifactsProjected | None = None

    @property
    def session_id(self) -> str:
        return self.session.id if self.session else ""

    @property
    def budgets(self) -> Budgets:
        return self.run.budgets if self.run else Budgets()

    @property
    def uncovered(self) -> list[str]:
        """The rules that no story covers. A finished story that only inherited a replacement has not built it."""
        finished = {task.story for task in self.tasks.values()} - {t.story for t in self.tasks.values() if t.unfinished}
        covered = {
            rule
            for id, story in self.backlog.stories.items()
            for rule in story.rules
            if id not in finished or rule in self.taken_up
        }
        return [id for id in self.backlog.rules if id not in covered]

    def failure_of(self, kind: str, subject: str = "") -> WorkFailed | None:
        return next((each for each in self.failures if (each.kind, each.subject) == (kind, subject)), None)

    def thread(self, name: str) -> ThreadState:
        return self.threads.get(name) or ThreadState()

    def thread_of(self, agent: str) -> ThreadState:
        return self.thread(agent_thread(self.session_id, agent))

    def apply(self, event: Event, stamp: Stamp) -> None:
        if isinstance(event, ModelCalled):
            self._charge(event, stamp)
        elif isinstance(event, (*THREAD_EVENTS, events.TurnStopped)):
            (thread := self.threads.setdefault(stamp.thread, ThreadState())).apply(event, stamp)
            if isinstance(event, MessageQueued):
                thread.written[stamp.actor] = len(self.questions.asked)
                if self.session and stamp.actor not in (*self.session.active, "system"):
                    self._attend()
        elif isinstance(event, TaskEvent):
            self._apply_to_task(event)
        else:
            planning = (self.backlog, self.questions, self.architecture, self.documents, self.proposals, self.infra)
            for part in (self.actions,) if isinstance(event, ACTION_EVENTS) else (*planning, self.ledger):
                part.apply(event, stamp)
            self.artifacts += isinstance(event, PROJECTED_EVENTS)
            self._steer(event, stamp)

    def _charge(self, event: ModelCalled, stamp: Stamp) -> None:
        spender = Spender(stamp.session, stamp.actor, task_of(stamp.thread))
        self.ledger.charge(spender, event, stamp.at)
        self.model_answered |= not event.error

    def _apply_to_task(self, event: TaskEvent) -> None:
        if isinstance(event, TaskCreated):
            self.tasks[event.task] = Task(event.task, event.story, event.title, event.description)
            return
        before = self.tasks[event.task]
        self.tasks[event.task] = task = before.after(event)
        if isinstance(event, TaskClaimed | TaskCancelled) and (story := self.backlog.stories.get(task.story)):
            self.taken_up.update(story.rules)
        if task.interventions > before.interventions:
            self.failures = [each for each in self.failures if each.subject != task.id]
        if isinstance(event, TaskReturned) and event.by_person:
            self._ask_about_budgets_again()
        elif isinstance(event, TaskMerged):
            self.folder_behind, self.folder_refusal = True, None

    def _steer(self, event: Event, stamp: Stamp) -> None:
        match event:
            case events.SessionOpened():
                self.sessions += 1
                self.session = Session(
                    stamp.session, event.brief, stamp.actor, self.backlog.rules_recorded, [PIPELINE[0]]
                )
            case events.ConsultationOpened():
                self.consultations[stamp.session] = event.agent
            case RunStarted():
                if event.budgets != self.budgets:  # a cap that the person sets replaces the ones raised before
                    self.ledger.raised.clear()
                self.run, self.running = event, True
                self._retry()
            case events.RunStopped():
                self.running = False
            case events.Retried() if event.agent:
                self.thread_of(event.agent).retry()
            case events.Retried():
                self._retry()
            case WorkFailed():
                self.failures.append(event)
            case events.HandoffAccepted() if self.session:
                self.session.active.append(event.to)
                self.session.offers.pop(event.to, None)
            case events.HandoffOffered() if self.session:
                self.session.offers[event.to] = event
            case events.HandoffDeclined() if self.session:
                self.session.offers.pop(event.to, None)
                self.session.active = [agent for agent in self.session.active if agent != event.to]
                self.session.routed &= event.to != "infra"
            case ModuleRouting() if self.session:
                self.session.routed, self.session.infra_proposed = True, False
            case StoryArchived():
                for task in filter(lambda task: task.unfinished, [self.tasks[id] for id in event.tasks]):
                    self.tasks[task.id] = evolve(task, status=TaskStatus.CANCELLED)
            case ProposalDecided(status=ProposalStatus.MERGED):
                self.folder_behind, self.folder_refusal = True, None
            case ProposalDecided(status=ProposalStatus.CLOSED):
                self.infra.withdraw(self.proposals.all[event.id].pull_request)
            case events.ArtifactsProjected():
                self.projected = event
            case AnswersDelivered():
                self._attend()
            case Decision() if self.session:
                self.session.decided = True
            case Prototype() if self.session:
                self.session.prototyped = True
            case RunInstructions() if self.session:
                self.session.infra_proposed = True
            case events.RepositoryOpened():
                self.trunk = event.trunk
            case SandboxStarted():
                self.sandbox = event
            case PlanProposed():
                self.proposed_plan = event.plan
            case PlanApproved() if self.session:
                self.plan, self.proposed_plan, self.session.planned = event.plan, None, True
                for each in event.plan.assignments:
                    self.tasks[each.task_id] = evolve(self.tasks[each.task_id], module=each.module)
            case events.FolderAdvanced():
                self.folder_behind, self.folder_refusal = False, None
            case FolderNotAdvanced():
                self.folder_refusal = event

    def _attend(self) -> None:
        for agent in self.session.active if self.session else ():
            self.thread_of(agent).unattended = 0

    def _retry(self) -> None:
        self.failures, self.folder_refusal, self.questions.rounds = [], None, {}
        self._ask_about_budgets_again()
        for thread in self.threads.values():
            thread.retry()

    def _ask_about_budgets_again(self) -> None:
        """A refusal to raise a cap holds until every turn that waited for it has heard."""
        unheard = {thread.waits_for for thread in self.threads.values()}
        self.ledger.kept = {scope: action for scope, action in self.ledger.kept.items() if action in unheard}
