"""A conversation as a fold over its events."""

from attrs import field

from brabo_core.events import Event, Stamp
from brabo_core.models.cost import Usage
from brabo_core.turn.attachments import with_label
from brabo_core.turn.events import (
    CallDecided,
    Compacted,
    ModelCalled,
    Outcome,
    PrefixReset,
    Reminded,
    Replied,
    ToolAnswered,
    TurnEnded,
    TurnPaused,
    TurnResumed,
    TurnStarted,
)
from brabo_core.turn.failures import RepeatedFailures, Repetition
from brabo_core.turn.mailbox import Mailbox, MessageQueued
from brabo_core.turn.messages import AssistantMessage, Attachment, Message, ToolCall, ToolResult, UserMessage
from brabo_core.turn.own_plan import PlanRecorded
from brabo_core.turn.sources import Source, cited
from brabo_core.values import define

_BYTES_PER_BINARY_ATTACHMENT = 20_000


@define
class Turn:
    steps: int = 0
    usage: Usage = field(factory=Usage)
    reply: Replied | None = None
    """The latest, until a reminder has answered it."""
    unanswered: list[ToolCall] = field(factory=list)
    results: dict[str, ToolResult] = field(factory=dict)
    """Those of the latest reply. They join the messages together, in the order of the calls."""
    paused: TurnPaused | None = None
    decision: CallDecided | None = None
    failures: RepeatedFailures = field(factory=RepeatedFailures)
    failed_by_tool: dict[str, int] = field(factory=dict)
    repeated: str = ""
    """The tool whose equal failures stop the turn."""
    finished_by: ToolCall | None = None
    silent_cuts: int = 0
    reminders: int = 0
    recorded: dict[str, int] = field(factory=dict)
    refused: int = 0
    sources: dict[Source, None] = field(factory=dict)
    cited: set[int] = field(factory=set)
    ended: TurnEnded | None = None

    @property
    def waiting_call(self) -> ToolCall | None:
        return self.unanswered[0] if self.paused and self.unanswered else None

    @property
    def is_decided(self) -> bool:
        return bool(self.paused and self.decision and self.decision.call == self.paused.call)


