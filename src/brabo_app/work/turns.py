"""Running a role on the loop."""

import functools
from collections.abc import Callable, Sequence

from brabo_app.loop.spec import TurnSpec
from brabo_app.loop.turn import run_turn
from brabo_app.roles.roles import Role
from brabo_app.work.budget import TeamBudget
from brabo_app.work.seat import Seat
from brabo_core.events import Event
from brabo_core.models.menus import RouterMode, menu_floor
from brabo_core.policy.actions import ActionSettled
from brabo_core.policy.budgets import Spender
from brabo_core.turn.endings import TurnRules, begin, carry_on
from brabo_core.turn.language import language_note
from brabo_core.turn.transcript import Transcript, Turn

Prompt = Callable[[], tuple[str, Sequence[Event]]]
"""A turn's message, and the events that say it has been delivered."""


async def take_turn(
    seat: Seat, role: Role, prompt: Prompt | None, *, facts: str = "", missing: Callable[[], Sequence[str]] = tuple
) -> Turn:
    """Begin a turn on `prompt`, or without one go on from where the conversation stopped."""
    team, settings, task = seat.team, seat.team.settings, seat.assigned
    models = [team.models.model(name) for name in (settings.model_of(seat.agent), settings.fallback) if name]
    notes = (language_note(settings.language),)
    spec = TurnSpec(
        agent=seat.agent,
        models=models,
        rules=TurnRules(role.max_steps, role.must_finish_with, language=settings.language or None),
        instructions="\n\n".join(filter(None, [role.instructions, facts])),
        tools=role.tools_by_name(with_workspace=seat.workspace is not None),
        context=seat,
        output_tokens=role.output_tokens,
        keep_attachments=False,
        notes=lambda: notes,
        missing=missing,
        budget=TeamBudget(team, Spender(seat.session, seat.agent, task.id if task else "")),
        router=None if settings.router is RouterMode.OFF else team.models.router(models[0]),
        router_mode=settings.router,
        menu_floor=menu_floor(seat.agent, correcting=bool(task and task.round > 1)),
        on_text=team.on_text and functools.partial(team.on_text, seat.agent),
    )
    async with team.log.journal.following(seat.thread, seat.transcript):
        return await run_turn(seat, spec, functools.partial(_opening, seat, prompt))


def _opening(seat: Seat, prompt: Prompt | None, transcript: Transcript) -> list[Event]:
    turn = transcript.open_turn
    if turn and turn.paused and not prompt:
        return carry_on(turn)
    # Whatever the last turn had been allowed and never settled may have happened, and is not allowed again.
    actions = seat.team.state.actions.open.values()
    unsettled = [ActionSettled(action.id, "unknown") for action in actions if action.thread == seat.thread]
    if turn and not prompt:
        return [*unsettled, *carry_on(turn)]
    text, delivered = prompt() if prompt else ("", ())
    return [*unsettled, *begin(transcript, text, pinned=transcript.turn is None), *delivered]
