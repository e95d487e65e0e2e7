"""Everything that waits for the person."""

from collections.abc import Iterator
from enum import StrEnum

from attrs import frozen

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.stages import Standing, standings
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import ThreadState, developer_thread, qa_thread
from brabo_core.turn.events import Ending

READY = "ready"
_GO_ON = ("run",)


class WaitingKind(StrEnum):
    QUESTION = "question"
    READY = "ready"
    APPROVAL = "approval"
    MERGE = "merge"
    BLOCKED = "blocked"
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


def inbox(state: ProjectState) -> list[Waiting]:
    return [*_failures(state), *_planning(state), *_approvals(state), *_tasks(state)]


def _failures(state: ProjectState) -> Iterator[Waiting]:
    for failure in state.failures.values():
        title = f"{failure.message} (origin {failure.origin}, {failure.code})"
        yield Waiting(WaitingKind.FAILURE, failure.subject or failure.kind, title, commands=_GO_ON)
    if refusal := state.folder_refusal:
        title = f"The folder was not moved to the merged trunk ({refusal.reason})."
        yield Waiting(WaitingKind.STALLED, "folder", title, refusal.detail, _GO_ON)


def _planning(state: ProjectState) -> Iterator[Waiting]:
    current, auto = standings(state), bool(state.running and state.run and state.run.auto)
    for question in state.questions.open():
        if not (auto and question.suggestion):
            accept = (f"answer {question.id} --accept",) if question.suggestion else ()
            commands = (f'answer {question.id} "TEXT"', *accept)
            yield Waiting(WaitingKind.QUESTION, question.id, question.title, "", commands, question.suggestion)
    for agent, standing in current.items():
        if standing is Standing.STUCK:
            yield _stuck(agent, state.thread_of(agent), owed_by(agent, state), (*_GO_ON, f'chat {agent} "TEXT"'))
    if current == {"creative": Standing.COMPLETE} and not auto and state.session:
        new = list(state.backlog.rules.values())[state.session.earlier_rules :]
        rules = "\n".join(f"{rule.id} {rule.title}: {rule.description}" for rule in new)
        commands = (f"approve {READY}", 'chat creative "TEXT"')
        yield Waiting(WaitingKind.READY, READY, "Are these rules ready for the PO?", rules, commands)


def _approvals(state: ProjectState) -> Iterator[Waiting]:
    auto = bool(state.running and state.run and state.run.auto)
    for id, action in state.actions.pending.items():
        if not (auto and action.proposal.autopilot):
            effect = action.effect
            who = " for ".join(filter(None, [action.actor, effect.task]))
            command = [] if effect.summary else [effect.target]
            title = effect.summary or f"Run a command ({who}): {action.proposal.why_asked}"
            detail = "\n".join(filter(None, [*command, effect.detail]))
            yield Waiting(WaitingKind.APPROVAL, id, title, detail, (f"approve {id}", f'deny {id} "REASON"'))


def _tasks(state: ProjectState) -> Iterator[Waiting]:
    for task in state.tasks.values():
        id = task.id
        if not task.holds_module:
            continue
        if task.awaits_merge:
            yield _merge(task)
        elif task.blocked:
            title = f"{task.title} is blocked (origin {task.blocked.origin})."
            yield Waiting(WaitingKind.BLOCKED, id, title, task.blocked.reason, (f'unblock {id} "NOTE"', f"cancel {id}"))
        elif task.gate is Gate.QA or (task.status is TaskStatus.IN_PROGRESS and task.briefed and not task.reported):
            thread = state.thread(qa_thread(task) if task.gate else developer_thread(task))
            if thread.stuck:
                yield _stuck(id, thread, [], (*_GO_ON, f"cancel {id}"))


def _merge(task: Task) -> Waiting:
    id, tests = task.id, f"Tests: {task.suite.summary}" if task.suite else ""
    problem = task.merge_problem and f"The last attempt to merge it failed: {task.merge_problem}"
    detail = "\n".join(filter(None, [task.summary, tests, *(verdict.render() for verdict in task.verdicts), problem]))
    commands = (f"merge {id}", f"diff {id}", f'reject {id} "COMMENT"', f"cancel {id}")
    return Waiting(
        WaitingKind.MERGE, id, f"PR #{task.pull_request}: {task.title}", detail, commands, commit=task.commit
    )


def _stuck(id: str, thread: ThreadState, owed: list[str], commands: tuple[str, ...]) -> Waiting:
    assert thread.ended
    failure = thread.ended.failure
    title = f"{failure.message} (origin {failure.origin}, {failure.code})" if failure else "It stopped short."
    detail = "\n".join(filter(None, [thread.ended.closing, f"Still missing: {'; '.join(owed)}." if owed else ""]))
    failed = thread.ended.ending is Ending.FAILED
    return Waiting(
        WaitingKind.FAILURE if failed else WaitingKind.STALLED, id, title, "" if failed else detail, commands
    )
