"""A provider's embeddings, at the address and the expense of the project that asks. An index is shared by many."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from attrs import define, evolve, field

from brabo_app.log.project import ProjectLog
from brabo_app.settings import Settings
from brabo_core.errors import Code, Refusal
from brabo_core.models.cost import Price, Usage
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN
from brabo_core.policy.budgets import Spender, worst_case
from brabo_core.ports.search import Embedder
from brabo_core.turn.events import ModelCalled

EMBEDDER = "embedder"
"""Its name in the cost."""
_asking: ContextVar[tuple[ProjectLog, Settings]] = ContextVar("brabo_embedding_for")


@contextmanager
def embedding_for(log: ProjectLog, settings: Settings) -> Iterator[None]:
    token = _asking.set((log, settings))
    try:
        yield
    finally:
        _asking.reset(token)


@define
class ProvidedEmbedder:
    model: str
    connect: Callable[[str | None, str | None], Embedder]
    """Takes a URL and a key. None is the provider's usual one."""
    price: Price | None
    free: bool
    _connected: dict[tuple[str | None, str | None], Embedder] = field(factory=dict, init=False, repr=False)

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        log, settings = _asking.get()
        embedder = self._at(*_address(settings))
        if self.free:
            return await embedder.embed(texts)
        usage = Usage(-(-sum(map(len, texts)) // CHARACTERS_PER_TOKEN), estimated=True)
        self._check_budgets(log, usage)
        vectors = await embedder.embed(texts)
        usage = evolve(usage, cost_micros=self.price.cost(usage) if self.price else None)
        await log.record(ModelCalled(self.model, usage, self.price, "embedding"), actor=EMBEDDER)
        return vectors

    async def aclose(self) -> None:
        while self._connected:
            await self._connected.popitem()[1].aclose()

    def _at(self, url: str | None, key: str | None) -> Embedder:
        if (url, key) not in self._connected:
            try:
                self._connected[url, key] = self.connect(url, key)
            except Refusal as refusal:
                if refusal.code == "missing_key" and key == "":
                    why = "The key of `model` is not sent to another address"
                    raise Refusal("missing_key", f"{why}; give that one as api_key, or unset embedder_url.") from None
                raise
        return self._connected[url, key]

    def _check_budgets(self, log: ProjectLog, usage: Usage) -> None:
        """It never asks to raise a cap: the search goes on by words."""
        state = log.state
        for cap in state.ledger.caps(state.budgets, Spender(state.session_id, EMBEDDER)):
            if self.price is None:
                fix = f'set input and output under [models."{self.model}"]'
                raise Refusal(Code.UNKNOWN_PRICE, f"A budget cannot be kept with no price for {self.model}; {fix}.")
            held = sum(each.micros for each in state.recovery.reserved.values() if cap.scope in each.scopes)
            if state.ledger.room(cap) - held < worst_case(self.price, usage.input_tokens, 0):
                raise Refusal(Code.BUDGET, f"The {cap.scope} budget has no room for it.")


def _address(settings: Settings) -> tuple[str | None, str | None]:
    """The chat model's key goes only where the chat goes, which the project's last run may have chosen."""
    if settings.embedder.partition(":")[0] != settings.model.partition(":")[0]:
        return settings.embedder_url or None, None
    if settings.embedder_url in ("", settings.base_url):
        return settings.base_url or None, settings.api_key or None
    return settings.embedder_url, None if settings.api_key else ""
