"""A scripted model in the caller's own process."""

import inspect
import itertools
from collections.abc import Awaitable, Callable, Iterable, Sequence

import anyio
from attrs import evolve

from brabo_app.testing.script import Sayable, ScriptError, as_say
from brabo_app.testing.stand_in import StandIn
from brabo_core.models.cost import Price, Usage
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN
from brabo_core.ports.llm import Capabilities, Chat, ChatSetup, ModelInfo, OnText, Reply
from brabo_core.text import shorten
from brabo_core.turn.messages import AssistantMessage, Message
from brabo_core.turn.transcript import size_of
from brabo_core.values import frozen

Line = Sayable | BaseException
Script = Callable[[Sequence[Message]], Line | Awaitable[Line]]


@frozen
class Request:
    setup: ChatSetup
    """The instructions, the tools and the limits."""
    messages: tuple[Message, ...]


class ScriptedModel(StandIn):
    """Takes its replies in order from a list, or from a function of the messages. An exception is raised."""

    def __init__(
        self, script: Iterable[Line] | Script, *, context_window: int | None = None, price: Price | None = None
    ) -> None:
        super().__init__("scripted", Capabilities(attachments=True), ModelInfo("model", context_window, price=price))
        if isinstance(script, Line):
            raise TypeError(f"ScriptedModel takes a list of replies, or a function; write [{script!r}].")
        self.requests: list[Request] = []
        self._script = script if callable(script) else _in_order(script)
        self._ids = itertools.count(1)

    def chat(self, setup: ChatSetup) -> Chat:
        return _Chat(self._reply, setup)

    async def _reply(self, request: Request) -> Reply:
        self.requests.append(request)
        await anyio.lowlevel.checkpoint()
        line = self._script(request.messages)
        if inspect.isawaitable(line):
            line = await line
        if isinstance(line, BaseException):
            raise line
        said = as_say(line)
        calls = tuple(call if call.id else evolve(call, id=f"call_{next(self._ids)}") for call in said.calls)
        read = len(request.setup.instructions) + sum(map(size_of, request.messages))
        written = size_of(AssistantMessage(said.text, calls))
        return Reply(said.text, calls, said.truncated, Usage(_tokens(read), _tokens(written)))


@frozen
class _Chat:
    _reply: Callable[[Request], Awaitable[Reply]]
    _setup: ChatSetup

    async def reply(
        self, messages: Sequence[Message], on_text: OnText | None = None, on_reasoning: OnText | None = None
    ) -> Reply:
        reply = await self._reply(Request(self._setup, tuple(messages)))
        if on_text:
            for line in reply.text.splitlines(keepends=True):
                on_text(line)
        return reply


def _in_order(lines: Iterable[Line]) -> Script:
    remaining, asked = iter(lines), itertools.count(1)

    def script(messages: Sequence[Message]) -> Line:
        number = next(asked)
        for line in remaining:
            return line
        raise ScriptError(f"The script ran out at request {number}, which ends with {shorten(repr(messages[-1]), 200)}")

    return script


def _tokens(size: int) -> int:
    return -(-size // CHARACTERS_PER_TOKEN)
