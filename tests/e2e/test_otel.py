import subprocess
import sys

import anyio
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode
from support.jev import MODEL, FakeOpenRouter

from brabo_adapters.otel import OtelTracer
from brabo_app import Agent, Tool, TurnFailed
from brabo_app.testing import ModelServer, Say, call

pytestmark = pytest.mark.anyio
PRIVATE = "private-0123456789"


class Traces:
    def __init__(self):
        self._exporter = InMemorySpanExporter()
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.span = self.provider.get_tracer("host").start_as_current_span

    def named(self, start=""):
        return [span for span in self._exporter.get_finished_spans() if span.name.startswith(start)]

    def errors(self):
        failed = [span for span in self.named() if span.status.status_code is StatusCode.ERROR]
        assert failed == [span for span in self.named() if "error.type" in span.attributes]
        return {span.name: span.attributes["error.type"] for span in failed}

    def agent(self, server, *tools, **options):
        return Agent("openai-compatible:m", base_url=server.url, tools=tools, trace=self.provider, **options)


@pytest.fixture
def traces():
    return Traces()


def scripted(*replies):
    """By the number of tool results so far, so that runs may share it."""
    return ModelServer(lambda request: replies[sum(each["role"] == "tool" for each in request["messages"])])


def echo(text: str = "") -> str:
    return text


def under(parent, spans):
    return [span for span in spans if span.parent and span.parent.span_id == parent.context.span_id]


async def test_a_turn_in_the_genai_conventions(traces):
    with FakeOpenRouter() as hub:
        hub.replies = [Say(call("echo")), Say("Done.")]
        hub.extra_usage = {
            "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
            "completion_tokens_details": {"reasoning_tokens": 4},
        }
        options = {"base_url": hub.url, "api_key": "key", "tools": [echo], "name": "clerk"}
        async with Agent(f"openrouter:{MODEL}", trace=traces.provider, **options) as agent:
            await agent.run("Go", session="s")
    first, tool, last, turn = traces.named()
    assert [(span.name, span.kind) for span in (first, tool, turn)] == [
        (f"chat {MODEL}", SpanKind.CLIENT),
        ("execute_tool echo", SpanKind.INTERNAL),
        ("invoke_agent clerk", SpanKind.INTERNAL),
    ]
    shared = {"gen_ai.agent.name": "clerk", "gen_ai.conversation.id": "s"}
    model = {**shared, "gen_ai.provider.name": "openrouter", "gen_ai.request.model": MODEL}
    assert dict(turn.attributes) == {**model, "gen_ai.operation.name": "invoke_agent", "brabo.turn.ending": "answered"}
    assert dict(first.attributes) == {
        **model,
        "gen_ai.operation.name": "chat",
        "gen_ai.request.max_tokens": 4096,
        "gen_ai.request.stream": True,
        "gen_ai.response.finish_reasons": ("tool_call",),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
        "gen_ai.usage.cache_read.input_tokens": 60,
        "gen_ai.usage.cache_write.input_tokens": 30,
        "gen_ai.usage.reasoning.output_tokens": 4,
        "brabo.usage.cost_micros": 1000,
    }
    assert dict(tool.attributes) == {
        **shared,
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "echo",
        "gen_ai.tool.call.id": "c1_0",
        "gen_ai.tool.type": "function",
        "brabo.tool.outcome": "done",
    }
    assert (last.attributes["gen_ai.response.finish_reasons"], traces.errors()) == (("stop",), {})


async def test_concurrent_runs_nest_under_their_own_callers(traces):
    arrived, everyone = [], anyio.Event()

    async def wait() -> str:
        arrived.append(None)
        if len(arrived) == 3:
            everyone.set()
        await everyone.wait()
        return "ok"

    def query() -> str:
        with traces.span("select"):
            return "ok"

    async def serve(session):
        with traces.span(f"request {session}"):
            await agent.run("Go", session=session)

    tools = [Tool.of(tool, read_only=True) for tool in (wait, query)]
    with scripted(Say(call("wait"), call("query")), None, Say("Done.")) as server:
        async with traces.agent(server, *tools) as agent, anyio.create_task_group() as tasks:
            for session in "abc":
                tasks.start_soon(serve, session)
    for session in "abc":
        [turn] = under(traces.named(f"request {session}")[0], traces.named())
        inside = under(turn, traces.named())
        assert sorted(span.name for span in inside) == ["chat m", "chat m", "execute_tool query", "execute_tool wait"]
        assert {span.attributes["gen_ai.conversation.id"] for span in (turn, *inside)} == {session}
        [queried] = under(turn, traces.named("execute_tool query"))
        assert [span.name for span in under(queried, traces.named())] == ["select"]


