"""Files sent with a message."""

from collections.abc import Sequence

from attrs import evolve

from brabo_core.errors import Refusal
from brabo_core.text import shorten
from brabo_core.turn.messages import Attachment, UserMessage

MAX_ATTACHMENTS = 4
MAX_ATTACHMENT_BYTES = 20_000_000
MAX_LABEL_CHARACTERS = 300


def check_attachments(attachments: Sequence[Attachment]) -> tuple[Attachment, ...]:
    if len(attachments) > MAX_ATTACHMENTS:
        raise Refusal(
            "too_many_attachments",
            f"A message takes {MAX_ATTACHMENTS} attachments; this has {len(attachments)}.",
        )
    for attachment in attachments:
        if len(attachment.data) > MAX_ATTACHMENT_BYTES:
            raise Refusal("attachment_too_large", f"{attachment.name} is over {MAX_ATTACHMENT_BYTES:,} bytes.")
    return tuple(attachments)


def with_label(message: UserMessage) -> UserMessage:
    """The message as it is sent once its attachments have left."""
    if not message.attachments:
        return message
    names = ", ".join(attachment.name for attachment in message.attachments)
    label = shorten(f"[attachments: {names}", MAX_LABEL_CHARACTERS - 1) + "]"
    return evolve(message, text=f"{message.text}\n{label}", attachments=())
