"""Commands that span several parts of the state. Each gives events or a named refusal, whoever calls it."""

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.reviews import find_task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.autopilot import left_to_autopilot
from brabo_core.flow.due import is_done
from brabo_core.flow.events import HandoffAccepted, HandoffDeclined, Retried, RunStarted, SessionOpened
from brabo_core.flow.gates import review_thread
from brabo_core.flow.handoffs import is_active, turn_down
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.sessions import reopen
from brabo_core.flow.stages import open_offers
from brabo_core.flow.state import ProjectState
from brabo_core.knowledge.learning import PatchDenied
from brabo_core.planning.ids import checked_text, listed
from brabo_core.planning.plan import Plan, PlanApproved, checked_plan
from brabo_core.planning.questions import AUTOPILOT
from brabo_core.policy.access import Person, needed_to_decide
from brabo_core.policy.actions import ActionDecided, ActionKind, ActionSettled
from brabo_core.policy.ledger import BudgetKept, BudgetRaised
from brabo_core.sandbox.runners import RUNNER

MAX_BRIEF_CHARACTERS = 100_000
READY = "ready"


def open_session(state: ProjectState, brief: str, folder: str) -> list[Event]:
    """The brief under way is simply continued, so that the same command can be run again."""
    brief = checked_text(brief, "brief", MAX_BRIEF_CHARACTERS)
    if state.session and state.session.brief == brief and not state.session.direct:
        return []
    if state.session and state.model_answered and not (is_done(state) or state.session.closed):
        how = "Run without a brief to continue it, or tell the change to an agent with `brabo chat`."
        raise Refusal("brief_under_way", f"This project is still working on another brief. {how}")
    return [SessionOpened(brief, folder)]


def open_direct_session(state: ProjectState, change: str, folder: str) -> list[Event]:
    """A change joins the session that is at work, once that has its plan."""
    session = state.session
    if session and not (session.direct and is_done(state)) and (session.planned or is_done(state)):
        return []
    if session and not session.direct and state.model_answered and not session.closed:
        raise Refusal("brief_under_way", "This project is still planning a brief; tell the change with `brabo chat`.")
    return [SessionOpened(change.strip(), folder, direct=True)]


def check_run_fits(state: ProjectState, run: RunStarted) -> None:
    """Open pull requests and the repository stay where they are."""
    if not (last := state.run):
        return
    opened = any(task.pull_request for task in state.under_way.values()) or any(
        proposal.unfinished for proposal in state.proposals.all.values()
    )
    if opened and last.git_host != run.git_host:
        raise Refusal("git_host_changed", f"Merge or drop the pull requests on {last.git_host} before you change it.")
    if state.trunk and (last.sandbox == RUNNER) != (run.sandbox == RUNNER):
        raise Refusal("mode_changed", f"The project's repository is where its sandbox setting {last.sandbox} put it.")


def approve(state: ProjectState, id: str, by: Person) -> list[Event]:
    """Whatever in the inbox takes a yes: the rules, a handoff or an action."""
    if id in open_offers(state):
        return [HandoffAccepted(id)]
    return [confirm_ready(state)] if id.lower() == READY else decide_action(state, id, True, _decider(state, id, by))


def deny(state: ProjectState, id: str, reason: str, by: Person) -> list[Event]:
    if id.lower() == READY:
        raise Refusal("nothing_pending", 'To change the rules, tell the Creative: `brabo chat creative "TEXT"`.')
    if id in open_offers(state) or is_active(state, id):
        return turn_down(state, id, reason)
    return decide_action(state, id, False, _decider(state, id, by), reason)


def _decider(state: ProjectState, id: str, by: Person) -> str:
    return by.require(needed_to_decide(state.actions.find_pending(id).effect.kind))


def confirm_ready(state: ProjectState) -> HandoffAccepted:
    if is_active(state, "po"):
        raise Refusal("already_ready", "The rules have gone to the PO already.")
    if questions := state.questions.open():
        raise Refusal("questions_open", f"Answer {listed([question.id for question in questions])} first.")
    thread = state.thread_of("creative")
    if owed := owed_by("creative", state):
        raise Refusal("not_ready", f"The Creative still owes {owed[0]}; let it run.")
    if thread.in_mid_turn:
        raise Refusal("not_ready", "The Creative has not finished its turn; let it run.")
    return HandoffAccepted("po")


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
    if action.effect.kind is ActionKind.INSTRUCTION_PATCH:
        role, text = action.effect.target, action.effect.detail
        patched = state.learning.patch(role, text) if approved else PatchDenied(role, text)
        return [*decided, patched, ActionSettled(action.id, "executed" if approved else "denied")]
    if action.effect.kind is ActionKind.EXECUTION_PLAN and approved and state.proposed_plan:
        return [*decided, *activate_plan(state, state.proposed_plan)]
    return decided


def activate_plan(state: ProjectState, proposed: Plan) -> list[Event]:
    plan = checked_plan(proposed, state.tasks, state.architecture)
    return [PlanApproved(plan), *state.backlog.promote(*(state.tasks[each.task_id].story for each in plan.assignments))]


def autopilot_step(state: ProjectState) -> list[Event]:
    """Accept one suggestion or handoff, or approve one action."""
    if (id := next(iter(left_to_autopilot(state)), None)) is None:
        return []
    if id in state.questions.asked:
        return state.questions.answer(id, None, AUTOPILOT)
    if id in open_offers(state):
        # Whether the product is deployed is the Architect's call or the person's, never a threat model's.
        unrouted = id == "infra" and not (state.session and state.session.routed)
        return [HandoffDeclined(id) if unrouted else HandoffAccepted(id)]
    try:
        return decide_action(state, id, True, AUTOPILOT)
    except Refusal as refusal:
        return decide_action(state, id, False, AUTOPILOT, refusal.message)


def start_run(state: ProjectState, run: RunStarted) -> list[Event]:
    """A request for a higher cap lapses when the person sets the budgets anew."""
    raises = [id for id, action in state.actions.pending.items() if action.effect.kind is ActionKind.RAISE_BUDGET]
    lapsed = [ActionSettled(id, "failed", "The budgets changed.") for id in raises if run.budgets != state.budgets]
    return [*lapsed, *([reopen(state)] if state.session and state.session.closed else []), run]


def resume_gate(state: ProjectState, reference: str) -> Retried:
    """Take up a review that crashed, failed or hit a cap."""
    task = find_task(state.tasks, reference)
    failed = any(failure.subject == task.id for failure in state.failures)
    if task.gate not in (Gate.QA, Gate.SECOPS) or not (failed or state.thread(review_thread(task, state)).stuck):
        raise Refusal("gate_not_parked", f"No review of {task.id} is parked.")
    return Retried(task.id)
