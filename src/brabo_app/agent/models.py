"""An agent's model and its fallback, with connections of their own in each event loop."""

import asyncio
from collections.abc import AsyncGenerator

from attrs import evolve

from brabo_app.loop.model import Model
from brabo_app.loop.pool import ModelPool
from brabo_app.registry import Registry, split_model
from brabo_core.ports.llm import Endpoint, ModelInfo, Provider

_Pools = dict[asyncio.AbstractEventLoop, tuple[ModelPool, AsyncGenerator[None, None]]]


class AgentModels:
    def __init__(
        self,
        registry: Registry,
        model: str | Provider,
        fallback: str | Provider | None,
        endpoint: Endpoint,
        overrides: ModelInfo,
    ) -> None:
        """`endpoint` and `overrides` are those of `model`."""
        if not isinstance(model, str) and (endpoint.base_url or endpoint.api_key):
            raise ValueError("base_url and api_key go with a model's name; a Provider already has its own.")
        self._registry = registry
        self._endpoints = {split_model(model)[0]: endpoint} if isinstance(model, str) else {}
        self._overrides = {model: overrides} if isinstance(model, str) else {}
        self._chain = [self._given(model, overrides), *([self._given(fallback, ModelInfo(""))] if fallback else [])]
        self._pools: _Pools = {}
        self._unused = [self._new_pool()]
        self.first = self.chain(self._unused[0])[0]  # an unknown provider or a missing key is named now

    def chain(self, pool: ModelPool) -> list[Model]:
        return [pool.model(each) if isinstance(each, str) else each for each in self._chain]

    async def pool(self) -> ModelPool:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for closed in [each for each in list(self._pools) if each.is_closed()]:
                self._pools.pop(closed, None)
            try:
                pool = self._unused.pop()
            except IndexError:
                pool = self._new_pool()
            self._pools[loop] = pool, (lifetime := _lifetime(pool))
            await anext(lifetime)
        return self._pools[loop][0]

    async def aclose(self) -> None:
        if opened := self._pools.pop(asyncio.get_running_loop(), None):
            await opened[1].aclose()

    def _new_pool(self) -> ModelPool:
        return ModelPool(self._registry, self._endpoints, self._overrides)

    def _given(self, model: str | Provider, overrides: ModelInfo) -> str | Model:
        if isinstance(model, str):
            return model
        if not hasattr(model, "chat"):
            raise TypeError(f"A model is a name, such as ollama:qwen3, or a Provider; not {model!r}.")
        return self._registry.model(model, evolve(overrides, id=overrides.id or getattr(model, "model_id", "")))


async def _lifetime(pool: ModelPool) -> AsyncGenerator[None, None]:
    """asyncio finishes a loop's generators before the loop, so an agent that nobody closes leaves no socket open."""
    try:
        yield
    finally:
        await pool.aclose()
