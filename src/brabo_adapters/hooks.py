"""The pluggy hooks. Each returns factories by name, and the built-in adapters register through them too."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Protocol

import pluggy

if TYPE_CHECKING:
    from brabo_core.ports.broker import Broker
    from brabo_core.ports.git import GitHost, Remote
    from brabo_core.ports.llm import Endpoint, Provider
    from brabo_core.ports.queue import Queue
    from brabo_core.ports.repository import RepositoryPaths
    from brabo_core.ports.router import Router
    from brabo_core.ports.runner import Runner
    from brabo_core.ports.scanner import Scanner
    from brabo_core.ports.search import Embedder, Index
    from brabo_core.ports.store import Store

ENTRY_POINT_GROUP = "brabo"
hookspec = pluggy.HookspecMarker(ENTRY_POINT_GROUP)
hookimpl = pluggy.HookimplMarker(ENTRY_POINT_GROUP)


class Hooks(Protocol):
    @hookspec
    def brabo_providers(self) -> Mapping[str, Callable[[Endpoint], Provider]]:
        """By the name before the colon in `provider:model`."""

    @hookspec
    def brabo_routers(self) -> Mapping[str, Callable[[Endpoint], Router]]:
        """By the name of the provider whose steps it narrows. It gets that provider's endpoint."""

    @hookspec
    def brabo_stores(self) -> Mapping[str, Callable[[str], Store]]:
        """By URL scheme. The factory gets the whole URL."""

    @hookspec
    def brabo_git_hosts(self) -> Mapping[str, Callable[[RepositoryPaths, Remote], GitHost]]:
        """By the `git_host` setting."""

    @hookspec
    def brabo_brokers(self) -> Mapping[str, Callable[[], Broker]]:
        """By the `sandbox` setting."""

    @hookspec
    def brabo_runners(self) -> Mapping[str, Callable[[], Runner]]:
        """By the `sandbox` setting, for commands that run with no sandbox."""

    @hookspec
    def brabo_queues(self) -> Mapping[str, Callable[[str], Queue]]:
        """By the `queue` setting. The factory gets the store's URL."""

    @hookspec
    def brabo_scanners(self) -> Mapping[str, Callable[[], Scanner]]:
        """By the names in the `scanners` setting."""

    @hookspec
    def brabo_indexes(self) -> Mapping[str, Callable[[str, Embedder | None], Index]]:
        """By URL scheme. The factory gets the whole URL."""

    @hookspec
    def brabo_embedders(self) -> Mapping[str, Callable[[Endpoint, str], Embedder]]:
        """By the name before the colon in the `embedder` setting. The factory gets the model's name too."""
