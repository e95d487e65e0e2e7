"""Spans in OpenTelemetry's GenAI conventions: names, counts and codes, and never any text of the conversation."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.util.types import AttributeValue

from brabo_core.events import Event
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ChatSetup
from brabo_core.ports.tracer import Span
from brabo_core.turn.events import Ending, ModelCalled, Replied, ToolAnswered, TurnEnded, TurnPaused
from brabo_core.turn.messages import ToolCall

Attributes = Mapping[str, AttributeValue]
_TURN: ContextVar[Attributes] = ContextVar("brabo.turn")
"""What every span of the running turn carries."""


class OtelTracer:
    def __init__(self, tracer_provider: object = None) -> None:
        """None means the global provider, which may be set later."""
        if not (tracer_provider is None or isinstance(tracer_provider, trace.TracerProvider)):
            raise TypeError(f"trace takes True or a TracerProvider, not {type(tracer_provider).__name__}.")
        self._tracer = trace.get_tracer("brabo", tracer_provider=tracer_provider)

    @contextmanager
    def turn(self, agent: str, session: str, provider: str, model: str) -> Iterator[Span]:
        token = _TURN.set({"gen_ai.agent.name": agent, "gen_ai.conversation.id": session})
        try:
            with self._span("invoke_agent", agent, SpanKind.INTERNAL, _model(provider, model)) as span:
                yield span
        finally:
            _TURN.reset(token)

    def model_call(self, provider: str, setup: ChatSetup) -> AbstractContextManager[Span]:
        request = {"gen_ai.request.max_tokens": setup.reasoning.max_tokens, "gen_ai.request.stream": True}
        return self._span("chat", setup.model, SpanKind.CLIENT, {**_model(provider, setup.model), **request})

    def tool_call(self, call: ToolCall) -> AbstractContextManager[Span]:
        attributes = {
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.call.id": call.id,
            "gen_ai.tool.type": "function",
            "brabo.tool.outcome": "unanswered",  # and stays so for a call that waits for approval
        }
        return self._span("execute_tool", call.name, SpanKind.INTERNAL, attributes)

    @contextmanager
    def _span(self, operation: str, subject: str, kind: SpanKind, attributes: Attributes) -> Iterator["_Span"]:
        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            kind=kind,
            attributes={"gen_ai.operation.name": operation, **_TURN.get({}), **attributes},
            record_exception=False,  # both would export the exception's message
            set_status_on_exception=False,
        ) as started:
            span = _Span(started)
            try:
                yield span
            except BaseException as error:
                if not span.settled:
                    span.settle({}, type(error).__qualname__ if isinstance(error, Exception) else "interrupted")
                raise


class _Span:
    def __init__(self, span: trace.Span) -> None:
        self._span = span
        self.settled = False

    def record(self, event: Event) -> None:
        match event:
            case ModelCalled(error=""):
                self.settle(_usage(event.usage))
            case ModelCalled():
                self.settle({"gen_ai.response.finish_reasons": ("error",)}, event.error)
            case Replied():
                reason = "length" if event.truncated else "tool_call" if event.calls else "stop"
                self.settle({"gen_ai.response.finish_reasons": (reason,)})
            case ToolAnswered(outcome=outcome):
                error = "" if outcome.ok else f"{event.origin or 'tool'}_error"
                self.settle({"brabo.tool.outcome": outcome.value}, error)
            case TurnEnded(ending=ending, failure=failure) if failure:
                self.settle({"brabo.turn.ending": ending.value}, failure.code)
            case TurnEnded(ending=ending):
                self.settle({"brabo.turn.ending": ending.value}, ending if ending is Ending.INTERRUPTED else "")
            case TurnPaused():
                self.settle({"brabo.turn.ending": "paused"})

    def settle(self, attributes: Attributes, error: str = "") -> None:
        self.settled = True
        self._span.set_attributes(attributes)
        if error:
            self._span.set_attribute("error.type", str(error))
            self._span.set_status(StatusCode.ERROR)


def _model(provider: str, model: str) -> Attributes:
    return {"gen_ai.provider.name": provider, "gen_ai.request.model": model}


def _usage(usage: Usage) -> Attributes:
    """The conventions ask for what the provider reported, so an estimate is left out."""
    counts = {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        "brabo.usage.cost_micros": usage.cost_micros,
    }
    return {} if usage.estimated else {name: count for name, count in counts.items() if count is not None}
