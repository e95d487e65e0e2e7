"""A merge as an action, and what the log learns from the git host of one that it did not see."""

from brabo_core.delivery import reviews
from brabo_core.delivery.events import MergeAbandoned, TaskMerged
from brabo_core.delivery.tasks import Task
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.planning.proposals import Proposal
from brabo_core.policy.actions import ActionKind, ActionSettled, Effect
from brabo_core.ports.git import PullRequest, PullRequestState


def merge_key(work: Task | Proposal) -> str:
    return f"{work.id} merge"


def merge_effect(work: Task | Proposal) -> Effect:
    summary = f"Merge {work.commit[:10]} of pull request #{work.pull_request}"
    return Effect(ActionKind.GIT_MERGE, work.branch, summary, task=work.id if isinstance(work, Task) else "")


def settle_crashed(state: ProjectState, work: Task | Proposal, *, merged: bool) -> list[Event]:
    action = state.actions.by_key(merge_key(work))
    return [ActionSettled(action.id, "executed" if merged else "failed", "Checked after a crash.")] if action else []


def after_a_crash(state: ProjectState, task: Task, real: PullRequest | None) -> list[Event]:
    """The merge that crashed either took place on the host or is given up."""
    outcome: Event = MergeAbandoned(task.id, "A crash came before it.")
    if real and real.state is PullRequestState.MERGED:
        outcome = TaskMerged(task.id, real.merge_commit)
    return [*settle_crashed(state, task, merged=isinstance(outcome, TaskMerged)), outcome]


def ended_on_host(state: ProjectState, task: Task, real: PullRequest) -> list[Event]:
    if not task.unfinished or task.merging:
        return []
    withdrawn = state.actions.withdraw(task.id, "Its pull request has ended on the git host.")
    if real.state is PullRequestState.MERGED:
        return [*withdrawn, TaskMerged(task.id, real.merge_commit, on_host=True)]
    return [*withdrawn, *reviews.cancel(task, "Its pull request was closed on the git host.")]
