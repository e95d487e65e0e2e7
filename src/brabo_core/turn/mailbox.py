"""Messages that wait for an agent's next turn."""

from typing import ClassVar

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.turn.attachments import check_attachments
from brabo_core.turn.messages import Attachment
from brabo_core.values import define, frozen

MAX_QUEUED = 10


@frozen
class MessageQueued(Event):
    type: ClassVar = "chat.message_queued"
    id: int
    text: str
    attachments: tuple[Attachment, ...] = ()


@frozen
class MessageWithdrawn(Event):
    type: ClassVar = "chat.message_withdrawn"
    id: int


@frozen
class MessagesDelivered(Event):
    type: ClassVar = "chat.message_delivered"
    ids: tuple[int, ...]


@frozen
class Queued:
    message: MessageQueued
    sender: str


@define
class Mailbox:
    waiting: list[Queued] = field(factory=list)
    received: int = 0

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case MessageQueued():
                self.received += 1
                self.waiting.append(Queued(event, stamp.actor))
            case MessageWithdrawn():
                self.waiting = [queued for queued in self.waiting if queued.message.id != event.id]
            case MessagesDelivered():
                self.waiting = [queued for queued in self.waiting if queued.message.id not in event.ids]

    def queue(self, text: str, attachments: tuple[Attachment, ...] = (), *, paused: bool) -> MessageQueued:
        if paused:
            raise Refusal("awaiting_approval", "The agent's turn waits for an approval: decide that first.")
        if not text.strip():
            raise Refusal("empty_message", "The message is empty.")
        if len(self.waiting) >= MAX_QUEUED:
            raise Refusal("queue_full", f"{MAX_QUEUED} messages already wait; send more once they are read.")
        return MessageQueued(self.received + 1, text, check_attachments(attachments))

    def withdraw(self, id: int, sender: str) -> MessageWithdrawn:
        queued = next((queued for queued in self.waiting if queued.message.id == id), None)
        if queued is None:
            raise Refusal("message_not_queued", f"Message {id} is not waiting; it may have been read.")
        if queued.sender != sender:
            raise Refusal("not_the_sender", f"Only its sender can withdraw message {id}.")
        return MessageWithdrawn(id)

    def deliver(self, *later: str) -> tuple[list[Event], str, tuple[Attachment, ...]]:
        """All that waits, then `later`, as one message: its events, its text and its attachments."""
        messages = [queued.message for queued in self.waiting]
        texts = [*(message.text for message in messages), *later]
        numbered = texts if len(texts) < 2 else [f"{n}. {text}" for n, text in enumerate(texts, 1)]
        events: list[Event] = [MessagesDelivered(tuple(message.id for message in messages))] if messages else []
        return events, "\n\n".join(numbered), tuple(a for message in messages for a in message.attachments)


MAILBOX_EVENTS = (MessageQueued, MessageWithdrawn, MessagesDelivered)
