"""What each page reads from the facade."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from brabo_app.views.conversation import Conversation
from brabo_app.views.status import Status, TaskView
from brabo_app.web.console import diffs
from brabo_app.web.gate import Caller
from brabo_app.web.problems import Problem, problem_of
from brabo_core.errors import BraboError, Refusal

T = TypeVar("T")
Query = Mapping[str, str]
Values = dict[str, Any]

COLUMNS = ("todo", "in_progress", "in_review", "awaiting_user", "done")


async def attempt(reading: Awaitable[T]) -> T | Problem:
    """A part that could not be read says so, and the rest of the page stands."""
    try:
        return await reading
    except BraboError as error:
        return problem_of(error)


async def team(caller: Caller, status: Status, query: Query) -> Values:
    pulls = {each.id: each for each in await caller.project.pull_requests()}
    questions = {each.question.id: each.question for each in await caller.project.questions()}
    return {"chat": await attempt(_chat(caller, status, query)), "pulls": pulls, "questions": questions}


async def _chat(caller: Caller, status: Status, query: Query) -> Conversation | None:
    """The one asked for; else that of whoever is at work, or joined last."""
    project, before = caller.project, query.get("before", "")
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
    cursor = int(before) if before.isdecimal() and len(before) < 20 else None
    return await project.conversation(agent, session=session, before=cursor, by=caller.person)


async def reviews(caller: Caller, status: Status, query: Query) -> Values:
    return {
        "pulls": await caller.project.pull_requests(ended=True),
        "waiting": {each.id: each for each in status.inbox},
    }


async def board(caller: Caller, status: Status, query: Query) -> Values:
    columns: dict[str, list[TaskView]] = {name: [] for name in COLUMNS}
    for task in status.tasks:
        columns.get("awaiting_user" if task.gate == "awaiting_user" else task.status, []).append(task)
    return {"columns": columns}


async def backlog(caller: Caller, status: Status, query: Query) -> Values:
    view = await caller.project.backlog()
    return {"backlog": view, "uncovered": set(view.uncovered)}


async def architecture(caller: Caller, status: Status, query: Query) -> Values:
    return {"architecture": await caller.project.architecture()}


async def containers(caller: Caller, status: Status | None, query: Query) -> Values:
    return {"sandbox": await caller.project.sandbox()}


async def insights(caller: Caller, status: Status, query: Query) -> Values:
    project = caller.project
    return {"insights": await project.insights(by=caller.person), "metrics": await attempt(project.metrics())}


async def search(caller: Caller, status: Status, query: Query) -> Values:
    return {}


async def hits(caller: Caller, query: Query) -> Values:
    return {"found": await caller.project.search(query.get("query", ""), by=caller.person)}


async def spend(caller: Caller, status: Status, query: Query) -> Values:
    return {"cost": await caller.project.cost(), "series": await attempt(caller.project.spend_over_time())}


async def context(caller: Caller, query: Query) -> Values:
    return {"summary": await caller.project.context()}


async def diff(caller: Caller, query: Query) -> Values:
    """Only of the commit that the card names, which is the one that its button merges."""
    task = query.get("task", "")

    async def require_commit() -> None:
        heads = {each.id: each.commit for each in await caller.project.pull_requests(ended=True)}
        if heads.get(task) != query.get("commit", ""):
            raise Refusal("head_changed", "The pull request is not at that commit any more.")

    await require_commit()
    text = await caller.project.diff(task)
    await require_commit()
    return {"diff": diffs.parse(text), "task": task}


PAGES: dict[str, Callable[[Caller, Status, Query], Awaitable[Values]]] = {
    page.__name__: page for page in (team, reviews, board, backlog, architecture, containers, insights, spend, search)
}
PARTS = {part.__name__: part for part in (context, diff, hits)}
"""They read git or are recorded, so a page asks for them by themselves and not at every event."""
