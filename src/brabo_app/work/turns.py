"""Running a role on the loop."""

import functools
from collections.abc import Callable, Sequence

from attrs import evolve

from brabo_app.log.private import load_learnt
from brabo_app.loop.spec import SUMMARY_INSTRUCTIONS, TurnSpec
from brabo_app.loop.turn import run_turn
from brabo_app.roles.role import Role
from brabo_app.tools import workspace
from brabo_app.work.budget import TeamBudget
from brabo_app.work.seat import Seat
from brabo_app.work.team import Team, role_name
from brabo_core.delivery.tasks import Task
from brabo_core.events import Event
from brabo_core.models.menus import RouterMode, menu_floor
from brabo_core.policy.actions import ActionSettled
from brabo_core.policy.budgets import Spender
from brabo_core.text import keep_head_and_tail
from brabo_core.turn.diary import Diary, diary_of
from brabo_core.turn.endings import TurnRules, begin, carry_on
from brabo_core.turn.events import TurnPaused
from brabo_core.turn.language import language_note
from brabo_core.turn.results import behind_approval
from brabo_core.turn.transcript import Transcript, Turn

MAX_CONVENTIONS_CHARACTERS = 16_000

Prompt = Callable[[], tuple[str, Sequence[Event]]]
"""A turn's message, and the events that say it has been delivered."""


async def take_turn(
    seat: Seat,
    prompt: Prompt | None,
    *,
    role: Role | None = None,
    facts: str = "",
    note: str = "",
    missing: Callable[[], Sequence[str]] = tuple,
) -> Turn:
    """Begin a turn on `prompt`, or without one go on from where the conversation stopped."""
    team, role = seat.team, role or seat.team.role(seat.agent)
    tools = (*role.tools, *(workspace.READING if role.reads_code and seat.workspace else ()))
    runs_commands = workspace.TERMINAL in tools or seat.agent in ("architect", "dev-lead")
    sandbox = await team.sandbox.describe() if runs_commands else ""
    person = "" if role.must_finish_with else _sole_reader(seat)
    learnt = (await load_learnt(team.log)).note_for(role_name(seat.agent), person)
    notes = [note, learnt, language_note(team.settings.language)]
    spec = turn_spec(team, seat.agent, role, seat.session, seat, seat.assigned)
    spec = evolve(
        spec,
        instructions="\n\n".join(filter(None, [spec.instructions, sandbox, facts, await _conventions(seat)])),
        tools={tool.name: tool for tool in tools},
        notes=lambda: notes,
        missing=missing,
        router=None if team.settings.router is RouterMode.OFF else team.models.router(spec.models[0]),
        on_text=functools.partial(team.stream, seat.agent) if team.listeners else None,
    )
    async with team.log.journal.following(seat.thread, seat.transcript):
        if not prompt and team.state.thread(seat.thread).cut_short:
            notes.insert(0, _diary(seat, spec).resume_message())
        return await run_turn(seat, spec, functools.partial(_opening, seat, prompt))


def turn_spec(team: Team, agent: str, role: Role, session: str, context: object, task: Task | None = None) -> TurnSpec:
    """What every agent's turn has: its role, its models and its budget."""
    settings, patch = team.settings, team.state.learning.patch_of(role_name(agent))
    return TurnSpec(
        agent=agent,
        models=[team.models.model(name) for name in (settings.model_of(agent), settings.fallback) if name],
        rules=TurnRules(role.max_steps, role.must_finish_with, language=team.language),
        instructions="\n\n".join(filter(None, [role.instructions, patch])),
        tools={tool.name: tool for tool in role.tools},
        context=context,
        output_tokens=role.output_tokens,
        keep_attachments=False,
        cites=not role.must_finish_with,
        summary_instructions=team.templates.replacement("summary") or SUMMARY_INSTRUCTIONS,
        budget=TeamBudget(team, Spender(session, agent, task.id if task else "")),
        router_mode=settings.router,
        menu_floor=menu_floor(agent, correcting=bool(task and task.round > 1)),
    )


def _sole_reader(seat: Seat) -> str:
    """The session's author, unless someone else talks here too: they could ask the agent for that profile."""
    state = seat.team.state
    if not state.session or seat.session != state.session.id:
        return ""
    writers = set(filter(state.is_person, state.thread(seat.thread).written))
    return state.session.author if writers <= {state.session.author} else ""


def _diary(seat: Seat, spec: TurnSpec) -> Diary:
    pending = [action.title for action in seat.team.state.actions.pending.values() if action.thread == seat.thread]
    return diary_of(seat.transcript, [name for name, tool in spec.tools.items() if tool.read_only], pending)


async def _conventions(seat: Seat) -> str:
    """From the person's folder, so that no pull request can rewrite its own reviewer's instructions."""
    folder = seat.team.places.folder
    there = seat.team.state.trunk if seat.team.machine.link else folder.is_dir()
    if not there or not (content := await seat.team.read_if_there(folder, "AGENTS.md")):
        return ""
    text = keep_head_and_tail(content.decode("utf-8-sig", "replace").strip(), MAX_CONVENTIONS_CHARACTERS)
    return f"## The repository's AGENTS.md\n{text}"


def _opening(seat: Seat, prompt: Prompt | None, transcript: Transcript) -> list[Event]:
    turn = transcript.open_turn
    if turn and turn.paused and not prompt:
        return carry_on(turn)
    # Whatever the last turn had been allowed and never settled may have happened, and is not allowed again.
    actions = [action for action in seat.team.state.actions.open.values() if action.thread == seat.thread]
    unsettled = [ActionSettled(action.id, "unknown") for action in actions]
    if turn and not prompt:
        if turn.unanswered and (asked := next((each for each in actions if each.decision is None), None)):
            waiting, *siblings = turn.unanswered  # a crash came between the question and the pause
            return [*behind_approval(waiting, siblings), TurnPaused(waiting.id, asked.id)]
        return [*unsettled, *carry_on(turn)]
    text, delivered = prompt() if prompt else ("", ())
    return [*unsettled, *begin(transcript, text, pinned=transcript.turn is None, overrule=True), *delivered]
