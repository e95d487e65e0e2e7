"""One turn of an agent: what the loop is given, and what the caller gets back."""

from typing import Any

from attrs import define, evolve

from brabo_app.agent.budget import TotalBudget, TurnBudget
from brabo_app.agent.models import AgentModels
from brabo_app.agent.options import TurnOptions, by_name
from brabo_app.agent.output import FINAL_ANSWER, Output
from brabo_app.agent.result import PendingCall, Result, TurnFailed
from brabo_app.agent.sessions import Session
from brabo_app.agent.streaming import Feed
from brabo_app.loop.spec import Decide, TurnSpec
from brabo_app.loop.turn import run_turn
from brabo_core.models.menus import RouterMode
from brabo_core.turn.arguments import ArgumentError, coerce_arguments
from brabo_core.turn.language import language_note
from brabo_core.turn.sources import MAX_SOURCES
from brabo_core.turn.transcript import Turn

OUTPUT_ATTEMPTS = 3


@define
class Turns:
    spec: TurnSpec
    """What every turn shares."""
    _models: AgentModels
    _cap_micros: int | None
    _total: TotalBudget | None

    async def take(
        self, thread: Session, opening: Decide, output: Output | None, options: TurnOptions, feed: Feed | None
    ) -> Result[Any]:
        if feed:
            thread.on_events = feed.on_events
            options = {**options, "on_text": feed.on_text, "on_reasoning": feed.on_reasoning}
        turn = await run_turn(thread, await self._spec_for(thread, output, options), opening)
        if (on_text := options.get("on_text")) and (closing := _closing(turn)):
            on_text(closing)
        return self.result(thread, output)

    def result(self, thread: Session, output: Output | None) -> Result[Any]:
        """Of the latest turn, whose failure is raised."""
        turn = thread.transcript.turn
        assert turn
        final, sources = turn.finished_by, tuple(turn.sources)[:MAX_SOURCES]
        result = Result(
            thread.session,
            (turn.reply.shown if turn.reply else "") + _closing(turn),
            output.read(final.arguments) if output and final and final.name == FINAL_ANSWER else None,
            turn.ended.ending if turn.ended else None,
            turn.usage,
            turn.steps,
            self.pending(thread),
            len(thread.transcript.mailbox.waiting),
            sources,
            tuple(sources[number - 1] for number in sorted(turn.cited)),
        )
        if turn.ended and turn.ended.failure:
            raise TurnFailed(turn.ended.failure, result)
        return result

    def pending(self, thread: Session) -> PendingCall | None:
        turn = thread.transcript.turn
        if turn is None or (call := turn.waiting_call) is None or turn.is_decided:
            return None
        try:
            arguments = self.spec.tools[call.name].check(call.arguments)
        except (KeyError, ArgumentError):  # this process lacks the tool, or has another version of it
            arguments = coerce_arguments(call.arguments, {})
        return PendingCall(thread.session, call.id, call.name, arguments)

    async def _spec_for(self, thread: Session, output: Output | None, options: TurnOptions) -> TurnSpec:
        spec, pool = self.spec, await self._models.pool()
        models = self._models.chain(pool)
        rules = evolve(spec.rules, language=options.get("language") or spec.rules.language)
        if output:
            attempts = OUTPUT_ATTEMPTS
            rules = evolve(rules, must_finish_with=(FINAL_ANSWER,), reminders=attempts - 1, finish_attempts=attempts)
        notes = (language_note(rules.language),)
        capped = self._cap_micros is not None or self._total is not None
        return evolve(
            spec,
            models=models,
            rules=rules,
            tools=by_name([*spec.tools.values(), output.tool]) if output else spec.tools,
            context=options.get("context"),
            notes=lambda: notes,
            budget=TurnBudget(thread, self._cap_micros, self._total) if capped else None,
            router=None if spec.router_mode is RouterMode.OFF else pool.router(models[0]),
            menu_floor=rules.must_finish_with,
            on_text=options.get("on_text"),
            on_reasoning=options.get("on_reasoning"),
        )


def _closing(turn: Turn) -> str:
    closing = turn.ended.closing if turn.ended else ""
    return f"\n\n{closing}" if closing and turn.reply and turn.reply.text else closing
