"""The composition root. A host replaces any part: `brabo.container.store.override(my_store)`."""

from typing import TYPE_CHECKING, Any

from dependency_injector import containers, providers

from brabo_app.registry import Registry
from brabo_app.settings import Settings
from brabo_core.ports.llm import Endpoint

if TYPE_CHECKING:
    from brabo_adapters.plugins import Kind
    from brabo_core.ports.broker import Broker
    from brabo_core.ports.files import Files
    from brabo_core.ports.reports import ReportReader
    from brabo_core.ports.repository import Repository, RepositoryPaths
    from brabo_core.ports.runner import Runner
    from brabo_core.ports.search import Embedder
    from brabo_core.ports.shell import ShellParser

# Each imports its adapter when first asked, so that a command that only reads the log starts quickly.


def _plugin(registry: Registry, kind: "Kind", name: str, *arguments: object) -> Any:
    return registry.plugins.factory(kind, name)(*arguments)


def _runner(registry: Registry, name: str) -> "Runner | None":
    return _plugin(registry, "runner", name) if _is_runner(registry, name) else None


def _broker(registry: Registry, name: str) -> "Broker | None":
    return None if _is_runner(registry, name) else _plugin(registry, "broker", name)


def _is_runner(registry: Registry, name: str) -> bool:
    plugins = registry.plugins
    return not plugins.find("broker", name) and bool(plugins.find("runner", name) or name in plugins.names("runner"))


def _repository(paths: "RepositoryPaths") -> "Repository":
    from brabo_adapters.git.repository import GitRepository

    return GitRepository(paths)


def _embedder(registry: Registry, settings: Settings) -> "Embedder | None":
    if not settings.embedder:
        return None
    from brabo_adapters.prices import look_up
    from brabo_app.work.embedding import ProvidedEmbedder

    name, _, model = settings.embedder.partition(":")
    factory = registry.plugins.factory("embedder", name)

    def connect(url: str | None, key: str | None) -> "Embedder":
        connected: Embedder = factory(Endpoint(url, key, environ=registry.environ), model)
        return connected

    given = settings.models.get(settings.embedder)
    known = (given and given.info(model), look_up(name, model))
    price = next((info.price for info in known if info and info.price), None)
    free = name == "ollama" and not price
    embedder = connect(None, None) if name == "local" else ProvidedEmbedder(settings.embedder, connect, price, free)
    registry.opened.append(embedder)
    return embedder


def _files() -> "Files":
    from brabo_adapters.files.local import LocalFiles

    return LocalFiles()


def _shell_parser() -> "ShellParser":
    from brabo_adapters.shell import parse_command

    return parse_command


def _report_reader() -> "ReportReader":
    from brabo_adapters.junit import read_report

    return read_report


class Container(containers.DeclarativeContainer):
    settings = providers.Dependency(instance_of=Settings)
    registry = providers.Dependency(instance_of=Registry)

    store = providers.Callable(Registry.shared_store, registry, settings.provided.store_url)
    queue = providers.Factory(_plugin, registry, "queue", settings.provided.queue, settings.provided.store_url)
    embedder = providers.Singleton(_embedder, registry, settings)
    index = providers.Callable(Registry.shared_index, registry, settings.provided.index_url, embedder)
    files = providers.Singleton(_files)
    shell_parser = providers.Callable(_shell_parser)
    report_reader = providers.Callable(_report_reader)

    repository = providers.Factory(_repository)  # takes the project's `RepositoryPaths`
    git_host = providers.Factory(_plugin, registry, "git_host")  # takes its name, those paths and a `Remote`
    scanner = providers.Factory(_plugin, registry, "scanner")  # takes its name

    # These take the project's `sandbox` setting, which names one or the other.
    broker = providers.Factory(_broker, registry)
    runner = providers.Factory(_runner, registry)
