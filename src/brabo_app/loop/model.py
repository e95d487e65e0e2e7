"""A model at a provider, with its price."""

from attrs import define, evolve

from brabo_core.models.cost import Price, Usage
from brabo_core.ports.llm import ModelInfo, Provider
from brabo_core.ports.prices import PriceSource
from brabo_core.turn.events import ModelCalled


@define
class Model:
    provider: Provider
    id: str
    catalogue: PriceSource
    overrides: ModelInfo
    """What the person said of it, which beats the provider's word and the catalogue's."""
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
        if self._info is None:
            self._info = self.combined_with(await self.provider.describe(self.id))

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

    def metered(self, usage: Usage, purpose: str, *, error: str = "", generation: str = "") -> ModelCalled:
        """The provider's own cost wins, zero included. With no price the cost stays unknown, never free."""
        if usage.cost_micros is not None or self.price is None:
            return ModelCalled(self.name, usage, None, purpose, error, generation)
        priced = evolve(usage, cost_micros=self.price.cost(usage))
        return ModelCalled(self.name, priced, self.price.at(usage.input_tokens), purpose, error, generation)
