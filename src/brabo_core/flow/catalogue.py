"""Every kind of event in a project's log, and which of them the state folds. A new kind is named here."""

from brabo_core.delivery.events import (
    TASK_EVENTS,
)
from brabo_core.delivery.execution import EXECUTION_EVENTS
from brabo_core.events import Event
from brabo_core.flow.events import FLOW_EVENTS
from brabo_core.flow.recovery import RECOVERY_EVENTS
from brabo_core.knowledge.duplicates import DuplicateChecked
from brabo_core.knowledge.learning import LEARNING_EVENTS
from brabo_core.knowledge.searches import SEARCH_EVENTS
from brabo_core.planning.architecture import ARCHITECTURE_EVENTS
from brabo_core.planning.backlog import BACKLOG_EVENTS, BusinessRule, RuleRetired
from brabo_core.planning.c4 import C4Context
from brabo_core.planning.documents import DOCUMENT_EVENTS, Insight, Prototype, Rfc, ThreatModel
from brabo_core.planning.infra import INFRA_EVENTS, ModuleRouting, RunInstructions
from brabo_core.planning.plan import PlanApproved, PlanProposed
from brabo_core.planning.proposals import PROPOSAL_EVENTS
from brabo_core.planning.questions import QUESTION_EVENTS, Decision
from brabo_core.policy.actions import ACTION_EVENTS
from brabo_core.policy.ledger import LEDGER_EVENTS
from brabo_core.sandbox.lifecycle import SITE_EVENTS
from brabo_core.sandbox.runners import RUNNER_EVENTS
from brabo_core.turn.events import THREAD_EVENTS, TURN_EVENTS

_OWN_EVENTS = (
    *FLOW_EVENTS, *BACKLOG_EVENTS, *QUESTION_EVENTS, *ARCHITECTURE_EVENTS, PlanProposed, PlanApproved,
    *DOCUMENT_EVENTS, *PROPOSAL_EVENTS, *INFRA_EVENTS, *TASK_EVENTS, *ACTION_EVENTS, *LEDGER_EVENTS,
    *EXECUTION_EVENTS, *RECOVERY_EVENTS, *SITE_EVENTS, *RUNNER_EVENTS, *LEARNING_EVENTS, *SEARCH_EVENTS,
)  # fmt: skip
STATE_EVENTS: tuple[type[Event], ...] = (*_OWN_EVENTS, *THREAD_EVENTS)
PROJECT_EVENTS: tuple[type[Event], ...] = (*_OWN_EVENTS, *TURN_EVENTS, DuplicateChecked)
# Those that are documents. A new kind stays out of the person's folder until it is named here.
PROJECTED_EVENTS: tuple[type[Event], ...] = (
    BusinessRule, RuleRetired, Decision, *ARCHITECTURE_EVENTS, C4Context, Rfc, Prototype, Insight, ThreatModel,
    ModuleRouting, RunInstructions,
)  # fmt: skip
