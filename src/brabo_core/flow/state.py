"""A project's whole state: a fold over its log, leaving out the transcripts."""

from attrs import evolve, field

from brabo_core.delivery.claims import Parallelism
from brabo_core.delivery.events import (
    TaskCancelled,
    TaskClaimed,
    TaskCleared,
    TaskCreated,
    TaskEvent,
    TaskMerged,
    TaskReturned,
)
from brabo_core.delivery.execution import Execution
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.flow import events
from brabo_core.flow.catalogue import PROJECTED_EVENTS
from brabo_core.flow.events import FolderNotAdvanced, RunStarted, WorkFailed
from brabo_core.flow.footprint import Footprint
from brabo_core.flow.recovery import PARKED, RECOVERY_EVENTS, Recovery
from brabo_core.flow.session_state import Session
from brabo_core.flow.threads import ThreadState, agent_thread, subject_of, task_of
from brabo_core.knowledge.learning import Learning
from brabo_core.knowledge.searches import Searches
from brabo_core.planning.architecture import Architecture
from brabo_core.planning.backlog import BACKLOG_EVENTS, Backlog, BusinessRule, StoryArchived
from brabo_core.planning.documents import Documents
from brabo_core.planning.infra import Infra
from brabo_core.planning.plan import Plan, PlanApproved, PlanProposed
from brabo_core.planning.proposals import ProposalDecided, Proposals, ProposalStatus
from brabo_core.planning.questions import AnswersDelivered, Decision, QuestionAnswered, Questions
from brabo_core.policy.actions import ACTION_EVENTS, Actions
from brabo_core.policy.budgets import Budgets, Spender
from brabo_core.policy.ledger import Ledger
from brabo_core.sandbox.lifecycle import SandboxWanted, Site
from brabo_core.sandbox.runners import RUNNER, RunnerJoined, Runners
from brabo_core.turn.events import THREAD_EVENTS, Ending, ModelCalled, TurnEnded
from brabo_core.turn.mailbox import MessageQueued, MessagesDelivered
from brabo_core.values import define

PIPELINE = ("creative", "po", "architect", "infra", "dev-lead")

_NOT_PEOPLE = ("system", "policy", "autopilot", "secops", "appsec", "infra-workflows", "psychologist", "anamnesis")


