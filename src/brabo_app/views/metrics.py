"""How the product's work is flowing: the funnel, lead time and cost per task."""

from collections import Counter
from collections.abc import Mapping

from brabo_core.delivery.tasks import TaskStatus
from brabo_core.flow.state import ProjectState
from brabo_core.models.cost import format_usd
from brabo_core.values import frozen


@frozen
class Metrics:
    funnel: Mapping[str, int]
    """How many have reached each stage, in order."""
    blocked: int
    dropped: int
    median_lead_seconds: float | None
    """From the claim to the merge. None until a task is merged."""
    corrections_per_task: float | None
    cost_per_task_micros: int | None
    """The mean of the merged tasks, QA included. None too if any of their calls has no known price."""

    def render(self) -> str:
        lead, corrections, cost = self.median_lead_seconds, self.corrections_per_task, self.cost_per_task_micros
        return "\n".join(
            [
                f"Funnel: {', '.join(f'{count} {stage}' for stage, count in self.funnel.items())}",
                f"Blocked: {self.blocked}. Dropped: {self.dropped}.",
                f"Median lead time: {'not known yet' if lead is None else f'{lead / 60:.1f} minutes'}",
                f"Corrections per merged task: {'not known yet' if corrections is None else f'{corrections:.1f}'}",
                f"Cost per merged task: {'not known' if cost is None else format_usd(cost)}",
            ]
        )


def metrics(state: ProjectState) -> Metrics:
    stories, tasks = state.backlog.stories.values(), list(state.tasks.values())
    merged = {task.id: task for task in tasks if task.status is TaskStatus.DONE and task.pull_request}
    rows = [tally for id, tally in state.ledger.by_task.items() if id in merged]
    priced = merged and not any(row.unpriced_tokens for row in rows)
    leads = sorted(state.merged_at[id] - state.claimed_at[id] for id in merged)
    funnel = {
        "rules": len(state.backlog.rules),
        "stories": len(stories),
        "ready stories": sum(story.ready for story in stories),
        "tasks": len(tasks),
        "claimed": sum(bool(task.round) for task in tasks),
        "pull requests": sum(bool(task.pull_request) for task in tasks),
        "merged": len(merged),
    }
    return Metrics(
        funnel,
        sum(bool(task.blocked) for task in tasks),
        Counter(task.status for task in tasks)[TaskStatus.CANCELLED],
        (leads[len(leads) // 2] + leads[(len(leads) - 1) // 2]) / 2 if leads else None,
        sum(task.corrections for task in merged.values()) / len(merged) if merged else None,
        sum(row.usage.cost_micros or 0 for row in rows) // len(merged) if priced else None,
    )
