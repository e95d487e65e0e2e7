"""One governed agent, on the same loop as the team."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from typing import Any, ParamSpec, Self, TypeVar, Unpack, overload

import anyio
from attrs import evolve

from brabo_app.agent.blocking import BackgroundLoop
from brabo_app.agent.budget import TurnBudget
from brabo_app.agent.options import (
    Attachable,
    RunOptions,
    ToolLike,
    Toolset,
    TurnOptions,
    by_name,
    check_options,
    read_attachments,
)
from brabo_app.agent.output import FINAL_ANSWER, Output, output_of
from brabo_app.agent.result import PendingCall, Result, TurnFailed
from brabo_app.agent.sessions import Session, Sessions
from brabo_app.agent.streaming import Feed, StreamEvent
from brabo_app.log.entries import LogEntry
from brabo_app.loop.model import Model
from brabo_app.loop.pool import ModelPool
from brabo_app.loop.spec import Decide, TurnSpec
from brabo_app.loop.turn import run_turn
from brabo_app.registry import Registry, split_model
from brabo_app.tools.tool import Tool
from brabo_core.errors import Refusal
from brabo_core.models.cost import Price, to_micros
from brabo_core.models.menus import RouterMode
from brabo_core.models.reasoning import DEFAULT_OUTPUT_TOKENS
from brabo_core.ports.llm import Endpoint, ModelInfo, Provider
from brabo_core.ports.store import Store
from brabo_core.turn.approvals import decide_call
from brabo_core.turn.arguments import coerce_arguments
from brabo_core.turn.endings import TurnRules, begin, resumption
from brabo_core.turn.language import check_language, language_note
from brabo_core.turn.messages import Message
from brabo_core.turn.retries import RETRY_DELAYS

T = TypeVar("T")
P = ParamSpec("P")
_OUTPUT_ATTEMPTS = 3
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
        price: Price | None = None,
        max_output_tokens: int = DEFAULT_OUTPUT_TOKENS,
        context_window: int | None = None,
        tool_timeout: float | None = 300.0,
        stall_timeout: float = 300.0,
        retry_delays: Sequence[float] = RETRY_DELAYS,
        fallback: str | None = None,
        router: RouterMode | str = RouterMode.AUTO,
        language: str | None = None,
        trace: object = None,
        model_id: str = "",
        plugins: Iterable[object] = (),
    ) -> None:
        limits = {
            "max_steps": max_steps,
            "max_output_tokens": max_output_tokens,
            "context_window": context_window,
        }
        for option, limit in {**limits, "budget_usd": budget_usd, "tool_timeout": tool_timeout}.items():
            if limit is not None and not limit > 0:
                raise ValueError(f"{option} must be more than 0, not {limit!r}.")
        registry, tools = Registry(plugins), list(tools)
        overrides = ModelInfo(model_id, context_window, price=price)
        self._names = [name for name in (model, fallback) if isinstance(name, str)]
        if isinstance(model, str):
            endpoints = {split_model(model)[0]: Endpoint(base_url, api_key, stall_timeout)}
            self._given, self._pool = [], ModelPool(registry, endpoints, {model: overrides})
        else:
            self._given, self._pool = [registry.model(model, overrides)], ModelPool(registry, {}, {})
        self._toolsets = [tool for tool in tools if isinstance(tool, Toolset)]
        self._own_tools = [t if isinstance(t, Tool) else Tool.of(t) for t in tools if not isinstance(t, Toolset)]
        self._spec = TurnSpec(
            agent=name,
            models=self._models(),
            rules=TurnRules(max_steps, language=language and check_language(language)),
            instructions=instructions,
            tools=by_name(self._own_tools),
            output_tokens=max_output_tokens,
            tool_timeout=tool_timeout,
            retry_delays=retry_delays,
            router_mode=RouterMode(router),
            tracer=registry.tracer(None if trace is True else trace) if trace else None,
        )
        self._output = None if output is None else output_of(output)
        self._cap = None if budget_usd is None else to_micros(budget_usd)
        self._sessions = Sessions(registry, store)
        self._connections: AsyncExitStack | None = None
        self._background = BackgroundLoop()
        self._loop: object = None

    @overload
    async def run(self, prompt: str, *, output: type[T], **options: Unpack[RunOptions]) -> Result[T]: ...
    @overload
    async def run(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]: ...
    async def run(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]:
        """Take one turn. It returns on an answer, a cut reply or a pending call, and raises `TurnFailed`."""
        return await self._run(prompt, output, options)

    @overload
    def run_sync(self, prompt: str, *, output: type[T], **options: Unpack[RunOptions]) -> Result[T]: ...
    @overload
    def run_sync(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]: ...
    def run_sync(self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]) -> Result[Any]:
        return self.sync(self._run, prompt, output, options)

    def stream(
        self, prompt: str, *, output: Any = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[StreamEvent, None]:
        """`run` as events, the `Result` last. Closing the stream cancels the run."""
        feed = Feed()
        options = {**options, "on_text": feed.on_text, "on_reasoning": feed.on_reasoning}
        return feed.of(lambda: self._run(prompt, output, options, feed))

    @overload
    async def resume(self, session: str, *, output: type[T], **options: Unpack[TurnOptions]) -> Result[T]: ...
    @overload
    async def resume(self, session: str, *, output: Any = None, **options: Unpack[TurnOptions]) -> Result[Any]: ...
    async def resume(self, session: str, *, output: Any = None, **options: Unpack[TurnOptions]) -> Result[Any]:
        """Go on after a decision, a crash, a failure, a cap or a cut. With nothing to do, the last result."""
        check_options(options, TurnOptions.__annotations__)
        async with self._sessions.open(session, self._spec.agent, exclusive=True) as thread:
            if thread.transcript.turn is None and not thread.transcript.mailbox.waiting:
                raise Refusal("unknown_session", f"There is no session {session!r} to resume.")
            return await self._turn(thread, resumption if resumption(thread.transcript) else None, output, options)

    async def approve(self, pending: PendingCall | str, *, by: str = _CALLER) -> None:
        """Let a pending call run at the next `resume`. Takes `result.pending`, or the session's name."""
        await self._decide(pending, True, "", by)

    async def deny(self, pending: PendingCall | str, reason: str = "", *, by: str = _CALLER) -> None:
        """The model gets the denial and its reason as the call's result."""
        await self._decide(pending, False, reason, by)

    async def pending(self, session: str) -> PendingCall | None:
        async with self._sessions.open(session, _CALLER) as thread:
            return self._pending(thread)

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
        async with AsyncExitStack() as stack:
            connected = [tool for each in self._toolsets for tool in await stack.enter_async_context(each.connect())]
            self._spec = evolve(self._spec, tools=by_name([*self._own_tools, *connected]))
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
                self._enter_loop()
                await self._pool.aclose()
                await self._sessions.aclose()

    def __enter__(self) -> Self:
        self._background.start(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._background.stop()

    async def _run(self, prompt: str, output: Any, options: RunOptions, feed: Feed | None = None) -> Result[Any]:
        check_options(options, RunOptions.__annotations__)
        if not isinstance(prompt, str) or not prompt.strip():
            raise Refusal("empty_message", "The prompt must be a string with some text.")
        files, pinned = read_attachments(options.get("attachments", ())), options.get("pinned", False)
        if (session := options.get("session")) is None:
            session = self._sessions.new_name()
        async with self._sessions.open(session, self._spec.agent, exclusive=True) as thread:
            thread.on_events = feed.on_events if feed else None
            return await self._turn(thread, lambda past: begin(past, prompt, files, pinned=pinned), output, options)

    async def _turn(self, thread: Session, opening: Decide | None, hint: Any, options: TurnOptions) -> Result[Any]:
        output, on_text = self._output if hint is None else output_of(hint), options.get("on_text")
        if opening:
            await run_turn(thread, self._spec_for(thread, output, options), opening)
        turn = thread.transcript.turn
        assert turn
        said, closing = turn.reply.text if turn.reply else "", turn.ended.closing if turn.ended else ""
        if closing:
            closing = f"\n\n{closing}" if said else closing
            if opening and on_text:
                on_text(closing)
        result = Result(
            thread.session,
            said + closing,
            output.read(turn.finished_by.arguments) if output and turn.finished_by else None,
            turn.ended.ending if turn.ended else None,
            turn.usage,
            turn.steps,
            self._pending(thread),
            len(thread.transcript.mailbox.waiting),
        )
        if turn.ended and turn.ended.failure:
            raise TurnFailed(turn.ended.failure, result)
        return result

    def _spec_for(self, thread: Session, output: Output | None, options: TurnOptions) -> TurnSpec:
        if self._toolsets and not self._connections:
            raise Refusal("not_connected", "An agent with an MCP server is used in `async with` or `with`.")
        self._enter_loop()
        spec, models = self._spec, self._models()
        rules = evolve(spec.rules, language=options.get("language") or spec.rules.language)
        if output:
            rules = evolve(
                rules,
                must_finish_with=(FINAL_ANSWER,),
                reminders=_OUTPUT_ATTEMPTS - 1,
                finish_attempts=_OUTPUT_ATTEMPTS,
            )
        notes = (language_note(rules.language),)
        return evolve(
            spec,
            models=models,
            rules=rules,
            tools=by_name([*spec.tools.values(), output.tool]) if output else spec.tools,
            context=options.get("context"),
            notes=lambda: notes,
            budget=None if self._cap is None else TurnBudget(thread, self._cap),
            router=None if spec.router_mode is RouterMode.OFF else self._pool.router(models[0]),
            menu_floor=rules.must_finish_with,
            on_text=options.get("on_text"),
            on_reasoning=options.get("on_reasoning"),
        )

    def _models(self) -> list[Model]:
        return [*self._given, *map(self._pool.model, self._names)]

    def _enter_loop(self) -> None:
        loop = asyncio.get_running_loop()
        if self._loop not in (None, loop):
            self._pool.forget()
        self._loop = loop

    def _pending(self, thread: Session) -> PendingCall | None:
        turn = thread.transcript.turn
        if turn is None or (call := turn.waiting_call) is None or turn.is_decided:
            return None
        tool = self._spec.tools.get(call.name)
        arguments = coerce_arguments(call.arguments, tool.parameters if tool else {})
        return PendingCall(thread.session, call.id, call.name, arguments)

    async def _decide(self, pending: PendingCall | str, approved: bool, reason: str, by: str) -> None:
        session, call = (pending, None) if isinstance(pending, str) else (pending.session, pending.call_id)
        async with self._sessions.open(session, by) as thread:
            await thread.write(lambda transcript: [decide_call(transcript, call, approved, reason)])
