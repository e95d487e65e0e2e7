"""Where OpenAI itself differs from the servers that imitate it."""

from collections.abc import Sequence

from attrs import evolve

from brabo_adapters.llm import chat_completions, quirks
from brabo_adapters.llm.writing import Json
from brabo_core.ports.llm import ModelInfo
from brabo_core.turn.messages import Message


class Writer(chat_completions.Writer):
    def cap_field(self) -> str:
        return "max_completion_tokens"

    def fields(self, messages: Sequence[Message]) -> Json:
        fields = super().fields(messages)
        if self.setup.tools and quirks.has_tools_only_without_reasoning(self.setup.model):
            fields["reasoning_effort"] = "none"
        return fields


DIALECT = evolve(
    chat_completions.DIALECT,
    writer=Writer,
    known=lambda model, environ: ModelInfo(model, reasons=quirks.is_openai_reasoner(model)),
)
