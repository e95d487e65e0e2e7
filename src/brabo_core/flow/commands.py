"""Commands that span several parts of the state. Each gives events or a named refusal, whoever calls it."""

from collections.abc import Mapping, Sequence

from brabo_core.delivery.events import TaskCreated
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.events import HandoffAccepted, SessionOpened
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.stages import Standing, standings
from brabo_core.flow.state import ProjectState
from brabo_core.planning.architecture import Module
from brabo_core.planning.backlog import StoriesPromoted, StoryModulesAssigned
from brabo_core.planning.ids import checked_text, find, listed, new_title
from brabo_core.planning.plan import Plan, PlanApproved, checked_plan
from brabo_core.policy.actions import ActionDecided, ActionKind, ActionSettled
from brabo_core.policy.ledger import BudgetKept, BudgetRaised
from brabo_core.turn.mailbox import MessageQueued
from brabo_core.turn.messages import Attachment

MAX_BRIEF_CHARACTERS = 100_000


def is_done(state: ProjectState) -> bool:
    planned = bool(state.session and state.session.planned)
    return (
        planned
        and not any(task.unfinished for task in state.tasks.values())
        and all(each is Standing.COMPLETE for each in standings(state).values())
    )


def open_session(state: ProjectState, brief: str, folder: str) -> list[Event]:
    """The brief under way is simply continued, so that the same command can be run again."""
    brief = checked_text(brief, "brief", MAX_BRIEF_CHARACTERS)
    if state.session and state.session.brief == brief:
        return []
    if state.session and state.model_answered and not is_done(state):
        how = "Run without a brief to continue it, or tell the change to an agent with `brabo chat`."
        raise Refusal("brief_under_way", f"This project is still working on another brief. {how}")
    return [SessionOpened(brief, folder)]


def confirm_ready(state: ProjectState) -> HandoffAccepted:
    current = standings(state)
    if list(current) != ["creative"]:
        raise Refusal("already_ready", "The rules have gone to the PO already.")
    if questions := state.questions.open():
        raise Refusal("questions_open", f"Answer {listed([question.id for question in questions])} first.")
    thread = state.thread_of("creative")
    if owed := owed_by("creative", state):
        raise Refusal("not_ready", f"The Creative still owes {owed[0]}; let it run.")
    if thread.in_mid_turn:
        raise Refusal("not_ready", "The Creative has not finished its turn; let it run.")
    return HandoffAccepted("po")


def queue_message(state: ProjectState, agent: str, text: str, attachments: tuple[Attachment, ...]) -> MessageQueued:
    active = state.session.active if state.session else []
    if agent not in active:
        raise Refusal("agent_not_active", f"{agent!r} is not an active agent; these are: {', '.join(active)}.")
    thread = state.thread_of(agent)
    text = checked_text(text, "message", MAX_BRIEF_CHARACTERS)
    return thread.mailbox.queue(text, attachments, paused=thread.waits_for in state.actions.pending)


def create_task(state: ProjectState, story: str, title: str, description: str) -> TaskCreated:
    story = find(state.backlog.stories, story, "story").id
    title = new_title(title, (task for task in state.tasks.values() if task.story == story and task.unfinished), "task")
    return TaskCreated(f"T{len(state.tasks) + 1}", story, title, checked_text(description, "description"))


def replace_module_map(state: ProjectState, modules: Sequence[Module]) -> list[Event]:
    """A story loses a module that is removed; one left with none is a draft again."""
    recorded, kept = state.architecture.create_map(modules), {module.name for module in modules}
    if busy := sorted({task.module for task in state.tasks.values() if task.holds_module} - kept):
        raise Refusal("module_in_use", f"{listed(busy)} has a task under way and must stay in the map.")
    moved = [
        StoryModulesAssigned(story.id, tuple(name for name in story.modules if name in kept))
        for story in state.backlog.stories.values()
        if not kept.issuperset(story.modules)
    ]
    return [recorded, *moved]


def assign_modules(state: ProjectState, stories: Mapping[str, Sequence[str]]) -> list[Event]:
    if not stories or not all(stories.values()):
        raise Refusal("invalid_assignment", "Give each story at least one module.")
    return [
        StoryModulesAssigned(
            find(state.backlog.stories, story, "story").id,
            tuple(state.architecture.module(name).name for name in dict.fromkeys(modules)),
        )
        for story, modules in stories.items()
    ]


def decide_action(state: ProjectState, id: str, approved: bool, by: str, reason: str = "") -> list[Event]:
    """A plan or a budget is all in the log, so it takes effect with the decision itself."""
    action = state.actions.find_pending(id)
    if action.effect.kind is ActionKind.EXECUTION_PLAN and not approved and not reason.strip():
        raise Refusal("reason_needed", "Say why the plan is denied: the Dev Lead has nothing else to go on.")
    decided: list[Event] = [ActionDecided(action.id, approved, by, reason.strip())]
    if action.effect.kind is ActionKind.RAISE_BUDGET:
        scope = action.effect.target
        outcome = BudgetRaised(scope, action.effect.amount) if approved else BudgetKept(scope, action.id)
        return [*decided, outcome, ActionSettled(action.id, "executed" if approved else "denied")]
    if action.effect.kind is ActionKind.EXECUTION_PLAN and approved and state.proposed_plan:
        return [*decided, *activate_plan(state, state.proposed_plan)]
    return decided


def activate_plan(state: ProjectState, proposed: Plan) -> list[Event]:
    plan = checked_plan(proposed, state.tasks, state.architecture)
    stories = dict.fromkeys(state.tasks[each.task_id].story for each in plan.assignments)
    drafts = tuple(id for id in stories if not state.backlog.stories[id].ready)
    return [PlanApproved(plan), *([StoriesPromoted(drafts)] if drafts else [])]


def autopilot_step(state: ProjectState) -> list[Event]:
    """Accept one suggestion, or approve one action that the policy leaves to it. Never a merge."""
    for question in state.questions.open():
        if question.suggestion:
            return state.questions.answer(question.id, None)
    for action in state.actions.pending.values():
        if action.proposal.autopilot:
            try:
                return decide_action(state, action.id, True, "autopilot")
            except Refusal as refusal:
                return decide_action(state, action.id, False, "autopilot", refusal.message)
    return []
