"""When a conversation is summarised, and where it is cut."""

from brabo_core.errors import Code
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN
from brabo_core.ports.llm import ProviderError
from brabo_core.text import keep_head_and_tail
from brabo_core.turn.messages import AssistantMessage, Message, ToolResult, UserMessage
from brabo_core.turn.transcript import Transcript, size_of

DEFAULT_CONTEXT_WINDOW = 128_000
THRESHOLD = 0.7
_KEPT_SHARE = 0.25
_WORTHWHILE_SHARE = 0.1
_CHARACTERS_PER_MESSAGE = 4000


def is_near_limit(transcript: Transcript, window: int) -> bool:
    return transcript.counted_tokens + transcript.uncounted_bytes // CHARACTERS_PER_TOKEN >= window * THRESHOLD


def choose_cut(transcript: Transcript, window: int, *, overflowed: bool = False) -> int:
    """How many leading messages to summarise, never parting a call from its result. 0 if it would not help."""
    messages = transcript.messages
    sizes = [size_of(message) for message in messages]
    room = min(sum(sizes), window * CHARACTERS_PER_TOKEN) * _KEPT_SHARE
    cut, tail = len(messages), 0
    for at in range(len(messages) - 1, 0, -1):
        tail += sizes[at]
        # Unless the provider has refused the size, the model gets to read the results it just asked for.
        if tail > room and (overflowed or cut < len(messages)):
            break
        if not isinstance(messages[at], ToolResult):
            cut = at
    freed = sum(sizes[at] for at in range(cut) if not transcript.survives_compaction(at))
    return cut if freed > sum(sizes) * _WORTHWHILE_SHARE else 0


def text_to_summarise(transcript: Transcript, cut: int, window: int, *, overflowed: bool = False) -> str:
    """No more than the model can hold, or half of what it has just refused."""
    text = "\n\n".join(_line(message) for message in transcript.messages[:cut])
    room = int(window * CHARACTERS_PER_TOKEN * THRESHOLD)
    if overflowed:
        room = min(room, sum(map(size_of, transcript.messages))) // 2
    return keep_head_and_tail(text, max(room, _CHARACTERS_PER_MESSAGE))


def goes_on_without_summary(error: ProviderError) -> bool:
    """Only if this very text was refused. After an outage or a lack of credit, the messages must still be there."""
    return not error.transient and error.code in (Code.CONTEXT_LENGTH, Code.UPSTREAM, Code.REPLY_TOO_LARGE)


def summary_unavailable(cut: int) -> str:
    return f"({cut} earlier messages were left out, and no summary could be made.)"


def _line(message: Message) -> str:
    match message:
        case UserMessage():  # what was asked, and the summary before this one, stay whole
            return f"user: {message.text}"
        case AssistantMessage():
            text = " ".join([f"assistant: {message.text}", *(f"{c.name}({c.arguments})" for c in message.calls)])
        case ToolResult():
            text = f"{message.tool} {'returned' if message.ok else 'failed'}: {message.text}"
        case _:
            text = ""
    return keep_head_and_tail(text, _CHARACTERS_PER_MESSAGE)
