"""A model at a provider, with its price."""

from attrs import define, evolve

from brabo_core.models.cost import Price, Usage
from brabo_core.ports.llm import ModelInfo, Provider, Reply
from brabo_core.ports.prices import PriceSource
from brabo_core.turn.events import ModelCalled


@define
class Model:
    provider: Provider
    id: str
    catalogue: PriceSource
    overrides: ModelInfo
    """What the person said of it, which beats the provider's word and the catalogue's."""
    _told: ModelInfo | None = None
    _info: ModelInfo | None = None

    @property
    def name(self) -> str:
        return f"{self.provider.name}:{self.id}"

    @property
    def info(self) -> ModelInfo:
        assert self._info, "describe() comes first"
        return self._info

    @property
    def price(self) -> Price | None:
        return self.info.price

    async def describe(self) -> None:
        """Asked again for each turn: a provider whose catalogue was away may know more by now."""
        if (told := await self.provider.describe(self.id)) != self._told:
            self._told, self._info = told, self.combined_with(told)

    def combined_with(self, told: ModelInfo) -> ModelInfo:
        """What the provider told, between the person's overrides and the catalogue."""
        known = [self.overrides, told]
        if not any(info.price for info in known) or not any(info.context_window for info in known):
            known += filter(None, [self.catalogue(self.provider.name, self.id)])
        return ModelInfo(
            self.id,
            next((info.context_window for info in known if info.context_window), None),
            any(info.reasons for info in known),
            next((info.reasoning_budget for info in known if info.reasoning_budget), None),
            next((info.price for info in known if info.price), None),
        )

    def metered(self, usage: Usage, purpose: str, reply: Reply | None = None, *, error: str = "") -> ModelCalled:
        """The provider's own cost wins, zero included. With no price the cost stays unknown, never free."""
        rates, listed = None, self.price.cost(usage) if self.price else None
        if usage.cost_micros is None and self.price:
            rates, usage, listed = self.price.at(usage.input_tokens), evolve(usage, cost_micros=listed), None
        served = reply.model if reply and reply.model != self.id else ""
        return ModelCalled(self.name, usage, rates, purpose, error, reply.generation if reply else "", served, listed)
