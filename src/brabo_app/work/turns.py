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
from brabo_app.work.team import Team
from brabo_core.agents import role_name
from brabo_core.delivery.tasks import Task
from brabo_core.flow.openings import Prompt, opening, sole_reader
from brabo_core.models.menus import RouterMode, menu_floor
from brabo_core.policy.budgets import Spender
from brabo_core.text import keep_head_and_tail
from brabo_core.turn.diary import Diary, diary_of
from brabo_core.turn.endings import TurnRules
from brabo_core.turn.language import language_note
from brabo_core.turn.transcript import Turn

MAX_CONVENTIONS_CHARACTERS = 16_000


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
    person = "" if role.must_finish_with else sole_reader(team.state, seat.session, seat.thread)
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
        return await run_turn(seat, spec, lambda transcript: opening(team.state, seat.thread, prompt, transcript))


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
