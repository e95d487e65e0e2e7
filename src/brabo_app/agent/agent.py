"""One governed agent, on the same loop as the team."""

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from typing import Any, ParamSpec, Self, TypeVar, Unpack, overload

import anyio
from attrs import evolve

from brabo_app.agent.blocking import BackgroundLoop
from brabo_app.agent.budget import TotalBudget
from brabo_app.agent.models import AgentModels
from brabo_app.agent.options import (
    Attachable,
    RunOptions,
    ToolLike,
    Toolset,
    TurnOptions,
    by_name,
    check_counts,
    check_limits,
    check_options,
    read_attachments,
)
from brabo_app.agent.output import Output, output_of
from brabo_app.agent.result import PendingCall, Result
from brabo_app.agent.sessions import Sessions
from brabo_app.agent.streaming import Feed, StreamEvent
from brabo_app.agent.turns import Turns
from brabo_app.log.entries import LogEntry
from brabo_app.loop.spec import TurnSpec
from brabo_app.registry import Registry
from brabo_app.tools.tool import Tool
from brabo_core.errors import Refusal
from brabo_core.models.cost import Price, to_micros
from brabo_core.models.menus import RouterMode
from brabo_core.models.reasoning import DEFAULT_OUTPUT_TOKENS
from brabo_core.ports.llm import Endpoint, ModelInfo, Provider
from brabo_core.ports.store import Store
from brabo_core.turn.approvals import decide_call
from brabo_core.turn.endings import TurnRules, begin, resumption
from brabo_core.turn.language import check_language
from brabo_core.turn.messages import Message
from brabo_core.turn.retries import RETRY_DELAYS

T = TypeVar("T")
P = ParamSpec("P")
_CALLER = "caller"


