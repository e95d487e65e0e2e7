"""One step of a turn: the next request to the model, and every reason for which its prefix is reset."""

from collections.abc import Sequence
from itertools import islice

from attrs import evolve

from brabo_app.loop.asking import Asker
from brabo_app.loop.model import Model
from brabo_app.loop.prefix import Prefix
from brabo_app.loop.routing import Routing
from brabo_app.loop.spec import Thread, TurnSpec, record
from brabo_core.errors import Code
from brabo_core.events import Event
from brabo_core.models.menus import narrowing_notice, repeats_with_catalogue
from brabo_core.models.reasoning import decide_reasoning
from brabo_core.ports.llm import ChatSetup, ProviderError, Reply
from brabo_core.turn import compaction
from brabo_core.turn.events import Compacted, PrefixReset
from brabo_core.turn.messages import UserMessage
from brabo_core.turn.results import replied
from brabo_core.turn.sources import MAX_SOURCES, sources_note
from brabo_core.turn.transcript import Turn

_MAX_OVERFLOWS_IN_A_ROW = 3


class Stepper:
    def __init__(self, thread: Thread, spec: TurnSpec) -> None:
        self._thread = thread
        self._spec = spec
        self._asker = Asker(thread, spec)
        self._routing = spec.router and Routing(thread, spec, spec.router)
        self._models = list(spec.models)
        self._prefix: Prefix | None = None
        self._narrowed = False
        self._overflows = 0

    @property
    def _model(self) -> Model:
        return self._models[0]

    @property
    def _window(self) -> int:
        return self._model.info.context_window or compaction.DEFAULT_CONTEXT_WINDOW

    async def step(self, turn: Turn) -> None:
        """Get one reply, or make room for it: the loop then asks again."""
        transcript = self._thread.transcript
        try:
            if self._prefix is None:
                await self._model.describe()
            if self._overflows or compaction.is_near_limit(transcript, self._window):
                await self._compact()
            if turn.steps and not self._spec.keep_attachments and transcript.has_attachments:
                await self._reset("attachments")
            await self._ask(turn)
        except ProviderError as error:
            if not await self._recover(error):
                raise
        else:
            self._overflows = 0

    async def _ask(self, turn: Turn) -> None:
        prefix = self._prefix = self._prefix or Prefix(self._model, self._setup())
        prefix.extend(self._thread.transcript, self._notes(turn))
        menu = await self._routing.menu(turn, prefix) if self._routing else ()
        if menu and await self._ask_narrowed(turn, prefix, menu):
            return
        if self._narrowed:
            await record(self._thread, PrefixReset("menu"))
            self._narrowed = False
        reply = await self._asker.ask(prefix, lambda reply: [replied(reply, self._thread.transcript)])
        prefix.answered(reply.thinking)

    async def _ask_narrowed(self, turn: Turn, whole: Prefix, menu: tuple[str, ...]) -> bool:
        """Whether the reply stands. Its prefix serves one step, so its notice and its thinking go with it."""
        await record(self._thread, PrefixReset("menu"))
        self._narrowed = True
        tools = tuple(tool for tool in whole.setup.tools if tool.name in menu)
        prefix = Prefix(self._model, evolve(whole.setup, tools=tools))
        prefix.extend(self._thread.transcript, [*self._notes(turn), narrowing_notice(menu, len(self._spec.tools))])

        def keep(reply: Reply) -> list[Event]:
            repeat = repeats_with_catalogue(
                called=bool(reply.calls), truncated=reply.truncated, text_delivered=self._asker.text_delivered
            )
            return [] if repeat else [replied(reply, self._thread.transcript)]

        steps = turn.steps
        await self._asker.ask(prefix, keep)
        whole.was_left_out()
        return turn.steps > steps

    def _notes(self, turn: Turn) -> Sequence[str]:
        notes = self._spec.notes()
        if turn.sources and self._spec.cites:
            return (*notes, sources_note(list(islice(turn.sources, MAX_SOURCES))))
        return notes

    async def _recover(self, error: ProviderError) -> bool:
        if self._asker.text_delivered:
            return False
        may_compact = error.code is Code.CONTEXT_LENGTH and self._overflows < _MAX_OVERFLOWS_IN_A_ROW
        if may_compact and compaction.choose_cut(self._thread.transcript, self._window, overflowed=True):
            self._overflows += 1
            return True
        if len(self._models) == 1:
            return False
        failed, self._overflows = self._models.pop(0), 0
        if failed.provider is not self._model.provider:  # the router belongs to the provider that was left
            self._routing = None
        await self._reset("fallback")
        return True

    async def _compact(self) -> None:
        transcript, overflowed = self._thread.transcript, bool(self._overflows)
        if not (cut := compaction.choose_cut(transcript, self._window, overflowed=overflowed)):
            return
        prefix = Prefix(self._model, evolve(self._setup(), instructions=self._spec.summary_instructions, tools=()))
        prefix.add(UserMessage(compaction.text_to_summarise(transcript, cut, self._window, overflowed=overflowed)))
        try:
            summary = (await self._asker.ask(prefix, lambda _: (), "summary")).text.strip()
        except ProviderError as error:
            if not compaction.goes_on_without_summary(error):
                raise
            summary = ""
        await self._reset("compaction", Compacted(summary or compaction.summary_unavailable(cut), cut))

    async def _reset(self, reason: str, *causes: Event) -> None:
        await record(self._thread, *causes, PrefixReset(reason))
        self._prefix = None

    def _setup(self) -> ChatSetup:
        spec, info = self._spec, self._model.info
        controlled = self._model.provider.capabilities.reasoning_control
        reasoning = decide_reasoning(
            spec.agent,
            model_reasons=info.reasons,
            curated_budget=info.reasoning_budget if controlled else None,
            visible_tokens=spec.output_tokens,
        )
        tools = tuple(tool.spec for tool in spec.tools.values())
        key = f"brabo:{self._thread.session}:{spec.agent}"
        return ChatSetup(self._model.id, spec.instructions, tools, reasoning, info.context_window, key)
