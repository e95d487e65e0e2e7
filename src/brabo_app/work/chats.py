"""Talking to an agent and waiting for what it says, with or without a run going."""

import time
from collections.abc import Callable, Sequence

from brabo_app.work import conversations
from brabo_app.work.jobs import handle
from brabo_app.work.team import Team
from brabo_core.events import Event
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.flow.handoffs import MAX_MESSAGE_CHARACTERS
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.ids import checked_text
from brabo_core.turn.events import Failure, Replied, TurnEnded
from brabo_core.turn.mailbox import MessagesDelivered
from brabo_core.values import frozen


@frozen
class ChatReply:
    agent: str
    session: str
    text: str
    """What it said in the turn, then the system's closing lines."""
    failure: Failure | None
    ended: bool
    """False while the turn, or one before it, waits for a decision in the inbox."""


async def chat(team: Team, agent: str, prompting: Callable[[ProjectState], Sequence[Event]], by: str) -> ChatReply:
    """Write what prompts the agent, and take its turn here unless a running team gets to it first."""
    session, work = team.state.session_id, Work(WorkKind.TURN, agent)
    thread = agent_thread(session, agent)
    try:
        team.models.model(team.settings.model_of(agent))  # a missing key is refused before anything is written
        await team.log.write(prompting, thread, by)
        position = team.log.journal.position
        while True:
            await handle(team, work)
            if not (team.state.thread(thread).mailbox.waiting and work in due(team.state, time.time())):
                break
    finally:
        await team.aclose()
    said: list[str] = []
    ended = None
    async for entry in team.log.entries(after=position, types=_TOLD, follow=False):
        if entry.thread != thread:
            continue
        if isinstance(entry.event, MessagesDelivered):  # what came before belongs to a turn that was under way
            said, ended = [], None
        elif isinstance(entry.event, Replied) and not ended:
            said.append(entry.event.shown.strip())
        elif isinstance(entry.event, TurnEnded):
            ended = ended or entry.event
    text = "\n\n".join(filter(None, [*said, ended.closing if ended else ""]))
    return ChatReply(agent, session, text, ended.failure if ended else None, ended is not None)


async def consult(team: Team, agent: str, text: str, session: str | None, by: str) -> ChatReply:
    try:
        session, turn = await conversations.consult(
            team, agent, checked_text(text, "message", MAX_MESSAGE_CHARACTERS), session, by
        )
    finally:
        await team.aclose()
    said = [turn.reply.shown.strip() if turn.reply else "", turn.ended.closing if turn.ended else ""]
    return ChatReply(
        agent, session, "\n\n".join(filter(None, said)), turn.ended.failure if turn.ended else None, bool(turn.ended)
    )


_TOLD = [event.type for event in (MessagesDelivered, Replied, TurnEnded)]
