"""Running the tool calls of a reply."""

import asyncio
import itertools
import traceback
from collections.abc import Sequence
from typing import Any

import anyio

from brabo_app.loop.interrupts import Paused, Stopped
from brabo_app.loop.spec import Thread, TurnSpec, heed_cancellation, is_being_cancelled, record
from brabo_app.tools.tool import Context, Sourced, Tool, ToolOutput
from brabo_app.tools.values import as_text
from brabo_core.errors import BraboError, InfraError, Origin, Refusal
from brabo_core.events import Event
from brabo_core.ports.store import StoreError
from brabo_core.text import shorten
from brabo_core.turn.arguments import ArgumentError
from brabo_core.turn.events import Outcome, ToolAnswered, TurnPaused
from brabo_core.turn.messages import ToolCall
from brabo_core.turn.results import answer, behind_approval, corrected, cut_off, not_run
from brabo_core.turn.transcript import Turn

MAX_CONCURRENT_CALLS = 32

Answer = tuple[ToolAnswered, Sequence[Event]] | Paused | Stopped


class CallRunner:
    def __init__(self, thread: Thread, spec: TurnSpec) -> None:
        self._thread = thread
        self._spec = spec
        self.started: set[str] = set()
        """The calls of the present batch that have reached their tool."""

    async def answer_next(self, turn: Turn) -> None:
        """Answer the first open call, with the read-only calls next to it."""
        calls = turn.unanswered
        if turn.reply and turn.reply.truncated:
            await record(self._thread, *cut_off(turn))
        elif turn.finished_by or turn.repeated:
            await record(self._thread, *not_run(calls, "the turn had already ended."))
        else:
            await self._answer_batch(turn)

    async def _answer_batch(self, turn: Turn) -> None:
        calls = turn.unanswered
        batch = list(itertools.takewhile(self._runs_concurrently, calls[:MAX_CONCURRENT_CALLS]))
        for answered in await self._run_all(batch, turn) if len(batch) > 1 else [await self._run(calls[0], turn)]:
            if isinstance(answered, Stopped):
                raise answered
            if isinstance(answered, Paused):
                waiting, *siblings = turn.unanswered
                await record(self._thread, *behind_approval(waiting, siblings), TurnPaused(waiting.id, answered.action))
                break
            result, events = answered
            await record(self._thread, *events, corrected(result, turn))
        self.started.clear()

    def _runs_concurrently(self, call: ToolCall) -> bool:
        tool = self._spec.tools.get(call.name)
        return tool is not None and tool.read_only and not tool.needs_approval

    async def _run_all(self, batch: list[ToolCall], turn: Turn) -> list[Answer]:
        answers: dict[str, Answer] = {}

        async def run(call: ToolCall) -> None:
            answers[call.id] = await self._run(call, turn)

        async with anyio.create_task_group() as tasks:
            for call in batch:
                tasks.start_soon(run, call)
        return [answers[call.id] for call in batch]

    async def _run(self, call: ToolCall, turn: Turn) -> Answer:
        if (tool := self._spec.tools.get(call.name)) is None:
            text = f"There is no tool {shorten(call.name, 64)!r}. Tools: {', '.join(self._spec.tools) or 'none'}."
            return answer(call, Outcome.FAILED, text, Origin.MODEL), ()
        with self._spec.spans.tool_call(call) as span:
            origin = None
            try:
                output = await self._invoke(tool, call, turn)
            except (Paused, Stopped) as stop:
                return stop
            except StoreError:
                raise  # the effect may have happened, and a model that was told of a failure would repeat it
            except BraboError as error:
                origin = Origin.MODEL if isinstance(error, ArgumentError) else error.origin
                # Most dialects cannot mark a result as failed, and a refusal's reason may read like advice.
                refused = tool.records and isinstance(error, Refusal) and origin is not Origin.MODEL
                output = ToolOutput(f"Not recorded. {error.message}" if refused else error.message, Outcome.FAILED)
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(error, asyncio.CancelledError) and is_being_cancelled():
                    raise  # otherwise the tool only awaited something that someone else had cancelled
                origin, output = Origin.CODE, ToolOutput(describe(error), Outcome.FAILED)
            records = output.records or tool.records
            span.record(result := answer(call, output.outcome, output.text, origin, records, output.sources))
        return result, output.events

    async def _invoke(self, tool: Tool, call: ToolCall, turn: Turn) -> ToolOutput:
        arguments = tool.check(call.arguments)
        bound = tool.bind(arguments, Context(self._spec.context, self._thread.session, call.id))
        _check_approval(tool, arguments, call, turn)
        await heed_cancellation()
        self.started.add(call.id)
        timeout = tool.timeout or self._spec.tool_timeout
        with anyio.move_on_after(timeout):
            result = await tool.invoke(bound)
            if isinstance(result, Sourced):
                return ToolOutput(as_text(result.value), sources=result.sources)
            return result if isinstance(result, ToolOutput) else ToolOutput(as_text(result))
        effect = "" if tool.read_only else " It may still have had its effect: check before you repeat it."
        raise InfraError("tool_timeout", f"The tool did not answer within {timeout:g} s.{effect}")


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe, error.exceptions))
    text = str(traceback.TracebackException(type(error), error, None))  # which survives a broken `__str__`
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _check_approval(tool: Tool, arguments: dict[str, Any], call: ToolCall, turn: Turn) -> None:
    if turn.decision and turn.decision.call == call.id:
        if not turn.decision.approved:
            raise Refusal("denied", f"The person denied this call. {turn.decision.reason}".strip())
    elif tool.needs_approval(arguments) if callable(tool.needs_approval) else tool.needs_approval:
        raise Paused
