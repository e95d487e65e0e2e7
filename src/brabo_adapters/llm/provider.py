"""The `Provider` port over HTTP, for any vendor and dialect."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import anyio
from attrs import evolve

from brabo_adapters.llm.connection import http_for
from brabo_adapters.llm.dialect import HOOKS, Dialect
from brabo_adapters.llm.failures import StatusError
from brabo_adapters.llm.http import Http
from brabo_adapters.llm.reading import MALFORMED, OverBudget
from brabo_adapters.llm.vendors import Vendor
from brabo_adapters.llm.writing import Json, RequestWriter
from brabo_core.errors import Code, Refusal
from brabo_core.models.cost import Price
from brabo_core.models.reasoning import Reasoning
from brabo_core.ports.llm import Capabilities, ChatSetup, Endpoint, ModelInfo, OnText, ProviderError, Reply
from brabo_core.turn.messages import Message, UserMessage

LOOK_UP_SECONDS = 15.0
_NO_SUCH_ROUTE = (404, 405, 501)


class HttpProvider:
    def __init__(self, vendor: Vendor, dialect: Dialect, endpoint: Endpoint) -> None:
        self.name = vendor.name
        self.capabilities = vendor.capabilities
        self._dialect = _as_declared(dialect, vendor)
        self._environ = endpoint.environ
        self._http = http_for(vendor, dialect, endpoint)
        self._described: dict[str, ModelInfo] = {}
        self._asking: dict[str, anyio.Event] = {}

    def chat(self, setup: ChatSetup) -> "HttpChat":
        if setup.tools and not self.capabilities.tools:
            raise Refusal("unsupported", f"{self.name} cannot call tools; choose another provider.")
        dialect = self._dialect
        info = self._known(setup.model)
        if setup.context_window is None and info.context_window:
            setup = evolve(setup, context_window=info.context_window)
        extra: Json = {}
        if dialect.session_fields and setup.session_key:
            extra |= dialect.session_fields(setup.session_key)
        if dialect.reasoning_fields and (setup.reasoning.off or setup.reasoning.budget is not None):
            extra |= dialect.reasoning_fields(setup, info)
        marks = dialect.cache_marks(setup.model) if dialect.cache_marks else 0
        writer = dialect.writer(setup, extra, marks, self.capabilities.attachments)
        return HttpChat(self._http, dialect, self.capabilities, writer)

    async def describe(self, model: str) -> ModelInfo:
        if model in self._asking:
            await self._asking[model].wait()
        elif model not in self._described:
            self._asking[model] = anyio.Event()
            try:
                await self._look_up(model)
            finally:
                self._asking.pop(model).set()
        return self._priced(self._known(model))

    async def check(self, model: str) -> None:
        if self._dialect.catalogue is None:
            return
        try:
            if self._dialect.key_path:
                await self._check_key(self._dialect.key_path)
            listed = [info.id for info in await self._dialect.catalogue(self._http)]
        except MALFORMED:
            return
        except StatusError as error:
            if error.status in _NO_SUCH_ROUTE or (error.status, error.code) == (400, Code.UPSTREAM):
                return
            if error.status != 403 or error.code is not Code.AUTH:
                raise
            listed = []  # a key may be allowed to chat and not to list
        if model not in listed and f"{model}:latest" not in listed:
            await self._try(model, listed)

    async def models(self) -> Sequence[ModelInfo]:
        if self._dialect.catalogue is None:
            raise Refusal("unsupported", f"{self.name} has no catalogue of models.")
        try:
            return [self._priced(info) for info in await self._dialect.catalogue(self._http)]
        except MALFORMED:
            what = "sent something that is not a list of models; check the base URL."
            raise self._http.failures.error(Code.UPSTREAM, what, transient=False) from None

    async def reconcile(self, generation: str) -> int | None:
        if self._dialect.fetch_cost and generation:
            with suppress(ProviderError, *MALFORMED):
                return await self._dialect.fetch_cost(self._http, generation)
        return None

    async def aclose(self) -> None:
        await self._http.aclose()

    def _known(self, model: str) -> ModelInfo:
        return self._described.get(model) or self._dialect.known(model, self._environ)

    def _priced(self, info: ModelInfo) -> ModelInfo:
        if self._http.on_this_machine and self._dialect.runs_itself(info.id):
            return evolve(info, price=Price(0, 0))
        return info

    async def _look_up(self, model: str) -> None:
        """A failure that may pass is not remembered, so the next run asks again."""
        info = self._known(model)
        if self._dialect.look_up:
            try:
                with anyio.fail_after(LOOK_UP_SECONDS):
                    info = await self._dialect.look_up(self._http, info)
            except TimeoutError:
                return
            except (ProviderError, *MALFORMED) as error:
                if isinstance(error, ProviderError) and error.transient:
                    return
        self._described[model] = info

    async def _check_key(self, path: str) -> None:
        try:
            await self._http.json(path)
        except StatusError as error:
            if error.status not in _NO_SUCH_ROUTE:
                raise

    async def _try(self, model: str, listed: list[str]) -> None:
        """A catalogue leaves out aliases, and some servers answer to any name, so only a call can tell."""
        try:
            await self.chat(ChatSetup(model, reasoning=Reasoning(max_tokens=1))).reply([UserMessage("Hi")])
        except ProviderError as error:
            if error.code is Code.MODEL_NOT_FOUND:
                from difflib import get_close_matches

                close = get_close_matches(model, listed, n=3, cutoff=0.5) or listed[:3]
                hint = f" It has {', '.join(close)}." if close else ""
                raise self._http.failures.error(error.code, f"has no model {model!r}.{hint}", error.detail) from None
            if error.code is not Code.UPSTREAM:  # some models refuse so small a cap, which shows they exist
                raise


class HttpChat:
    def __init__(self, http: Http, dialect: Dialect, capabilities: Capabilities, writer: RequestWriter) -> None:
        self._http = http
        self._url = http.url(dialect.chat_path)
        self._reader = dialect.reader
        self._writer = writer
        self._limit = writer.setup.reasoning if capabilities.reasoning_control else None
        self._reconciles = capabilities.reconcile_cost

    async def reply(
        self, messages: Sequence[Message], on_text: OnText | None = None, on_reasoning: OnText | None = None
    ) -> Reply:
        body = self._writer.body(messages)
        reader = self._reader(self._http.failures, self._limit, on_text, on_reasoning)
        try:
            await self._http.send(self._url, body, reader.feed)
            return reader.finish(self._reconciles)
        except OverBudget:
            return reader.abandon(body, self._reconciles)
        except ProviderError as error:
            error.received = reader.size + reader.text.size + reader.reasoning.size
            raise


def _as_declared(dialect: Dialect, vendor: Vendor) -> Dialect:
    """The dialect with exactly the hooks that the vendor's capabilities call for."""
    undeclared: dict[str, Any] = {}
    for capability, hook in HOOKS.items():
        if not getattr(vendor.capabilities, capability):
            undeclared[hook] = None
        elif getattr(dialect, hook) is None:
            raise Refusal(
                "capability_without_hook",
                f"{vendor.name} declares {capability}, but its dialect has no {hook}.",
            )
    return evolve(dialect, **undeclared)
