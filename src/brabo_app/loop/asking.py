"""One question to a model: reserved against the budget, retried while that is safe, and always metered."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import anyio

from brabo_app.loop.prefix import Prefix
from brabo_app.loop.spec import Thread, TurnSpec, heed_cancellation, record
from brabo_core.errors import BraboError
from brabo_core.events import Event
from brabo_core.models.cost import Usage
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN
from brabo_core.ports.llm import ProviderError, Reply
from brabo_core.ports.tracer import Span
from brabo_core.turn.results import citable
from brabo_core.turn.retries import retry_delay
from brabo_core.turn.sources import ShownText


class Asker:
    def __init__(self, thread: Thread, spec: TurnSpec) -> None:
        self._thread = thread
        self._spec = spec
        self._text = self._reasoning = 0
        self._shown: ShownText | None = None

    @property
    def text_delivered(self) -> bool:
        """Whether the caller has seen part of the latest reply, so that another attempt would repeat it."""
        return bool(self._text and self._spec.on_text)

    async def ask(self, prefix: Prefix, keep: Callable[[Reply], Sequence[Event]], purpose: str = "") -> Reply:
        """`keep` says what of the reply enters the log, together with its cost. Only steps are streamed."""
        spec, model = self._spec, prefix.model
        for attempt in itertools.count():
            await heed_cancellation()
            reserved = spec.budget and await spec.budget.reserve(
                model.name, model.price, prefix.most_tokens, prefix.setup.reasoning.max_tokens
            )
            with reserved or nullcontext(), spec.spans.model_call(model.provider.name, prefix.setup) as span:
                try:
                    return await self._attempt(prefix, keep, purpose, span)
                except ProviderError as error:
                    delay = None if self.text_delivered else retry_delay(error, attempt, spec.retry_delays)
                    if delay is None:
                        raise
            await anyio.sleep(delay)
        raise AssertionError

    async def _attempt(
        self, prefix: Prefix, keep: Callable[[Reply], Sequence[Event]], purpose: str, span: Span
    ) -> Reply:
        self._text = self._reasoning = 0
        self._shown = ShownText(sources) if (sources := citable(self._thread.transcript)) else None
        listeners = () if purpose else (self._on_text, self._on_reasoning)
        try:
            reply = await prefix.chat.reply(prefix.messages, *listeners)
            if self._shown:
                self._show(self._shown.rest())
        except BaseException as error:
            streamed = max(self._text + self._reasoning, error.received if isinstance(error, ProviderError) else 0)
            refused = isinstance(error, BraboError)
            usage = Usage() if refused and not streamed else _estimate(prefix, streamed)
            code = error.code if isinstance(error, BraboError) else "interrupted"
            span.record(failed := prefix.model.metered(usage, purpose, error=code))
            await record(self._thread, failed)
            raise
        events = (prefix.model.metered(_usage_of(reply, prefix), purpose, reply), *keep(reply))
        for event in events:
            span.record(event)
        await record(self._thread, *events)
        return reply

    def _on_text(self, text: str) -> None:
        self._text += len(text)
        self._show(self._shown.add(text) if self._shown else text)

    def _show(self, text: str) -> None:
        if text and self._spec.on_text:
            self._spec.on_text(text)

    def _on_reasoning(self, text: str) -> None:
        self._reasoning += len(text)
        if self._spec.on_reasoning:
            self._spec.on_reasoning(text)


def _usage_of(reply: Reply, prefix: Prefix) -> Usage:
    """Some servers send zeros in place of a count, and no call has no tokens."""
    if reply.usage and (reply.usage.tokens or reply.usage.cost_micros is not None):
        return reply.usage
    return _estimate(prefix, len(reply.text) + len(reply.reasoning) + sum(len(call.arguments) for call in reply.calls))


def _estimate(prefix: Prefix, characters_written: int) -> Usage:
    return Usage(prefix.likely_tokens, characters_written // CHARACTERS_PER_TOKEN, estimated=True)
