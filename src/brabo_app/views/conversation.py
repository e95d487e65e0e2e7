"""One conversation as a chat screen shows it, read from its end."""

from collections.abc import AsyncIterator, Sequence
from typing import Literal

from attrs import evolve

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import ProjectLog
from brabo_app.views.history import check_limit, light_entry
from brabo_core.flow.stages import IN_THEIR_TURN
from brabo_core.flow.threads import agent_thread
from brabo_core.turn.events import Failure, ModelCalled, Replied, TurnEnded, TurnStarted
from brabo_core.turn.mailbox import MessageQueued
from brabo_core.turn.sources import Source
from brabo_core.values import frozen

_WINDOW = 256


@frozen
class ChatMessage:
    position: int
    at: float
    kind: Literal["message", "reply", "notice"]
    """To the agent, from it, or the system's word on how its turn ended."""
    author: str
    text: str
    model: str = ""
    reasoning: str = ""
    tools: Sequence[str] = ()
    """Those that a reply called."""
    attachments: Sequence[str] = ()
    """Their names. `attachment(position, index)` has each one."""
    waiting: bool = False
    """The agent has not read it yet."""
    failure: Failure | None = None
    sources: Sequence[Source] = ()
    """In a notice, the first of those that the turn consulted, which is not to say used."""
    sources_total: int = 0
    citations: Sequence[int] = ()
    """Those of `sources` that its replies cite, numbered from 1."""


@frozen
class Conversation:
    agent: str
    session: str
    messages: Sequence[ChatMessage]
    """Oldest first."""
    before: int | None
    """The cursor for the page of earlier messages; None when there are none."""
    head: int
    """Where the log stood: subscribe from here to miss nothing."""
    working: bool
    """Its turn is under way, or will go on by itself."""
    can_continue: bool
    active: Sequence[str]
    """The agents that take messages in the current session, in the order in which they joined."""
    specialists: Sequence[str]
    """Those that `hand_off` takes and that have not joined, a host's own roles among them."""


async def conversation(
    log: ProjectLog, agent: str, session: str, before: int | None, limit: int, *, reasoning: bool, roles: Sequence[str]
) -> Conversation:
    name, head = agent_thread(session, agent), log.journal.position
    thread = log.state.thread(name)
    waiting = {queued.message.id for queued in thread.mailbox.waiting}
    working, can_continue = thread.in_mid_turn and not thread.waits_for, thread.stuck
    # In a consultation the person's words open the turn; elsewhere that is the system's briefing.
    said = TurnStarted if session in log.state.consultations else MessageQueued
    types = [said.type, Replied.type, ModelCalled.type, TurnEnded.type]
    messages: list[ChatMessage] = []
    earlier = None
    check_limit(limit)
    async for entry in _backwards(log, name, types, head if before is None else min(before - 1, head)):
        if isinstance(event := entry.event, ModelCalled):
            if messages and messages[-1].position == entry.position + 1:  # a reply is written with its call
                messages[-1] = evolve(messages[-1], model=event.model)
        elif message := _message(entry, waiting, reasoning):
            if len(messages) == limit:
                earlier = messages[-1].position
                break
            messages.append(message)
    active = list(log.state.session.active) if log.state.session else []
    specialists = [each for each in roles if each not in IN_THEIR_TURN and each not in active]
    return Conversation(agent, session, messages[::-1], earlier, head, working, can_continue, active, specialists)


def _message(entry: LogEntry, waiting: set[int], reasoning: bool) -> ChatMessage | None:
    place = entry.position, entry.at
    match event := entry.event:
        case MessageQueued():
            names = [each.name for each in event.attachments]
            return ChatMessage(
                *place, "message", entry.actor, event.text, attachments=names, waiting=event.id in waiting
            )
        case TurnStarted() if event.text:
            return ChatMessage(*place, "message", "", event.text)
        case Replied():
            thought, tools = event.reasoning if reasoning else "", [call.name for call in event.calls]
            return ChatMessage(*place, "reply", entry.actor, event.shown, reasoning=thought, tools=tools)
        case TurnEnded() if event.closing or event.failure or event.sources:
            notice = ChatMessage(*place, "notice", "system", event.closing, failure=event.failure)
            return evolve(notice, sources=event.sources, sources_total=event.sources_total, citations=event.citations)
    return None


async def _backwards(log: ProjectLog, thread: str, types: Sequence[str], until: int) -> AsyncIterator[LogEntry]:
    """A store reads forwards, so this steps back by windows: wider over silence, narrower where one overflows."""
    span = _WINDOW
    while until > 0:
        after = max(until - span, 0)
        records = await log.store.read(
            log.journal.stream, after=after, until=until, types=types, thread=thread, limit=_WINDOW + 1
        )
        if len(records) > _WINDOW:
            span = max(span // 4, _WINDOW)
            continue
        for record in reversed(records):
            yield light_entry(record)
        until, span = after, span * 2 if len(records) < _WINDOW // 2 else span
