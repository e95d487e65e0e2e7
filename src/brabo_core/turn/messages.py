"""What a model is sent and what it answers, in no vendor's dialect."""

from attrs import field

from brabo_core.values import frozen


@frozen
class Attachment:
    name: str
    media_type: str
    data: bytes = field(repr=False)


@frozen
class ToolCall:
    id: str
    name: str
    arguments: str
    """The text that the model wrote, which may not be JSON."""


@frozen
class UserMessage:
    text: str
    attachments: tuple[Attachment, ...] = ()
    pinned: bool = False
    """A pinned message survives compaction."""


@frozen
class Note:
    """A word from the system for this turn only. It is never logged."""

    note: str


@frozen
class AssistantMessage:
    text: str
    calls: tuple[ToolCall, ...]
    thinking: object = field(default=None, eq=False, repr=False)
    """Whatever the provider put in `Reply.thinking`, handed back to it within the turn and never logged."""


@frozen
class ToolResult:
    call: str
    tool: str
    text: str
    ok: bool = True


Message = UserMessage | Note | AssistantMessage | ToolResult
