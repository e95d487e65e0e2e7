"""The adapters that ship with Brabo, as a plugin. Each is imported only when it is used."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from brabo_adapters.hooks import hookimpl
from brabo_core.errors import Refusal

Factories = Mapping[str, Callable[..., Any]]


def _lazy(module: str, name: str, extra: str = "") -> Callable[..., Any]:
    def build(*arguments: object) -> Any:
        try:
            factory = getattr(import_module(f"brabo_adapters.{module}"), name)
        except ImportError as error:
            if not extra:
                raise
            raise Refusal("missing_extra", f"That adapter needs an extra: pip install 'brabo[{extra}]'.") from error
        return factory(*arguments)

    return build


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
        **dict.fromkeys(("postgresql", "postgres"), _lazy("stores.postgres", "PostgresStore", "postgres")),
    }


@hookimpl
def brabo_git_hosts() -> Factories:
    return {
        "local": lambda paths, _: _lazy("git.local_host", "LocalGitHost")(paths),
        "github": _lazy("hosts.github", "GitHub"),
        "gitlab": _lazy("hosts.gitlab", "GitLab"),
        "gitea": _lazy("hosts.gitea", "Gitea"),
    }


@hookimpl
def brabo_brokers() -> Factories:
    return {
        "docker": _lazy("brokers.docker", "DockerBroker"),
        "bubblewrap": _lazy("brokers.bubblewrap", "BubblewrapBroker"),
    }


@hookimpl
def brabo_runners() -> Factories:
    return {"local": _lazy("runners.local", "LocalRunner")}


@hookimpl
def brabo_queues() -> Factories:
    return {
        "in-process": lambda _: _lazy("queues.in_process", "InProcessQueue")(),
        "procrastinate": _lazy("queues.procrastinate", "ProcrastinateQueue", "postgres"),
    }


@hookimpl
def brabo_scanners() -> Factories:
    return {
        "secrets": _lazy("scanners.secrets", "SecretScanner"),
        "semgrep": _lazy("scanners.semgrep", "SemgrepScanner"),
    }


@hookimpl
def brabo_indexes() -> Factories:
    return {
        "sqlite": _lazy("search.sqlite", "SqliteIndex"),
        **dict.fromkeys(("postgresql", "postgres"), _lazy("search.postgres", "PostgresIndex", "postgres")),
    }


@hookimpl
def brabo_embedders() -> Factories:
    from brabo_adapters.search.embedders import EMBEDDERS

    return EMBEDDERS