def test_a_blocking_run_nests_under_its_caller(traces):
    with scripted(Say("Done.")) as server, traces.agent(server) as agent, traces.span("request"):
        agent.run_sync("Go")
    assert [span.name for span in under(traces.named("request")[0], traces.named())] == ["invoke_agent agent"]


async def test_a_stream_nests_under_its_caller_and_not_around_it(traces):
    with scripted(Say("Done.")) as server, traces.span("request"):
        async with traces.agent(server) as agent:
            async for _ in agent.stream("Go"):
                with traces.span("render"):
                    pass
    [request] = traces.named("request")
    assert {span.name for span in under(request, traces.named())} == {"invoke_agent agent", "render"}
    assert under(request, traces.named("render")) == traces.named("render")


async def test_failures_have_a_type_and_no_span_holds_any_text(traces):
    def broken(text: str) -> str:
        raise RuntimeError(text)

    def respond(request):
        if len(server.requests) > 1:
            raise RuntimeError(PRIVATE)
        return Say(PRIVATE, call("echo", text=PRIVATE), call("broken", text=PRIVATE), call(PRIVATE))

    with ModelServer(respond) as server:
        async with traces.agent(server, echo, broken, instructions=PRIVATE, api_key=PRIVATE + "-key") as agent:
            with pytest.raises(TurnFailed, match=PRIVATE):
                await agent.run(PRIVATE)
    errors = {"execute_tool broken": "code_error", "chat m": "upstream", "invoke_agent agent": "upstream"}
    assert traces.errors() == errors
    assert traces.named("chat")[-1].attributes["gen_ai.response.finish_reasons"] == ("error",)
    assert PRIVATE not in "".join(span.to_json() for span in traces.named())


async def test_an_exception_that_passes_through_leaves_only_its_class(traces):
    with pytest.raises(OSError, match=PRIVATE), OtelTracer(traces.provider).turn("agent", "s", "p", "m"):
        raise OSError(PRIVATE)
    assert traces.errors() == {"invoke_agent agent": "OSError"}
    assert PRIVATE not in traces.named()[0].to_json()


async def test_waiting_for_approval_and_a_cut_reply_are_not_errors(traces):
    with scripted(Say(call("echo")), Say("Half", truncated=True)) as server:
        async with traces.agent(server, Tool.of(echo, needs_approval=True)) as agent:
            await agent.approve((await agent.run("Go", session="s")).pending)
            await agent.resume("s")
    assert [span.attributes["brabo.turn.ending"] for span in traces.named("invoke_agent")] == ["paused", "cut"]
    assert [span.attributes["brabo.tool.outcome"] for span in traces.named("execute_tool")] == ["unanswered", "done"]
    assert traces.named("chat")[-1].attributes["gen_ai.response.finish_reasons"] == ("length",)
    assert traces.errors() == {}


async def test_cancellation_ends_every_span(traces):
    async def stop() -> str:
        scope.cancel()
        await anyio.sleep_forever()

    with scripted(Say(call("stop"))) as server:
        async with traces.agent(server, stop) as agent:
            with anyio.CancelScope() as scope:
                await agent.run("Go")
    assert traces.errors() == {"execute_tool stop": "interrupted", "invoke_agent agent": "interrupted"}


def test_trace_takes_true_or_a_provider():
    with pytest.raises(TypeError, match="True or a TracerProvider, not str"):
        Agent("openai-compatible:m", base_url="http://127.0.0.1:1", trace="yes")


def printed_by(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)


def test_true_means_the_global_provider_even_if_it_is_set_later():
    script = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from brabo_app import Agent
from brabo_app.testing import ModelServer, Say
with ModelServer(lambda _: Say("Done.")) as server, Agent("openai-compatible:m", base_url=server.url, trace=True) as a:
    trace.set_tracer_provider(provider := TracerProvider())
    names = export.ConsoleSpanExporter(formatter=lambda span: span.name + ";")
    provider.add_span_processor(export.SimpleSpanProcessor(names))
    a.run_sync("Go")
"""
    assert printed_by(script) == "chat m;invoke_agent agent;"


def test_the_api_is_imported_only_to_trace_and_its_absence_is_one_line():
    script = """
import sys
sys.modules["opentelemetry"] = None
from brabo_app import Agent, Refusal
for trace in (None, True):
    try:
        Agent("openai-compatible:m", base_url="http://127.0.0.1:1", trace=trace)
    except Refusal as refusal:
        print(trace, refusal)
"""
    assert printed_by(script) == "True Tracing needs an extra: pip install 'brabo[otel]'.\n"
