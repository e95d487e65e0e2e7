"""The Psychologist's look at an ended session, and Anamnesis's at what one person wrote."""

import json
import time
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from brabo_app.log.codec import to_plain
from brabo_app.log.entries import LogEntry
from brabo_app.log.private import load_learnt
from brabo_app.loop.interrupts import Paused
from brabo_app.loop.turn import run_turn
from brabo_app.roles.templates import filled
from brabo_app.tools.learning import Study
from brabo_app.work import searching
from brabo_app.work.team import Team
from brabo_app.work.turns import turn_spec
from brabo_core.errors import BraboError
from brabo_core.flow.state import ProjectState
from brabo_core.knowledge.learning import ANAMNESIS, PSYCHOLOGIST, AnalysisEnded, ProfileErased, WindowPaid
from brabo_core.knowledge.profiles import catalogue
from brabo_core.ports.store import StoreError
from brabo_core.text import shorten
from brabo_core.turn.endings import begin
from brabo_core.values import frozen

MAX_ITEMS = 80
"""Events and search hits together."""
MAX_ITEM_CHARACTERS = 500
_MAX_HITS = 5
_WRITINGS = ("session.opened", "chat.message_queued", "artifact.decision_record", "backlog.task_created")
_TELLING = (
    *_WRITINGS[:3], "artifact.open_question", "task.returned", "task.blocked", "task.cancelled", "project.trunk_merged",
    "execution.stalled", "work.failed", "turn.reminded", "budget.notice", "session.closed",
)  # fmt: skip


@frozen
class _Reading:
    entries: list[LogEntry]
    until: int
    erasures: Mapping[str, int]


async def analyse_session(team: Team, _: str) -> None:
    if await _close_interrupted(team, PSYCHOLOGIST):
        return
    session = team.state.session
    if not session or (PSYCHOLOGIST, session.id) in team.state.learning.paid:
        return
    reading = await _read(team, 0, _TELLING, lambda entry: entry.session == session.id)
    causes = [getattr(entry.event, "code", "") for entry in reading.entries]
    query = " ".join(dict.fromkeys([session.closed or "done", *filter(None, causes), "decision"])).replace("_", " ")
    await _analyse(team, PSYCHOLOGIST, session.id, reading, query, f"The roles: {', '.join(team.roles)}.")


async def profile_person(team: Team, _: str) -> None:
    """The query names competencies and nothing that the person wrote."""
    if await _close_interrupted(team, ANAMNESIS):
        return
    learning = team.state.learning
    if not (person := learning.next_to_profile(time.time())):  # they have erased it since this came due
        return
    after = learning.paid.get((ANAMNESIS, person), 0)
    reading = await _read(team, after, _WRITINGS, lambda entry: entry.actor == person)
    known = {each.competency for each in (await load_learnt(team.log)).profiles.get(person, ())}
    allowed = catalogue(team.state.architecture.modules.values())
    query = " ".join(name for name in allowed if name not in known)
    facts = f"The catalogue: {', '.join(allowed)}.\nThe roles: {', '.join(team.roles)}.\n{_patches(team.state)}"
    await _analyse(team, ANAMNESIS, person, reading, query, facts.strip())


async def _read(team: Team, after: int, types: Sequence[str], wanted: Callable[[LogEntry], bool]) -> _Reading:
    """Without those who have opted out, and without what anyone did before their last erasure."""
    learning, until = team.state.learning, team.log.journal.position
    erasures, opted_out = dict(learning.erasures), set(learning.opted_out)
    kept: list[LogEntry] = []
    async for entry in team.log.entries(after=after, types=(*types, ProfileErased.type), follow=False):
        if isinstance(entry.event, ProfileErased):
            kept = [each for each in kept if each.actor != entry.actor]
        elif entry.position <= until and entry.actor not in opted_out and wanted(entry):
            kept.append(entry)
    return _Reading(kept, until, erasures)


async def _close_interrupted(team: Team, agent: str) -> bool:
    """Its conversation was kept nowhere, and its window is not paid for again."""
    subject = team.state.learning.unfinished.get(agent)
    await team.log.record(*([AnalysisEnded(agent, subject, "interrupted")] if subject else []), actor=agent)
    return bool(subject)


async def _analyse(team: Team, agent: str, subject: str, reading: _Reading, query: str, facts: str) -> None:
    window = WindowPaid(agent, subject, reading.until)
    remark, hits = await _hits(team, query)
    shown = reading.entries[len(hits) - MAX_ITEMS :]
    omitted = len(reading.entries) - len(shown)
    lines = [*([f"({omitted} earlier events are left out.)"] if omitted else []), *map(_line, shown)]
    values = {"events": "\n".join(lines), "passages": "\n".join(filter(None, [remark, *hits])), "facts": facts}
    text = filled(team.templates(f"{agent}-kickoff"), values)
    study = Study(team, window, {entry.position: entry.actor for entry in shown}, reading.erasures)
    spec = turn_spec(team, agent, team.role(agent), study.session, study)
    study.budget = spec.budget
    turn = await run_turn(study, evolve(spec, budget=study), lambda transcript: begin(transcript, text))
    if turn.paused and not study.paid:
        raise Paused(turn.paused.action)
    problem = "budget" if turn.paused else ""
    if turn.ended and turn.ended.failure:
        problem = turn.ended.failure.code  # only its code: a message might quote what the model said of the person
    ended = AnalysisEnded(agent, subject, problem)
    await team.log.record(*([] if study.paid else [window]), ended, actor=agent)


async def _hits(team: Team, query: str) -> tuple[str, Sequence[str]]:
    """Strictly an addition: with no search, the analysis is as it would have been."""
    try:
        results = await searching.look_up(team, query, _MAX_HITS) if query else None
    except StoreError:
        raise
    except BraboError:
        results = None
    if not (results and results.hits):
        return "", ()
    remark = "Passages of the project" + (" (the search was lexical only):" if results.degraded else ":")
    return remark, [shorten(f"{hit.path}: {' '.join(hit.text.split())}", MAX_ITEM_CHARACTERS) for hit in results.hits]


def _line(entry: LogEntry) -> str:
    data = {
        name: value for name, value in to_plain(entry.event).items() if value and name not in ("attachments", "folder")
    }
    text = f"{entry.position} {entry.actor} {entry.event.type} {json.dumps(data, ensure_ascii=False)}"
    return shorten(text, MAX_ITEM_CHARACTERS)


def _patches(state: ProjectState) -> str:
    return "\n".join(f"The patch of {role} now: {state.learning.patch_of(role)}" for role in state.learning.patches)
