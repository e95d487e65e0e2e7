"""The models in use, sharing one provider, and so one set of connections, for each provider name."""

from collections.abc import Mapping

from attrs import evolve

from brabo_app.loop.model import Model
from brabo_app.registry import Registry, split_model
from brabo_core.ports.llm import Endpoint, ModelInfo, Provider
from brabo_core.ports.router import Router


class ModelPool:
    def __init__(
        self, registry: Registry, endpoints: Mapping[str, Endpoint], overrides: Mapping[str, ModelInfo]
    ) -> None:
        """A URL or key in `endpoints` goes to its own provider only."""
        self._registry = registry
        self._endpoints = endpoints
        self._overrides = overrides
        self._providers: dict[str, Provider] = {}
        self._routers: dict[str, Router | None] = {}
        self._models: dict[str, Model] = {}

    def model(self, name: str) -> Model:
        if name not in self._models:
            provider, id = split_model(name)
            overrides = evolve(self._overrides.get(name, ModelInfo(id)), id=id)
            self._models[name] = self._registry.model(self.provider(provider), overrides)
        return self._models[name]

    def provider(self, name: str) -> Provider:
        if name not in self._providers:
            self._providers[name] = self._registry.provider(name, self._endpoint(name))
        return self._providers[name]

    def router(self, model: Model) -> Router | None:
        name = model.provider.name
        if name not in self._routers:
            self._routers[name] = self._registry.router(name, self._endpoint(name)) if name in self._providers else None
        return self._routers[name]

    async def aclose(self) -> None:
        opened: list[Provider | Router] = [*self._providers.values(), *(r for r in self._routers.values() if r)]
        self._providers, self._routers, self._models = {}, {}, {}
        for each in opened:
            await each.aclose()

    def _endpoint(self, provider: str) -> Endpoint:
        return evolve(self._endpoints.get(provider, Endpoint()), environ=self._registry.environ)
