"""The facade's views as plain text."""

import shlex
import textwrap
from collections.abc import Sequence

from brabo_app.views.backlog import BacklogView
from brabo_app.views.cost import CostReport, Spend
from brabo_app.views.inbox import Waiting
from brabo_app.views.pull_requests import PullRequestView
from brabo_app.views.status import Status, TaskView
from brabo_core.delivery.corrections import Gate
from brabo_core.text import shorten

_GATES: dict[str, str] = {Gate.QA: "with QA", Gate.SECOPS: "with SecOps", Gate.USER: "awaits your merge"}


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def typed(words: str, folder: str) -> str:
    """A command as the person would type it from where they stand."""
    return f"brabo {words}" + ("" if folder == "." else f" --dir {shlex.quote(folder)}")


def task_state(task: TaskView) -> str:
    if task.blocked:
        return "blocked"
    return _GATES[task.gate] if task.gate else task.status.replace("_", " ")


def task_row(task: TaskView) -> list[str]:
    pull_request = f"PR #{task.pull_request}" if task.pull_request else ""
    return [task.id, task.module, task_state(task), pull_request, shorten(task.title, 70)]


def spend(spent: Spend) -> str:
    cached = "" if spent.cache_share is None else f", {spent.cache_share:.0%} of the input from cache"
    return f"{spent.calls} calls, {spent.usage.tokens:,} tokens{cached}, {spent.cost}"


def body(item: Waiting) -> str:
    return "\n".join(filter(None, [item.detail, item.suggestion and f"Suggestion: {item.suggestion}"]))


def inbox(items: Sequence[Waiting], folder: str) -> str:
    def one(item: Waiting) -> str:
        commands = "\n".join(f"$ {typed(words, folder)}" for words in item.commands)
        return f"{item.id}  {item.title}\n" + textwrap.indent("\n".join(filter(None, [body(item), commands])), "    ")

    return "\n\n".join(map(one, items)) or "Nothing waits for you."


def _next_step(view: Status) -> str:
    if view.inbox:
        return "inbox"
    return "run" if view.outcome == "unfinished" or view.agents else ""


def status(view: Status, folder: str) -> str:
    head = [
        ["Brief", shorten(" ".join(view.brief.split()), 100)],
        ["Stage", view.stage],
        ["Model", view.model],
        ["Spend", spend(view.spend)],
        ["Policy", view.permissions_file],
        *(["Outdated", f"the sandbox's {name}; see `{typed('sandbox', folder)}`"] for name in view.sandbox_outdated),
        *(["Due", f"{agent.name}: {agent.activity}"] for agent in view.agents),
        *(["Waiting", f"{item.id}: {shorten(item.title, 100)}"] for item in view.inbox),
    ]
    step = _next_step(view)
    parts = [table(head), table([task_row(task) for task in view.tasks]), step and f"Next: {typed(step, folder)}"]
    return "\n\n".join(filter(None, parts))


def pull_requests(views: Sequence[PullRequestView]) -> str:
    def row(each: PullRequestView) -> list[str]:
        state = _GATES.get(each.state) or each.state.replace("_", " ")
        tests = shorten(each.tests.summary, 40) if each.tests else ""
        return [f"#{each.number}", each.id, state, each.commit[:10], shorten(each.title, 60), tests, each.url]

    return table([row(each) for each in views]) or "No pull request is open."


def backlog(view: BacklogView) -> str:
    lines = []
    for epic in view.epics:
        lines.append(f"{epic.id} {epic.title}")
        for each in epic.stories:
            lines.append(f"  {each.story.id} {each.story.title} [{each.status}; covers {', '.join(each.story.rules)}]")
            lines += [f"      - {requirement}" for requirement in each.story.requirements]
            if model := each.threat_model:
                lines += [
                    *(f"      - Security: {r}" for r in model.requirements),
                    *(f"      ! Risk: {r}" for r in model.risks),
                ]
            lines += [f"    {task.id} {task.title} [{task_state(task)}]" for task in each.tasks]
    uncovered = f"; no story yet for {', '.join(view.uncovered)}" if view.uncovered else ""
    lines.append(f"\nCovered: {len(view.rules) - len(view.uncovered)} of {len(view.rules)} rules{uncovered}.")
    lines += [f"Decided: {each.context} → {each.choice}" for each in view.decisions]
    return "\n".join(lines).strip()


def cost(report: CostReport) -> str:
    def row(name: str, spent: Spend) -> list[str]:
        cached = "-" if spent.cache_share is None else f"{spent.cache_share:.0%}"
        usage = spent.usage
        return [name, str(spent.calls), f"{usage.input_tokens:,}", cached, f"{usage.output_tokens:,}", spent.cost]

    rows = [["", "calls", "input", "cached", "output", "cost"], row("total", report.total)]
    for title, group in (("agent", report.by_agent), ("task", report.by_task), ("model", report.by_model)):
        rows += (
            [[f"by {title}", *[""] * 5], *(row(f"  {name}", spent) for name, spent in group.items())] if group else []
        )
    return table(rows)