class Agent:
    """A model with tools, whose every step is in an append-only log. Runs may be concurrent."""

    def __init__(
        self,
        model: str | Provider,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        instructions: str = "",
        tools: Iterable[ToolLike] = (),
        output: Any = None,
        store: str | Store | None = None,
        name: str = "agent",
        max_steps: int = 60,
        budget_usd: float | None = None,
        total_budget_usd: float | None = None,
        price: Price | None = None,
        max_output_tokens: int = DEFAULT_OUTPUT_TOKENS,
        reasoning_budget: int | None = None,
        context_window: int | None = None,
        tool_timeout: float | None = 300.0,
        stall_timeout: float = 300.0,
        retry_delays: Sequence[float] = RETRY_DELAYS,
        fallback: str | Provider | None = None,
        router: RouterMode | str = RouterMode.AUTO,
        language: str | None = None,
        trace: object = None,
        model_id: str = "",
        plugins: Iterable[object] = (),
    ) -> None:
        check_counts(max_steps=max_steps, max_output_tokens=max_output_tokens)
        check_counts(reasoning_budget=reasoning_budget, context_window=context_window)
        check_limits(budget_usd=budget_usd, total_budget_usd=total_budget_usd)
        check_limits(tool_timeout=tool_timeout, stall_timeout=stall_timeout)
        if not isinstance(price, Price | None):
            raise TypeError(f"price must be made with Price.usd(input, output), not {price!r}.")
        if not isinstance(instructions, str):
            raise TypeError(f"instructions must be a string, not {instructions!r}.")
        registry, tools = Registry(plugins), list(tools)
        self._toolsets = [tool for tool in tools if isinstance(tool, Toolset)]
        self._own_tools = [t if isinstance(t, Tool) else Tool.of(t) for t in tools if not isinstance(t, Toolset)]
        spec = TurnSpec(
            agent=name,
            models=(),
            rules=TurnRules(max_steps, language=language and check_language(language)),
            instructions=instructions,
            tools=by_name(self._own_tools),
            output_tokens=max_output_tokens,
            tool_timeout=tool_timeout,
            retry_delays=retry_delays,
            router_mode=RouterMode(router),
            tracer=registry.tracer(None if trace is True else trace) if trace else None,
        )
        overrides = ModelInfo(model_id, context_window, bool(reasoning_budget), reasoning_budget, price)
        self._models = AgentModels(registry, model, fallback, Endpoint(base_url, api_key, stall_timeout), overrides)
        total = None if total_budget_usd is None else TotalBudget(to_micros(total_budget_usd))
        self._turns = Turns(spec, self._models, None if budget_usd is None else to_micros(budget_usd), total)
        self._output = None if output is None else output_of(output)
        self._name = name
        self._sessions = Sessions(registry, store)
        self._connections: AsyncExitStack | None = None
        self._background = BackgroundLoop()

    @overload
    async def run(self, prompt: str, *, output: type[T], **options: Unpack[RunOptions]) -> Result[T]: ...
    @overload
    async def run(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]: ...
    async def run(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]:
        """Take one turn. It returns on an answer, a cut reply or a pending call, and raises `TurnFailed`."""
        return await self._run(prompt, self._output_for(output), options)

    @overload
    def run_sync(self, prompt: str, *, output: type[T], **options: Unpack[RunOptions]) -> Result[T]: ...
    @overload
    def run_sync(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]: ...
    def run_sync(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]:
        return self.sync(self._run, prompt, self._output_for(output), options)

    def stream(
        self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[StreamEvent, None]:
        """`run` as events, the `Result` last. Closing the stream cancels the run."""
        feed, wanted = Feed(options), self._output_for(output)
        return feed.of(lambda: self._run(prompt, wanted, options, feed))

    @overload
    async def resume(self, session: str, *, output: type[T], **options: Unpack[TurnOptions]) -> Result[T]: ...
    @overload
    async def resume(self, session: str, *, output: Any = None, **options: Unpack[TurnOptions]) -> Result[Any]: ...
    async def resume(self, session: str, *, output: Any = None, **options: Unpack[TurnOptions]) -> Result[Any]:
        """Go on after a decision, a crash, a failure, a cap or a cut. With nothing to do, the last result."""
        return await self._resume(session, self._output_for(output), options)

    def stream_resume(
        self, session: str, *, output: Any = None, **options: Unpack[TurnOptions]
    ) -> AsyncGenerator[StreamEvent, None]:
        """`resume` as events, the `Result` last."""
        feed, wanted = Feed(options), self._output_for(output)
        return feed.of(lambda: self._resume(session, wanted, options, feed))

    async def approve(self, pending: PendingCall | str, *, by: str = _CALLER) -> None:
        """Let a pending call run at the next `resume`. Takes `result.pending`, or the session's name."""
        await self._decide(pending, True, "", by)

    async def deny(self, pending: PendingCall | str, reason: str = "", *, by: str = _CALLER) -> None:
        """The model gets the denial and its reason as the call's result."""
        await self._decide(pending, False, reason, by)

    async def pending(self, session: str) -> PendingCall | None:
        async with self._sessions.open(session, _CALLER) as thread:
            return self._turns.pending(thread)

    async def queue(self, session: str, text: str, *, attachments: Sequence[Attachable] = (), by: str = _CALLER) -> int:
        """Leave a message for the session's next turn, without waiting for a running one. Returns its id."""
        files = read_attachments(attachments)
        async with self._sessions.open(session, by) as thread:
            await thread.write(lambda transcript: [transcript.queue(text, files)])
            return thread.transcript.mailbox.received

    async def withdraw(self, session: str, message: int, *, by: str = _CALLER) -> None:
        async with self._sessions.open(session, by) as thread:
            await thread.write(lambda transcript: [transcript.mailbox.withdraw(message, by)])

    async def history(self, session: str) -> Sequence[Message]:
        """The messages that the session's next turn would begin with."""
        async with self._sessions.open(session, _CALLER) as thread:
            return thread.transcript.messages

    async def log(self, session: str) -> list[LogEntry]:
        return [entry async for entry in self._sessions.entries(session)]

    def sync(self, method: Callable[P, Awaitable[T]], /, *arguments: P.args, **options: P.kwargs) -> T:
        """Call any of the async methods from blocking code: `agent.sync(agent.resume, "ticket-42")`."""
        return self._background.call(functools.partial(method, *arguments, **options))

    async def __aenter__(self) -> Self:
        if self._toolsets and self._connections:
            raise Refusal("already_connected", "An agent with an MCP server is entered once, around all its runs.")
        async with AsyncExitStack() as stack:
            connected = [tool for each in self._toolsets for tool in await stack.enter_async_context(each.connect())]
            self._turns.spec = evolve(self._turns.spec, tools=by_name([*self._own_tools, *connected]))
            self._connections = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        connections, self._connections = self._connections, None
        try:
            if connections:
                await connections.aclose()
        finally:
            with anyio.CancelScope(shield=True):
                await self._models.aclose()
                await self._sessions.aclose()

    def __enter__(self) -> Self:
        self._background.enter(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._background.stop()

    def _output_for(self, hint: Any) -> Output | None:
        return self._output if hint is None else output_of(hint)

    def _check_connected(self) -> None:
        if self._toolsets and not self._connections:
            raise Refusal("not_connected", "An agent with an MCP server is used in `async with` or `with`.")

    async def _run(
        self, prompt: str, output: Output | None, options: RunOptions, feed: Feed | None = None
    ) -> Result[Any]:
        check_options(options, RunOptions.__annotations__)
        self._check_connected()
        if not isinstance(prompt, str) or not prompt.strip():
            raise Refusal("empty_message", "The prompt must be a string with some text.")
        files, pinned = read_attachments(options.get("attachments", ())), options.get("pinned", False)
        if (session := options.get("session")) is None:
            session = self._sessions.new_name()
        async with self._sessions.open(session, self._name, exclusive=True) as thread:
            opening = functools.partial(begin, text=prompt, attachments=files, pinned=pinned)
            return await self._turns.take(thread, opening, output, options, feed)

    async def _resume(
        self, session: str, output: Output | None, options: TurnOptions, feed: Feed | None = None
    ) -> Result[Any]:
        check_options(options, TurnOptions.__annotations__)
        self._check_connected()
        async with self._sessions.open(session, self._name, exclusive=True) as thread:
            if resumption(thread.transcript):
                return await self._turns.take(thread, resumption, output, options, feed)
            if thread.transcript.turn is None:
                raise Refusal("unknown_session", f"There is no session {session!r} to resume.")
            return self._turns.result(thread, output)

    async def _decide(self, pending: PendingCall | str, approved: bool, reason: str, by: str) -> None:
        if not isinstance(pending, PendingCall | str):
            raise Refusal("nothing_pending", "Pass result.pending, while it is not None, or the session's name.")
        session, call = (pending, None) if isinstance(pending, str) else (pending.session, pending.call_id)
        async with self._sessions.open(session, by) as thread:
            await thread.write(lambda transcript: [decide_call(transcript, call, approved, reason)])
