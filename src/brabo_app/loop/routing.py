"""Asking the router which tools a step needs."""

from contextlib import nullcontext

import anyio

from brabo_app.loop.prefix import Prefix
from brabo_app.loop.spec import Thread, TurnSpec, record
from brabo_core.errors import Code
from brabo_core.models.menus import RouterDecided, decide_menu, should_consult
from brabo_core.ports import router
from brabo_core.ports.llm import ProviderError
from brabo_core.ports.router import RecentCall, Router, Situation
from brabo_core.text import shorten
from brabo_core.turn.events import ModelCalled
from brabo_core.turn.messages import UserMessage
from brabo_core.turn.transcript import Turn


class Routing:
    def __init__(self, thread: Thread, spec: TurnSpec, router: Router) -> None:
        self._thread = thread
        self._spec = spec
        self._router = router
        self._recent: list[RecentCall] = []
        self._steps_remembered = 0

    async def menu(self, turn: Turn, prefix: Prefix) -> tuple[str, ...]:
        """The narrowed menu of the next step. Empty for the whole catalogue, which every failure means."""
        spec = self._spec
        self._remember(turn)
        previous = self._recent[-1].tool if self._recent else ""
        cached = bool(turn.usage.cached_tokens or turn.usage.cache_write_tokens)
        if not should_consult(
            spec.router_mode,
            tools=len(spec.tools),
            previous=previous,
            prefix_matters=cached or prefix.has_thinking,
        ):
            return ()
        # The router is far cheaper than the model that it routes for, whose price therefore bounds it.
        reserved = spec.budget and await spec.budget.reserve(
            self._router.model, prefix.model.price, router.MAX_INPUT_TOKENS, 0
        )
        with reserved or nullcontext():
            try:
                with anyio.fail_after(router.TIMEOUT):
                    pick = await self._router.pick(self._situation(), prefix.setup.tools)
            except (ProviderError, TimeoutError) as error:
                await record(self._thread, RouterDecided(fallback=getattr(error, "code", Code.TIMEOUT)))
                return ()
            decided = decide_menu(pick.tool, previous, spec.menu_floor, list(spec.tools))
            await record(self._thread, ModelCalled(self._router.model, pick.usage, purpose="router"), decided)
        return decided.menu

    def _remember(self, turn: Turn) -> None:
        if turn.steps == self._steps_remembered:  # the same step, after a compaction or a fallback
            return
        self._steps_remembered, limit = turn.steps, router.MAX_CALL_CHARACTERS
        for call in turn.reply.calls if turn.reply else ():
            self._recent.append(
                RecentCall(call.name, shorten(call.arguments, limit), shorten(turn.results[call.id].text, limit))
            )
        del self._recent[: -router.RECENT_CALLS]

    def _situation(self) -> Situation:
        transcript = self._thread.transcript
        prompt = transcript.messages[transcript.prompt_at]
        instructions = shorten(self._spec.instructions, router.MAX_INSTRUCTION_CHARACTERS)
        request = prompt.text if isinstance(prompt, UserMessage) else ""
        return Situation(self._spec.agent, instructions, request, tuple(self._recent))
