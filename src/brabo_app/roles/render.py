"""The project's records as text for a model. Every list has a cap and states its true total."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.state import ProjectState
from brabo_core.planning.architecture import Contract, Module
from brabo_core.planning.backlog import BusinessRule, Story
from brabo_core.planning.decisions import decision_line, in_force
from brabo_core.planning.documents import Prototype, Rfc, ThreatModel
from brabo_core.planning.ids import listed
from brabo_core.planning.proposals import ProposalStatus

MAX_LINES = 200
MAX_DECISIONS = 30
MAX_FILES = 100


def sections(**parts: str) -> str:
    """Each under its name as a heading. An empty one is left out."""
    return "\n\n".join(f"## {name.replace('_', ' ').capitalize()}\n{text}" for name, text in parts.items() if text)


def lines(items: Iterable[str], limit: int = MAX_LINES) -> str:
    return listed(list(items), "\n", limit)


def rules(items: Iterable[BusinessRule]) -> str:
    return lines(f"{rule.id} {rule.title}: {rule.description}" for rule in items)


def decisions(state: ProjectState) -> str:
    """The latest first, so that a cap drops the oldest."""
    recorded = in_force(state.questions.decisions)
    return lines(map(decision_line, reversed(recorded)), MAX_DECISIONS)


def rfc(item: Rfc) -> str:
    options = (f"- {option.name}: {option.trade_offs}" for option in item.options)
    return "\n".join(
        [
            f"RFC {item.title}: {item.problem}",
            *options,
            f"Recommended: {item.recommendation}",
            f"Proof: {item.disposable_proof}",
        ]
    )


def prototype(item: Prototype | None) -> str:
    if item is None:
        return ""
    screens = (f"{screen.name}: {screen.content} States: {screen.states}" for screen in item.screens)
    return lines([*screens, *(f"Flow: {flow}" for flow in item.flows)])


def security(model: ThreatModel | None) -> str:
    return lines(f"- {requirement}" for requirement in (model.requirements if model else ()))


def adrs(state: ProjectState) -> str:
    adrs = state.proposals.adrs
    replaced = {each.supersedes: f"superseded by {each.id}" for each in adrs if each.status is ProposalStatus.MERGED}
    return lines(f"{each.id} {each.slug} [{replaced.get(each.slug, each.status)}] {each.title}" for each in adrs)


def story(item: Story) -> str:
    parts = [f"{item.id} {item.title}: {item.description}", *(f"- {each}" for each in item.requirements)]
    parts += [f"- Performance or security: {each}" for each in item.nonfunctional]
    return "\n".join([*parts, f"Done when: {'; '.join(item.definition_of_done)}"])


def task_line(task: Task) -> str:
    marks = [task.module, "blocked" if task.blocked else task.status if task.status is not TaskStatus.TODO else ""]
    return f"{task.id} {task.title}" + (f" [{', '.join(filter(None, marks))}]" if any(marks) else "")


def replacements(state: ProjectState) -> dict[str, str]:
    """For each rule that took another's place, the words that say so."""
    replaced: dict[str, list[str]] = {}
    for each in state.backlog.retired.values():
        replaced.setdefault(each.replaced_by, []).append(each.rule)
    return {id: f" (replaces {listed(old)})" for id, old in replaced.items()}


def backlog(state: ProjectState, skip: int = 0) -> str:
    epics = lines(f"{epic.id} {epic.title}" for epic in state.backlog.epics.values())
    return "\n\n".join(filter(None, [epics, stories(list(state.backlog.stories.values())[skip:], state)]))


def stories(items: Iterable[Story], state: ProjectState) -> str:
    """Those with open work in full; finished ones by title, and last."""
    replaces = replacements(state)
    tasks: dict[str, list[Task]] = {}
    for task in state.tasks.values():
        tasks.setdefault(task.story, []).append(task)
    in_full, finished = [], []
    for each in items:
        own = tasks.get(each.id, [])
        if own and not any(task.unfinished for task in own):
            finished.append(f"{each.id} {each.title} [finished]")
            continue
        standing, modules = "Ready" if each.ready else "Draft", ", ".join(each.modules) or "none yet"
        cited = ", ".join(id + replaces.get(id, "") for id in each.rules)
        links = f"{standing}; epic {each.epic}; rules {cited}; modules {modules}"
        secure = security(state.documents.threat_models.get(each.id))
        work = (f"  {task_line(task)}: {task.description}" for task in own)
        in_full.append("\n".join([story(each), *([f"Security:\n{secure}"] if secure else []), links, *work]))
    return "\n\n".join(filter(None, [listed(in_full, "\n\n", MAX_LINES), lines(finished)]))


def modules(items: Iterable[Module]) -> str:
    return lines(
        f"{each.name} ({each.stack}): {each.responsibility}"
        + (f" Depends on {', '.join(each.depends_on)}." if each.depends_on else "")
        for each in items
    )


def contracts(items: Iterable[Contract], described: Collection[str] | None = None) -> str:
    """With `described`, the other modules show their signatures only, and come last."""
    items = list(items)
    brief = {each.module: described is not None and each.module not in described for each in items}
    return lines(
        f"{each.module}, {item.kind} `{item.signature}`" + ("" if brief[each.module] else f": {item.description}")
        for each in sorted(items, key=lambda each: brief[each.module])
        for item in each.exposes
    )


def commands(setup: str, test: str) -> str:
    return f"Setup: {setup or '(none)'}\nTests: {test or '(none)'}"


def files(paths: Sequence[str]) -> str:
    """A large tree by its folders, since its first hundred files would tell little."""
    if len(paths) <= MAX_FILES:
        return "\n".join(paths)
    folders = Counter("/".join(path.split("/")[:-1][:2]) for path in paths if "/" in path)
    top = [path for path in paths if "/" not in path]
    return lines([*(f"{name}/ ({count} files)" for name, count in folders.items()), *top], MAX_FILES)
