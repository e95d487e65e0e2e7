"""What the system tells an agent of. Each stays due until it is in that agent's mailbox, so none is lost."""

from typing import NamedTuple

from brabo_core.agents import developer_of
from brabo_core.delivery.blocks import REPORTED
from brabo_core.delivery.events import LeadTold
from brabo_core.delivery.execution import BlockedTask, ExecutionStalled
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.planning.ids import listed
from brabo_core.planning.proposals import CorrectionDelivered
from brabo_core.text import shorten
from brabo_core.turn.mailbox import MAX_QUEUED

MAX_BLOCKED_LISTED = 10
MAX_REASON_CHARACTERS = 200
_LEAD = "dev-lead"
_ON_A_BLOCK = (
    "Check the contracts and the module map (read_backlog). If one lacks something, ask the Architect, and create "
    "the task in the module that owns it. Otherwise tell the person what is missing."
)
_ON_A_STALL = "Tell the person what would get it going: only they can unblock a task or rearm a developer."


class Notice(NamedTuple):
    agent: str
    events: list[Event]


def next_notice(state: ProjectState, *, can_claim: bool) -> Notice | None:
    for id, comment in state.proposals.corrections.items():
        if _listens(author := state.proposals.all[id].author, state):
            return _notice(
                state, author, [f"{id} was sent back: {comment}\nPropose it again."], [CorrectionDelivered(id)]
            )
    stall = None if can_claim else _stall(state)
    if not (state.session and _LEAD in state.session.active):
        return Notice("", [stall]) if stall else None
    blocked = [(task, task.blocked) for task in state.under_way.values() if task.blocked]
    reported = [(task, block) for task, block in blocked if block.code == REPORTED and not task.lead_told]
    if not ((reported or stall) and _listens(_LEAD, state)):
        return None
    lines = [f"{task.developer} has blocked {task.id} {task.title}: {block.reason}" for task, block in reported]
    lines += [_ON_A_BLOCK] if reported else []
    if stall:
        lines += [f"The execution has stalled, with {stall.unfinished} of its tasks left. It is held up by:"]
        lines += [f"- {task.id} {task.title}, blocked: {task.reason}" for task in stall.blocked]
        lines += [f"- {developer}, stopped" for developer in stall.tripped]
        unmerged = [id for id, task in state.under_way.items() if task.awaits_merge]
        lines += [f"Also, {listed(unmerged)} awaits the person's merge, which may free others."] if unmerged else []
        lines.append(_ON_A_STALL)
    return _notice(state, _LEAD, lines, [*(LeadTold(task.id) for task, _ in reported), *([stall] if stall else [])])


def _stall(state: ProjectState) -> ExecutionStalled | None:
    """Once for the same causes. A pull request that awaits its merge is neither work nor a cause."""
    tasks, tripped = [task for task in state.under_way.values() if task.unfinished], state.execution.tripped
    blocked = [
        BlockedTask(task.id, task.title, task.module, shorten(task.blocked.reason, MAX_REASON_CHARACTERS))
        for task in tasks
        if task.blocked
    ]
    at_rest = all(
        not task.blocked.resume_at if task.blocked else task.awaits_merge or task.module in tripped for task in tasks
    )
    if not (at_rest and (blocked or tripped)):
        return None
    left = sum(task.unfinished for task in state.tasks.values())
    stall = ExecutionStalled(tuple(blocked[:MAX_BLOCKED_LISTED]), tuple(developer_of(name) for name in tripped), left)
    return stall if left and stall.causes != state.execution.stalled_on else None


def _listens(agent: str, state: ProjectState) -> bool:
    thread = state.thread_of(agent)
    free = thread.waits_for not in state.actions.pending and len(thread.mailbox.waiting) < MAX_QUEUED
    return free and bool(state.session and agent in state.session.active)


def _notice(state: ProjectState, agent: str, lines: list[str], marks: list[Event]) -> Notice:
    return Notice(agent, [*marks, state.thread_of(agent).mailbox.queue("\n".join(lines), paused=False)])