@define
class ProjectState:
    session: Session | None = None
    sessions: int = 0
    sessions_planned: int = 0
    closings: int = 0
    consultations: dict[str, str] = field(factory=dict)
    """The agent of each."""
    footprints: dict[str, Footprint] = field(factory=dict)
    """By session."""
    run: RunStarted | None = None
    running: bool = False
    trunk: str = ""
    site: Site = field(factory=Site)
    runners: Runners = field(factory=Runners)
    recovery: Recovery = field(factory=Recovery)
    execution: Execution = field(factory=Execution)
    backlog: Backlog = field(factory=Backlog)
    questions: Questions = field(factory=Questions)
    architecture: Architecture = field(factory=Architecture)
    documents: Documents = field(factory=Documents)
    proposals: Proposals = field(factory=Proposals)
    infra: Infra = field(factory=Infra)
    proposed_plan: Plan | None = None
    plan: Plan | None = None
    tasks: dict[str, Task] = field(factory=dict)
    under_way: dict[str, Task] = field(factory=dict)
    """Those between their claim and their clearing, which are few however many tasks there are."""
    spoken_to: set[str] = field(factory=set)
    """The conversations whose present turn has read a message from the person."""
    asked_for: set[str] = field(factory=set)
    """The rules that the person has asked for since a plan was approved."""
    taken_up: set[str] = field(factory=set)
    """The rules that a task has been started on, or dropped by the person."""
    actions: Actions = field(factory=Actions)
    threads: dict[str, ThreadState] = field(factory=dict)
    ledger: Ledger = field(factory=Ledger)
    model_answered: bool = False
    failures: list[WorkFailed] = field(factory=list)
    folder_behind: bool = False
    folder_refusal: FolderNotAdvanced | None = None
    searches: Searches = field(factory=Searches)
    learning: Learning = field(factory=Learning)
    claimed_at: dict[str, float] = field(factory=dict)
    merged_at: dict[str, float] = field(factory=dict)
    merges: int = 0
    revision: int = 0
    """Rises whenever there is something new to search."""
    artifacts: int = 0
    projected: events.ArtifactsProjected | None = None

    @property
    def session_id(self) -> str:
        return self.session.id if self.session else ""

    @property
    def budgets(self) -> Budgets:
        return self.run.budgets if self.run else Budgets()

    @property
    def parallelism(self) -> Parallelism:
        return self.run.parallelism if self.run else Parallelism()

    @property
    def awaits_runner(self) -> bool:
        return bool(self.run and self.run.sandbox == RUNNER and not self.runners.joined)

    def is_person(self, actor: str) -> bool:
        agents = self.session.active if self.session else ()
        return not (actor in agents or actor in _NOT_PEOPLE or actor.startswith(("dev-", "qa-")))

    def require_open(self) -> None:
        if self.session and self.session.closed:
            raise Refusal("session_closed", f"The session is closed ({self.session.closed}); `brabo reopen` opens it.")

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
        if _is_own_writing(event) and self.is_person(stamp.actor):
            self.learning.wrote(stamp.actor)
        if isinstance(event, ModelCalled):
            self._charge(event, stamp)
        elif isinstance(event, (*THREAD_EVENTS, events.TurnStopped)):
            self._apply_to_thread(event, stamp)
        elif isinstance(event, TaskEvent):
            self._apply_to_task(event, stamp)
            self._trace(event, stamp)
            self.recovery.apply(event, stamp)
        elif isinstance(event, RECOVERY_EVENTS):
            self.recovery.apply(event, stamp)
        else:
            self._apply_to_parts(event, stamp)
            self._steer(event, stamp)
            self._trace(event, stamp)

    def _trace(self, event: Event, stamp: Stamp) -> None:
        if stamp.session not in self.footprints:
            self.footprints[stamp.session] = Footprint()
        self.footprints[stamp.session].apply(event, stamp)

    def _apply_to_parts(self, event: Event, stamp: Stamp) -> None:
        planning = (self.backlog, self.questions, self.architecture, self.documents, self.proposals, self.infra)
        running = (self.ledger, self.execution, self.site, self.runners, self.searches, self.learning)
        for part in (self.actions,) if isinstance(event, ACTION_EVENTS) else (*planning, *running):
            part.apply(event, stamp)
        if self.session:
            self.session.apply(event, stamp)
        self.artifacts += isinstance(event, PROJECTED_EVENTS)
        self.revision += isinstance(event, (*PROJECTED_EVENTS, *BACKLOG_EVENTS, events.RepositoryOpened))

    def _apply_to_thread(self, event: Event, stamp: Stamp) -> None:
        thread = self.threads.setdefault(stamp.thread, ThreadState())
        if isinstance(event, MessagesDelivered) and any(self.is_person(each.sender) for each in thread.mailbox.waiting):
            self.spoken_to.add(stamp.thread)
        elif isinstance(event, TurnEnded) and event.ending is Ending.ANSWERED:
            self.spoken_to.discard(stamp.thread)
        thread.apply(event, stamp)
        if isinstance(event, TurnEnded) and self.session and subject_of(stamp.thread) == self.session.id:
            self.session.agent_spoke_at = 0 if self.session.planned else stamp.at
        elif isinstance(event, MessageQueued):
            thread.written[stamp.actor] = len(self.questions.asked)
            if self.session and stamp.actor not in (*self.session.active, "system"):
                self._attend()
                self._lift(stamp.thread.partition("/")[2])

    def _charge(self, event: ModelCalled, stamp: Stamp) -> None:
        spender = Spender(stamp.session, stamp.actor, task_of(stamp.thread))
        self.ledger.charge(spender, event, stamp.at)
        self.model_answered |= not event.error
        for subject in (subject_of(stamp.thread), stamp.actor):
            self.recovery.touch(subject, stamp.at)

    def _apply_to_task(self, event: TaskEvent, stamp: Stamp) -> None:
        if isinstance(event, TaskCreated):
            self.tasks[event.task] = Task(
                event.task, event.story, event.title, event.description, "" if event.story else event.task.lower()
            )
            return
        before = self.tasks[event.task]
        self.tasks[event.task] = task = before.after(event)
        if task.under_way:
            self.under_way[task.id] = task
        else:
            self.under_way.pop(task.id, None)
        if isinstance(event, TaskCleared):  # its conversations are over, and would only slow each opening
            self.threads = {name: each for name, each in self.threads.items() if subject_of(name) != task.id}
        self.execution.follow(event, task)
        if isinstance(event, TaskClaimed | TaskCancelled) and (story := self.backlog.stories.get(task.story)):
            self.taken_up.update(story.rules)
        if task.interventions > before.interventions or isinstance(event, TaskMerged):
            self.failures = [each for each in self.failures if each.subject != task.id]
        if isinstance(event, TaskClaimed):
            self.claimed_at.setdefault(task.id, stamp.at)
        elif isinstance(event, TaskReturned) and event.by_person:
            self._ask_about_budgets_again()
        elif isinstance(event, TaskMerged):
            self.merged_at[task.id] = stamp.at
            self._trunk_moved()

    def _steer(self, event: Event, stamp: Stamp) -> None:
        match event:
            case events.SessionOpened():
                self.sessions += 1
                self.sessions_planned += not event.direct
                active = [] if event.direct else [PIPELINE[0]]
                self.session = Session(stamp.session, event.brief, stamp.actor, self.backlog.rules_recorded, active)
                self.session.direct = self.session.planned = event.direct
            case events.SessionClosed() if self.session:
                self.closings += 1
            case RunnerJoined():  # whatever failed for the lack of it is due again, the folder's advance too
                self.failures = [each for each in self.failures if not each.code.startswith("runner_")]
                self.folder_refusal = None
            case BusinessRule() if self.plan and stamp.thread in self.spoken_to:
                self.asked_for.add(event.id)
            case events.ConsultationOpened():
                self.consultations[stamp.session] = event.agent
            case RunStarted():
                if event.budgets != self.budgets:  # a cap that the person sets replaces the ones raised before
                    self.ledger.raised.clear()
                self.run, self.running = event, True
                self._retry()
            case SandboxWanted():
                self._lift("sandbox")
            case events.RunStopped():
                self.running = False
            case events.Retried() if event.subject:
                self._lift(event.subject)
                own = (agent_thread(self.session_id, event.subject), event.subject)
                for name, thread in self.threads.items():
                    if name in own or subject_of(name) in own:
                        thread.retry()
            case events.Retried():
                for failure in self.failures:
                    self._lift(failure.subject)
                self._retry()
            case WorkFailed():
                self.failures.append(event)
            case StoryArchived():
                for task in filter(lambda task: task.unfinished, [self.tasks[id] for id in event.tasks]):
                    self.tasks[task.id] = evolve(task, status=TaskStatus.CANCELLED)
            case ProposalDecided(status=ProposalStatus.MERGED):
                self._trunk_moved()
            case ProposalDecided(status=ProposalStatus.CLOSED):
                self.infra.withdraw(self.proposals.all[event.id].pull_request)
            case events.ArtifactsProjected():
                self.projected = event
            case AnswersDelivered():
                self._attend()
            case events.RepositoryOpened():
                self.trunk = event.trunk
            case PlanProposed():
                self.proposed_plan = event.plan
            case PlanApproved() if self.session:
                self.plan, self.proposed_plan = event.plan, None
                for each in event.plan.assignments:
                    self.tasks[each.task_id] = evolve(self.tasks[each.task_id], module=each.module)
            case events.FolderAdvanced():
                self.folder_behind, self.folder_refusal = False, None
                if event.before != event.after and self.infra.instructions and self.infra.instructions.run.app:
                    self.site.folder_moved(stamp.at)
            case FolderNotAdvanced():
                self.folder_refusal = event

    def _trunk_moved(self) -> None:
        self.folder_behind, self.folder_refusal = True, None
        self.merges, self.revision = self.merges + 1, self.revision + 1

    def _attend(self) -> None:
        if self.session:
            self.session.agent_spoke_at = 0
            for agent in self.session.active:
                self.thread_of(agent).unattended = 0

    def _lift(self, subject: str) -> None:
        self.failures = [each for each in self.failures if (each.subject or each.kind) != subject]
        self.recovery.forgive(subject)

    def _retry(self) -> None:
        """What crashed stays parked, or a supervisor that restarts the run would pay for a crash loop."""
        self.failures = [each for each in self.failures if each.code == PARKED]
        self.folder_refusal, self.questions.rounds = None, {}
        self._ask_about_budgets_again()
        for thread in self.threads.values():
            thread.retry()

    def _ask_about_budgets_again(self) -> None:
        """A refusal to raise a cap holds until every turn that waited for it has heard."""
        unheard = {thread.waits_for for thread in self.threads.values()}
        self.ledger.kept = {scope: action for scope, action in self.ledger.kept.items() if action in unheard}


def _is_own_writing(event: Event) -> bool:
    match event:
        case QuestionAnswered():
            return not event.accepted_suggestion
        case Decision():
            return event.by_person and not event.question
    return isinstance(event, MessageQueued | events.SessionOpened)
