"""Everything that waits for the person."""

from collections.abc import Iterator
from enum import StrEnum

from brabo_core.agents import developer_of
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.errors import Code
from brabo_core.flow.autopilot import left_to_autopilot
from brabo_core.flow.claiming import awaited_threat_models
from brabo_core.flow.commands import READY
from brabo_core.flow.due import WorkKind, is_done
from brabo_core.flow.gates import review_thread
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.recovery import PARKED
from brabo_core.flow.stages import IN_THEIR_TURN, Standing, next_agent, open_offers, standings
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import ThreadState, appsec_thread, developer_thread
from brabo_core.planning.ids import listed
from brabo_core.planning.proposals import ProposalStatus
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.policy.budgets import format_cap
from brabo_core.turn.events import Ending
from brabo_core.values import frozen

_GO_ON = ("run",)


class WaitingKind(StrEnum):
    QUESTION = "question"
    READY = "ready"
    APPROVAL = "approval"
    HANDOFF = "handoff"
    MERGE = "merge"
    BLOCKED = "blocked"
    STOPPED = "stopped"
    """A developer that takes no task until it is rearmed."""
    STALLED = "stalled"
    FAILURE = "failure"


@frozen
class Waiting:
    kind: WaitingKind
    id: str
    title: str
    detail: str = ""
    commands: tuple[str, ...] = ()
    """What the person can type after `brabo`."""
    suggestion: str = ""
    commit: str = ""
    action: ActionKind | None = None
    """An approval's kind."""
    ceiling: str = ""
    """The line of a plan's `detail` that gives its ceiling."""
    tests_waived: bool = False
    merge_problem: str = ""
    """Why the last attempt to merge failed."""


def inbox(state: ProjectState) -> list[Waiting]:
    taken = left_to_autopilot(state)
    items = (
        *_failures(state),
        *_planning(state),
        *_approvals(state),
        *_proposals(state),
        *_tasks(state),
        *_stops(state),
    )
    return [item for item in items if item.id not in taken]


def _failures(state: ProjectState) -> Iterator[Waiting]:
    for failure in state.failures:
        title = f"{failure.message} (origin {failure.origin}, {failure.code})"
        id = failure.subject or failure.kind
        if failure.code != PARKED:
            yield Waiting(WaitingKind.FAILURE, id, title, commands=_GO_ON)
        elif failure.kind == WorkKind.TURN:
            yield Waiting(WaitingKind.STALLED, id, title, commands=(f"continue {id}",))
        else:
            yield Waiting(
                WaitingKind.STALLED, id, title, commands=(f"resume-gate {id}" if id in state.tasks else "retry",)
            )
    if refusal := state.folder_refusal:
        title = f"The folder was not moved to the merged trunk ({refusal.reason})."
        yield Waiting(WaitingKind.STALLED, "folder", title, refusal.detail, _GO_ON)


def _stops(state: ProjectState) -> Iterator[Waiting]:
    for module, why in state.execution.tripped.items():
        if any(task.module == module and task.unfinished for task in state.tasks.values()):
            name = developer_of(module)
            yield Waiting(WaitingKind.STOPPED, name, f"{name} is stopped: {why}.", commands=(f"rearm {name}",))
    if is_done(state):
        return
    if state.session and state.session.closed:
        yield Waiting(
            WaitingKind.STALLED, "session", f"The session is closed ({state.session.closed}).", commands=_GO_ON
        )
    if not state.site.wanted:
        title = f"The sandbox is {state.site.state}, so no task is claimed and no command runs."
        yield Waiting(WaitingKind.STALLED, "sandbox", title, commands=("sandbox start",))
    if state.awaits_runner:
        yield Waiting(WaitingKind.STALLED, "runner", "The project's runner is not connected.", commands=("ticket",))


def _planning(state: ProjectState) -> Iterator[Waiting]:
    current, auto = standings(state), bool(state.running and state.run and state.run.auto)
    for question in state.questions.open():
        id, options = question.id, "\n".join(f"- {option}" for option in question.options)
        commands = (f'answer {id} "TEXT"', *([f"answer {id} --accept"] if question.suggestion else []))
        yield Waiting(WaitingKind.QUESTION, id, question.title, options, commands, question.suggestion)
    for agent, standing in current.items():
        if standing is Standing.STUCK:
            returned = (
                p for p in state.proposals.all.values() if (p.author, p.status) == (agent, ProposalStatus.RETURNED)
            )
            ways_out = [*(f"cancel {each.id}" for each in returned), *[f"deny {agent}"] * (agent not in IN_THEIR_TURN)]
            commands = (f"continue {agent}", f'chat {agent} "TEXT"', *ways_out)
            yield _stuck(agent, state.thread_of(agent), owed_by(agent, state), commands)
    for story in awaited_threat_models(state):
        if (thread := state.thread(appsec_thread(story))).stuck:
            yield _stuck(f"appsec {story}", thread, [], _GO_ON)
    for to, offer in open_offers(state).items():
        yield Waiting(WaitingKind.HANDOFF, to, f"Bring in {to}?", offer.reason, (f"approve {to}", f"deny {to}"))
    if next_agent(state, current) == "po" and not auto and state.session:
        new = [rule for id, rule in state.backlog.rules.items() if int(id[1:]) > state.session.earlier_rules]
        rules = "\n".join(f"{rule.id} {rule.title}: {rule.description}" for rule in new)
        commands = (f"approve {READY}", 'chat creative "TEXT"')
        yield Waiting(WaitingKind.READY, READY, "Are these rules ready for the PO?", rules, commands)


