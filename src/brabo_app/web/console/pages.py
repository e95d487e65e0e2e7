"""What each page reads from the facade."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from brabo_app.views.backlog import StoryView
from brabo_app.views.conversation import Conversation
from brabo_app.views.status import Status, TaskView
from brabo_app.web.console import diffs
from brabo_app.web.console.paging import CARDS, LINES, Paging, whole_number
from brabo_app.web.gate import Caller
from brabo_app.web.problems import Problem, problem_of
from brabo_core.errors import BraboError, Refusal

T = TypeVar("T")
Query = Mapping[str, str]
Values = dict[str, Any]

COLUMNS = ("todo", "in_progress", "in_review", "awaiting_user", "done")
_ENDED = ("merged", "closed")


async def attempt(reading: Awaitable[T]) -> T | Problem:
    """A part that could not be read says so, and the rest of the page stands."""
    try:
        return await reading
    except BraboError as error:
        return problem_of(error)


async def team(caller: Caller, status: Status, paging: Paging) -> Values:
    pulls = {each.id: each for each in await caller.project.pull_requests()}
    questions = {each.question.id: each.question for each in await caller.project.questions()}
    waiting = [each for each in status.inbox if (each.kind, each.id) != ("stalled", "session")]  # that has a notice
    chat = await attempt(_chat(caller, status, paging.query))
    return {"inbox": paging.cut("inbox", waiting, CARDS), "chat": chat, "pulls": pulls, "questions": questions}


async def _chat(caller: Caller, status: Status, query: Query) -> Conversation | None:
    """The one asked for; else that of whoever is at work, or joined last."""
    project, before = caller.project, whole_number(query.get("before", ""))
    agent, session = query.get("agent"), query.get("session")
    if not agent:
        active = (await project.conversation("creative", limit=1)).active
        speaking = [*active, *(each.name for each in status.agents if each.name in active)]
        if speaking:
            agent = speaking[-1]
        elif begun := [task.id for task in status.tasks if task.branch]:
            agent, session = "dev", begun[-1]
        else:
            return None
    return await project.conversation(agent, session=session, before=before, by=caller.person)


async def reviews(caller: Caller, status: Status, paging: Paging) -> Values:
    pulls, sought = await caller.project.pull_requests(ended=True), whole_number(paging.query.get("pull", ""))
    going = sorted((each for each in pulls if each.state not in _ENDED), key=lambda each: each.state != "awaiting_user")
    ended = [each for each in reversed(pulls) if each.state in _ENDED]
    return {
        "open": paging.cut("open", going, CARDS, lambda each: each.number == sought),
        "ended": paging.cut("ended", ended, CARDS, lambda each: each.number == sought),
        "waiting": {each.id: each for each in status.inbox},
    }


async def board(caller: Caller, status: Status, paging: Paging) -> Values:
    columns: dict[str, list[TaskView]] = {name: [] for name in COLUMNS}
    for task in status.tasks:
        columns.get("awaiting_user" if task.gate == "awaiting_user" else task.status, []).append(task)
    columns["done"].reverse()
    return {"columns": {name: paging.cut(f"lane-{name}", tasks, CARDS) for name, tasks in columns.items()}}


async def backlog(caller: Caller, status: Status, paging: Paging) -> Values:
    view = await caller.project.backlog()
    uncovered, sought = set(view.uncovered), paging.query.get("rule")
    stories = [each for epic in view.epics for each in epic.stories]
    finished = sorted(filter(_is_finished, stories), key=lambda each: int(each.story.id[1:]), reverse=True)
    rules = sorted(view.rules, key=lambda each: each.id in uncovered)[::-1]
    return {
        "unfinished": paging.cut("unfinished", [each for each in stories if not _is_finished(each)], CARDS),
        "finished": paging.cut("finished", finished, CARDS),
        "unwritten": paging.cut("unwritten", [epic for epic in view.epics if not epic.stories], LINES),
        "rules": paging.cut("rules", rules, LINES, lambda each: each.id == sought),
        "epics": {epic.id: epic.title for epic in view.epics},
        "in_force": {each.id for each in rules},
        "uncovered": uncovered,
    }


def _is_finished(story: StoryView) -> bool:
    return story.status in ("done", "dropped")


async def architecture(caller: Caller, status: Status, paging: Paging) -> Values:
    view = await caller.project.architecture()
    proposals = paging.cut("adrs", view.adrs[::-1], CARDS), paging.cut("infra", view.infra_in_review, CARDS)
    return {"architecture": view, "proposals": proposals}


async def containers(caller: Caller, status: Status | None, paging: Paging) -> Values:
    return {"sandbox": await caller.project.sandbox()}


async def insights(caller: Caller, status: Status, paging: Paging) -> Values:
    view, metrics = await caller.project.insights(by=caller.person), await attempt(caller.project.metrics())
    hypotheses = sorted(view.hypotheses, key=lambda each: each.status == "proposed")[::-1]
    return {"insights": view, "hypotheses": paging.cut("psychologist", hypotheses, CARDS), "metrics": metrics}


async def search(caller: Caller, status: Status, paging: Paging) -> Values:
    return {}


async def hits(caller: Caller, query: Query) -> Values:
    return {"found": await caller.project.search(query.get("query", ""), by=caller.person)}


async def spend(caller: Caller, status: Status, paging: Paging) -> Values:
    cost, series = await caller.project.cost(), await attempt(caller.project.spend_over_time())
    rows = {"agent": [*cost.by_agent.items()], "task": [*cost.by_task.items()][::-1], "model": [*cost.by_model.items()]}
    tables = {name: paging.cut(f"by-{name}", each, CARDS) for name, each in rows.items()}
    return {"cost": cost, "tables": tables, "series": series}


async def context(caller: Caller, query: Query) -> Values:
    return {"summary": await caller.project.context()}


async def diff(caller: Caller, query: Query) -> Values:
    """Only of the commit that the card names, which is the one that its button merges."""
    task = query.get("task", "")

    async def require_commit() -> None:
        for ended in (False, True):  # the open ones are few
            pulls = await caller.project.pull_requests(ended=ended)
            if any((each.id, each.commit) == (task, query.get("commit")) for each in pulls):
                return
        raise Refusal("head_changed", "The pull request is not at that commit any more.")

    await require_commit()
    text = await caller.project.diff(task)
    await require_commit()
    return {"diff": diffs.parse(text), "task": task}


PAGES: dict[str, Callable[[Caller, Status, Paging], Awaitable[Values]]] = {
    page.__name__: page for page in (team, reviews, board, backlog, architecture, containers, insights, spend, search)
}
PARTS = {part.__name__: part for part in (context, diff, hits)}
"""They read git or are recorded, so a page asks for them by themselves and not at every event."""