@define
class Transcript:
    messages: list[Message] = field(factory=list)
    turn: Turn | None = None
    """The latest, ended or not."""
    prompt_at: int = 0
    """Where the message that the agent is working on stands."""
    plan: PlanRecorded | None = None
    mailbox: Mailbox = field(factory=Mailbox)
    counted_tokens: int = 0
    """The size of the conversation when a provider last counted it."""
    uncounted_bytes: int = 0
    compactions: int = 0
    call_ids: set[str] = field(factory=set)

    @property
    def open_turn(self) -> Turn | None:
        return self.turn if self.turn and not self.turn.ended else None

    @property
    def has_attachments(self) -> bool:
        return bool(self.messages and getattr(self.messages[self.prompt_at], "attachments", ()))

    def queue(self, text: str, attachments: tuple[Attachment, ...] = ()) -> MessageQueued:
        return self.mailbox.queue(text, attachments, paused=bool(self.turn and self.turn.paused))

    def apply(self, event: Event, stamp: Stamp) -> None:
        if isinstance(event, TurnStarted):
            self._start(event)
        elif self.turn is None or not self._apply_to_turn(event, self.turn):
            self.mailbox.apply(event, stamp)

    def _apply_to_turn(self, event: Event, turn: Turn) -> bool:
        match event:
            case ModelCalled():
                turn.usage += event.usage
                if not event.purpose and not event.error:
                    self.counted_tokens, self.uncounted_bytes = event.usage.tokens, 0
            case Replied():
                self._reply(event, turn)
            case ToolAnswered():
                self._answer(event, turn)
            case Reminded():
                turn.reply, turn.reminders = None, turn.reminders + 1
                self._add(UserMessage(event.text))
            case TurnPaused():
                turn.paused = event
            case CallDecided():
                turn.decision = event
            case TurnResumed():
                turn.paused = None
            case PrefixReset(reason="attachments"):
                self._drop_attachments()
            case PlanRecorded():
                self.plan = event
            case Compacted():
                self._compact(event)
            case TurnEnded():
                turn.ended, turn.paused = event, None
            case _:
                return False
        return True

    def _start(self, event: TurnStarted) -> None:
        self.turn = Turn()
        if event.text:
            self._drop_attachments()
            self.prompt_at = len(self.messages)
            self._add(UserMessage(event.text, event.attachments, event.pinned))

    def _reply(self, event: Replied, turn: Turn) -> None:
        turn.steps += 1
        turn.reply, turn.unanswered, turn.results, turn.decision = event, list(event.calls), {}, None
        if event.sources:
            turn.cited.update(cited(event.text, event.sources))
        self.call_ids.update(call.id for call in event.calls)
        if event.calls or event.text.strip():
            self.messages.append(AssistantMessage(event.text, event.calls))
            turn.silent_cuts = 0
        elif event.truncated:
            turn.silent_cuts += 1

    def _answer(self, event: ToolAnswered, turn: Turn) -> None:
        call = next(call for call in turn.unanswered if call.id == event.call)
        turn.unanswered.remove(call)
        turn.results[call.id] = ToolResult(call.id, call.name, event.text, event.outcome.ok)
        _count(event, call, turn)
        if not turn.unanswered and turn.reply:
            for asked in turn.reply.calls:
                self._add(turn.results[asked.id])

    def _add(self, message: UserMessage | ToolResult) -> None:
        self.messages.append(message)
        self.uncounted_bytes += size_of(message)

    def _drop_attachments(self) -> None:
        if self.messages and isinstance(prompt := self.messages[self.prompt_at], UserMessage):
            self.messages[self.prompt_at] = with_label(prompt)

    def survives_compaction(self, at: int) -> bool:
        message = self.messages[at]
        return isinstance(message, UserMessage) and (message.pinned or at == self.prompt_at)

    def _compact(self, event: Compacted) -> None:
        kept = [at for at in range(event.cut) if self.survives_compaction(at)]
        text = f"[Summary of the conversation so far]\n{event.summary}"
        if self.plan:
            text += f"\n\n[Your current plan]\n{self.plan.render()}"
        shift = len(kept) + 1 - event.cut
        prompt_at = kept.index(self.prompt_at) if self.prompt_at in kept else self.prompt_at + shift
        self.messages = [*(self.messages[at] for at in kept), UserMessage(text), *self.messages[event.cut :]]
        self.prompt_at, self.compactions = prompt_at, self.compactions + 1
        self.counted_tokens, self.uncounted_bytes = 0, sum(map(size_of, self.messages))


def _count(event: ToolAnswered, call: ToolCall, turn: Turn) -> None:
    if event.outcome.ok:
        if event.sources:
            turn.sources |= dict.fromkeys(event.sources)
        if event.records:
            turn.recorded[event.records] = turn.recorded.get(event.records, 0) + 1
        if event.outcome is Outcome.WROTE:
            turn.failures.wrote()
        elif event.outcome is Outcome.FINISHED:
            turn.finished_by = call
    elif event.outcome in (Outcome.FAILED, Outcome.EXITED):
        turn.refused += bool(event.records)
        turn.failed_by_tool[call.name] = turn.failed_by_tool.get(call.name, 0) + 1
        exited = event.outcome is Outcome.EXITED
        if turn.failures.record(call.name, call.arguments, exited=exited) is Repetition.STOP:
            turn.repeated = call.name


def size_of(message: Message) -> int:
    """About a message's size in UTF-8, which no count of its tokens exceeds."""
    match message:
        case ToolResult():
            return bytes_in(message.text) + len(message.call) + 16
        case AssistantMessage():
            return bytes_in(message.text) + sum(bytes_in(call.arguments) + 64 for call in message.calls)
        case UserMessage():
            return bytes_in(message.text) + sum(
                len(each.data) if each.media_type.startswith("text/") else _BYTES_PER_BINARY_ATTACHMENT
                for each in message.attachments
            )
        case _:
            return bytes_in(message.note)


def bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