def _approvals(state: ProjectState) -> Iterator[Waiting]:
    for id, action in state.actions.pending.items():
        effect = action.effect
        who = " for ".join(filter(None, [action.actor, effect.task]))
        title = effect.summary or f"Run a command ({who})? It asks because {action.proposal.judgement.reason}."
        detail = "\n".join(filter(None, ["" if effect.summary else effect.target, effect.detail]))
        commands = (f"approve {id}", f'deny {id} "REASON"')
        yield Waiting(WaitingKind.APPROVAL, id, title, detail, commands, action=effect.kind, ceiling=_ceiling(effect))


def _ceiling(effect: Effect) -> str:
    """Known by its amount, as the lines around it are an agent's and may begin the same way."""
    if effect.kind is not ActionKind.EXECUTION_PLAN:
        return ""
    openings = tuple(f"Ceiling: {format_cap(effect.amount, priced=priced)}, " for priced in (True, False))
    return next((line for line in effect.detail.splitlines() if line.startswith(openings)), "")


def _proposals(state: ProjectState) -> Iterator[Waiting]:
    for id, each in state.proposals.all.items():
        if each.status is ProposalStatus.OPEN:
            title, detail = f"PR #{each.pull_request}: {each.title}", f"By {each.author}[bot]. {each.summary}"
            yield Waiting(WaitingKind.MERGE, id, title, detail, _reviewing(id, each.commit), commit=each.commit)


def _reviewing(id: str, commit: str) -> tuple[str, ...]:
    return f"diff {id}", f"merge {id} --commit {commit[:10]}", f'reject {id} "COMMENT"', f"cancel {id}"


def _tasks(state: ProjectState) -> Iterator[Waiting]:
    for id, task in state.under_way.items():
        if task.awaits_merge:
            yield _merge(task)
        elif task.blocked:
            if task.blocked.resume_at or task.blocked.code == Code.INSUFFICIENT_CREDIT:  # rearming takes that up
                continue
            title = f"{task.title} is blocked (origin {task.blocked.origin})."
            yield Waiting(WaitingKind.BLOCKED, id, title, task.blocked.reason, (f'unblock {id} "NOTE"', f"cancel {id}"))
        elif task.gate is Gate.QA or (task.status is TaskStatus.IN_PROGRESS and task.briefed and not task.reported):
            thread = state.thread(review_thread(task, state) if task.gate else developer_thread(task))
            if thread.stuck:
                yield _stuck(id, thread, [], (f"resume-gate {id}" if task.gate else "run", f"cancel {id}"))


def _merge(task: Task) -> Waiting:
    id, tests = task.id, f"Tests{' (you waived them)' * task.waived}: {task.suite.summary}" if task.suite else ""
    problem = task.merge_problem and f"The last attempt to merge it failed: {task.merge_problem}"
    verdicts = [verdict.render() for verdict in task.verdicts]
    evidence = [f"{each.rule_id}: {each.evidence}" for verdict in task.verdicts for each in verdict.coverage]
    held = f"Rules, and what QA says holds each: {listed(evidence, '; ')}" if evidence else ""
    detail = "\n".join(filter(None, [task.url, task.summary, tests, *verdicts, held, problem]))
    shown = f"PR #{task.pull_request}: {task.title}", detail, _reviewing(id, task.commit)
    return Waiting(
        WaitingKind.MERGE, id, *shown, commit=task.commit, tests_waived=task.waived, merge_problem=task.merge_problem
    )


def _stuck(id: str, thread: ThreadState, owed: list[str], commands: tuple[str, ...]) -> Waiting:
    if thread.stopped or not thread.ended:
        return Waiting(WaitingKind.STALLED, id, "You stopped its turn.", commands=commands)
    failure = thread.ended.failure
    title = f"{failure.message} (origin {failure.origin}, {failure.code})" if failure else "It stopped short."
    detail = "\n".join(filter(None, [thread.ended.closing, f"Still missing: {'; '.join(owed)}." if owed else ""]))
    if failure and failure.code is Code.MODEL_NOT_FOUND:
        commands = ("run --model PROVIDER:MODEL",)
    failed = thread.ended.ending is Ending.FAILED
    return Waiting(
        WaitingKind.FAILURE if failed else WaitingKind.STALLED, id, title, "" if failed else detail, commands
    )
