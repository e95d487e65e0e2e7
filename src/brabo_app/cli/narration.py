"""The events that a person watching a run wants to hear of, a line each."""

import json

from brabo_app.log.entries import LogEntry
from brabo_core.delivery import events as task
from brabo_core.delivery import execution
from brabo_core.errors import Code
from brabo_core.flow import events as flow
from brabo_core.flow.recovery import WorkBegan
from brabo_core.planning import architecture, backlog, documents, plan, proposals, questions
from brabo_core.planning.ids import listed
from brabo_core.policy.ledger import BudgetNotice
from brabo_core.sandbox import lifecycle
from brabo_core.text import shorten
from brabo_core.turn.events import ModelCalled, Replied, TurnEnded


def narrate(entry: LogEntry) -> tuple[str, str]:
    """Who speaks and what is said; the text is empty for an event that is not told."""
    who = entry.actor
    match event := entry.event:
        case flow.RunStarted():
            return who, f"Running on {event.model}, with sandbox {event.sandbox}."
        case flow.HandoffAccepted() if who != "system":
            return who, "The rules are ready." if event.to == "po" else f"{event.to} joins."
        case proposals.Proposal():
            return who, f"{event.id}: PR #{event.pull_request}, {event.title}"
        case proposals.ProposalDecided():
            return who, f"{event.id} is {event.status}."
        case documents.ThreatModel():
            return who, "\n".join(
                [
                    f"{event.story} must meet:",
                    *(f"- {each}" for each in event.requirements),
                    *(f"Risk: {each}" for each in event.risks),
                ]
            )
        case documents.Insight():
            return who, f"{event.title}: {event.text}"
        case flow.ArtifactsProjected():
            return who, listed([f"Not written: {each}" for each in event.skipped], "\n")
        case Replied():
            return who, event.shown.strip()
        case ModelCalled() if event.error in (Code.RATE_LIMIT, Code.TIMEOUT, Code.CONNECTION, Code.UPSTREAM):
            return who, f"A call to {event.model} failed ({event.error})."
        case TurnEnded():
            cited = ", ".join(f"[{number}] {event.sources[number - 1].label}" for number in event.citations)
            # A failure is told once, from the inbox.
            return who, "\n".join(filter(None, [cited and f"Consulted: {cited}", event.closing]))
        case backlog.BusinessRule() | backlog.Epic() | backlog.Story() | questions.Question():
            return who, f"{event.id} {event.title}"
        case task.TaskCreated():
            return who, f"{event.task} {event.title}"
        case questions.QuestionAnswered():
            return who, f"{event.question} answered: {event.answer}"
        case architecture.ModuleMap():
            return who, f"Modules: {', '.join(module.name for module in event.modules)}"
        case lifecycle.SandboxStarted():
            return who, f"Ready to run commands (network granted: {'no' if event.network == 'none' else 'yes'})."
        case plan.PlanApproved():
            return who, f"Plan approved. Tests run by: {event.plan.test_command}"
        case execution.CommandsChosen():
            return who, f"From {event.source}. Setup: {event.setup or 'none'}\nTests: {event.test or 'none'}"
        case execution.ExecutionStalled():
            return who, f"Every developer has stopped, held up by {listed(list(event.causes))}."
        case WorkBegan(resumed=True):
            return who, f"{event.subject} was cut short by a crash."
        case lifecycle.AppRestarted() if event.outcome != "unsupported":
            return who, f"The app, on the new trunk: {event.outcome.replace('_', ' ')}."
        case task.AppProbed():
            return who, f"{event.task}: {event.summary}"
        case task.TaskClaimed():
            return who, f"{event.task} started on {event.branch}."
        case task.PullRequestOpened():
            return (
                who,
                f"{event.task}: PR #{event.number} {'updated' if event.reused else 'opened'}. {event.url}".strip(),
            )
        case task.SuiteRan():
            return who, f"{event.task} tests: {event.result.summary}"
        case task.Verdict():
            return who, f"{event.task}: {shorten(event.render(), 1200)}"
        case task.TaskBlocked():
            return who, f"{event.task} is blocked: {shorten(event.reason, 600)}"
        case task.TaskAlreadyDone():
            return who, f"{event.task} needs no change: {event.summary}"
        case task.TaskMerged():
            return who, f"{event.task} merged."
        case flow.FolderAdvanced() if event.before != event.after:
            return who, f"The folder is now at {event.after[:10]}."
        case BudgetNotice():
            return who, f"{event.percentage}% of the {event.scope} budget is used."
    return who, ""


def activity(entry: LogEntry) -> str:
    """The tools that a reply has just called, for the board."""
    if not isinstance(entry.event, Replied) or not entry.event.calls:
        return ""
    call = entry.event.calls[-1]
    try:
        arguments = json.loads(call.arguments)
        subject = str(arguments.get("command") or arguments.get("path") or "")
    except (ValueError, AttributeError, RecursionError):
        subject = ""
    return " ".join([call.name, *subject.split()])
