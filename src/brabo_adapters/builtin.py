"""The adapters that ship with Brabo, as a plugin. Each is imported only when it is used."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from brabo_adapters.hooks import hookimpl

Factories = Mapping[str, Callable[..., Any]]


def _lazy(module: str, name: str) -> Callable[..., Any]:
    return lambda *arguments: getattr(import_module(f"brabo_adapters.{module}"), name)(*arguments)


@hookimpl
def brabo_providers() -> Factories:
    from brabo_adapters.llm import PROVIDERS

    return PROVIDERS


@hookimpl
def brabo_routers() -> Factories:
    return {"openrouter": _lazy("routers.jev", "JevRouter")}


@hookimpl
def brabo_stores() -> Factories:
    return {
        "memory": _lazy("stores.memory", "MemoryStore"),
        "sqlite": _lazy("stores.sqlite", "SqliteStore"),
    }


@hookimpl
def brabo_git_hosts() -> Factories:
    return {"local": _lazy("git.local_host", "LocalGitHost")}


@hookimpl
def brabo_brokers() -> Factories:
    return {"bubblewrap": _lazy("brokers.bubblewrap", "BubblewrapBroker")}


@hookimpl
def brabo_runners() -> Factories:
    return {"local": _lazy("runners.local", "LocalRunner")}


@hookimpl
def brabo_queues() -> Factories:
    return {"in-process": _lazy("queues.in_process", "InProcessQueue")}


@hookimpl
def brabo_scanners() -> Factories:
    return {"secrets": _lazy("scanners.secrets", "SecretScanner")}
