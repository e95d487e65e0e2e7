"""What has been sent to one model in this turn. It only grows; a reset is a new `Prefix`."""

import json
from collections.abc import Sequence

from attrs import evolve

from brabo_app.loop.model import Model
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN
from brabo_core.ports.llm import ChatSetup
from brabo_core.turn.messages import AssistantMessage, Message, Note
from brabo_core.turn.transcript import Transcript, bytes_in, size_of

_TEMPLATE_TOKENS = 512


class Prefix:
    def __init__(self, model: Model, setup: ChatSetup) -> None:
        self.model = model
        self.setup = setup
        self.chat = model.provider.chat(setup)
        self.messages: list[Message] = []
        self.has_thinking = False
        self._copied = 0
        self._thinking: object = None
        self._notes: Sequence[str] = ()
        self._counted_tokens = 0
        self._uncounted_bytes = 0
        self._own_bytes = self._setup_bytes = bytes_in(setup.instructions) + sum(
            len(tool.name) + bytes_in(tool.description) + len(json.dumps(tool.parameters, default=dict))
            for tool in setup.tools
        )

    def extend(self, transcript: Transcript, notes: Sequence[str] = ()) -> None:
        """Append the transcript's new messages, then the notes that are new or have changed."""
        fresh = transcript.messages[self._copied :]
        if self._thinking is not None and fresh and isinstance(fresh[0], AssistantMessage):
            fresh[0], self.has_thinking = evolve(fresh[0], thinking=self._thinking), True
        self.messages += fresh
        self._copied, self._thinking = len(transcript.messages), None
        self._counted_tokens, self._uncounted_bytes = transcript.counted_tokens, transcript.uncounted_bytes
        if (notes := tuple(notes)) != self._notes:
            self.add(*(Note(note) for note in notes if note and note not in self._notes))
            self._notes = notes

    def add(self, *messages: Message) -> None:
        """Append what the transcript does not hold."""
        self.messages += messages
        self._own_bytes += sum(map(size_of, messages))

    def answered(self, thinking: object) -> None:
        """The provider has counted all this, and its thinking goes back with the reply that it belongs to."""
        self._own_bytes, self._thinking = 0, thinking

    def was_left_out(self) -> None:
        """A narrowed request went in its place, so the provider's latest count lacks these tools."""
        self._own_bytes = max(self._own_bytes, self._setup_bytes)

    @property
    def most_tokens(self) -> int:
        """What the next request cannot exceed, since no token is shorter than a byte."""
        return self._counted_tokens + self._uncounted_bytes + self._own_bytes + _TEMPLATE_TOKENS

    @property
    def likely_tokens(self) -> int:
        own = 0 if self._counted_tokens else self._own_bytes
        return self._counted_tokens + (self._uncounted_bytes + own) // CHARACTERS_PER_TOKEN
