"""Adapters by name. With `defaults.py`, the only place where the application meets them.

It is apart from the container so that one `Agent` imports nothing of the team.
"""

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from brabo_adapters.plugins import Adapter, PluginProblem, Plugins
from brabo_app.loop.model import Model
from brabo_core.errors import Refusal
from brabo_core.ports.llm import Endpoint, ModelInfo, Provider
from brabo_core.ports.store import Store

if TYPE_CHECKING:
    from brabo_core.ports.remote import RunnerHub
    from brabo_core.ports.router import Router
    from brabo_core.ports.search import Embedder, Index
    from brabo_core.ports.tool_server import ServerCommand, ServerUrl, ToolServer
    from brabo_core.ports.tracer import Tracer

__all__ = ["Adapter", "PluginProblem", "Registry", "connect_mcp", "split_model"]


def split_model(name: str) -> tuple[str, str]:
    provider, _, model = name.partition(":")
    if not provider or not model:
        raise Refusal("invalid_model", f"A model is written PROVIDER:MODEL, such as ollama:qwen3, not {name!r}.")
    return provider, model


def connect_mcp(
    name: str, address: "ServerCommand | ServerUrl", timeout: float
) -> "AbstractAsyncContextManager[ToolServer]":
    with _needs_extra("mcp", "An MCP server"):
        from brabo_adapters.mcp import connect

    return connect(name, address, timeout)


@contextmanager
def _needs_extra(extra: str, feature: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Refusal("missing_extra", f"{feature} needs an extra: pip install 'brabo[{extra}]'.") from error


class Registry:
    def __init__(self, plugins: Iterable[object] = (), environ: Mapping[str, str] | None = None) -> None:
        self.plugins = Plugins(plugins)
        self.environ = os.environ if environ is None else environ  # as a default, `help` would print every key
        self._shared: dict[str, Store] = {}
        self._indexes: dict[str, Index] = {}
        self.opened: list[Store | Index | Embedder] = []
        """What `aclose` closes."""

    def provider(self, name: str, endpoint: Endpoint) -> Provider:
        provider: Provider = self.plugins.factory("provider", name)(endpoint)
        return provider

    def keys_found(self) -> dict[str, str]:
        """The built-in providers that have a key in the environment, each with its variable's name."""
        from brabo_adapters.llm import KEY_VARIABLES

        return {provider: variable for provider, variable in KEY_VARIABLES.items() if self.environ.get(variable)}

    def model(self, provider: Provider, overrides: ModelInfo) -> Model:
        from brabo_adapters.prices import look_up

        return Model(provider, overrides.id, look_up, overrides)

    def router(self, provider: str, endpoint: Endpoint) -> "Router | None":
        """The router that goes with a provider, if one does."""
        factory = self.plugins.find("router", provider)
        router: Router | None = factory(endpoint) if factory else None
        return router

    def store(self, url: str) -> Store:
        scheme, separator, _ = url.partition("://")
        if not separator:
            raise Refusal("invalid_store", "A store is a URL, such as sqlite:///agent.db or memory://.")
        store: Store = self.plugins.factory("store", scheme)(url)
        return store

    def shared_store(self, url: str) -> Store:
        """Opened once, and closed by `aclose`."""
        if url not in self._shared:
            self._shared[url] = self.store(url)
            self.opened.append(self._shared[url])
        return self._shared[url]

    def shared_index(self, url: str, embedder: "Embedder | None") -> "Index":
        if url not in self._indexes:
            self._indexes[url] = self.plugins.factory("index", url.partition("://")[0])(url, embedder)
            self.opened.append(self._indexes[url])
        return self._indexes[url]

    async def aclose(self) -> None:
        for each in reversed(self.opened):
            await each.aclose()

    @cached_property
    def runner_hub(self) -> "RunnerHub":
        from brabo_adapters.remote.hub import WebSocketHub

        return WebSocketHub()

    @property
    def serve_runner(self) -> Callable[..., Awaitable[None]]:
        from brabo_adapters.remote.serving import serve

        return serve

    def tracer(self, tracer_provider: object) -> "Tracer":
        with _needs_extra("otel", "Tracing"):
            from brabo_adapters.otel import OtelTracer

        return OtelTracer(tracer_provider)
