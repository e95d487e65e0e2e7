"""What fills each slot of the container until a host replaces it.

Each imports its adapter when first asked, so that a command which needs little starts quickly.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from brabo_app.registry import Registry
from brabo_app.settings import AUTO, Settings
from brabo_core.ports.llm import Endpoint

if TYPE_CHECKING:
    from brabo_adapters.plugins import Kind
    from brabo_core.ports.broker import Broker
    from brabo_core.ports.files import Files
    from brabo_core.ports.git import GitHost, Remote
    from brabo_core.ports.queue import Queue
    from brabo_core.ports.reports import ReportReader
    from brabo_core.ports.repository import Repository, RepositoryPaths
    from brabo_core.ports.runner import Runner
    from brabo_core.ports.scanner import Scanner
    from brabo_core.ports.search import Embedder, Index
    from brabo_core.ports.shell import ShellParser
    from brabo_core.ports.store import Store


class Defaults:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._settings = settings
        self._registry = registry

    def settings(self) -> Settings:
        return self._settings

    def registry(self) -> Registry:
        return self._registry

    def store(self) -> "Store":
        return self._registry.shared_store(self._settings.store_url)

    def queue(self) -> "Queue":
        queue: Queue = self._plugin("queue", self._settings.queue, self._settings.store_url)
        return queue

    def embedder(self) -> "Embedder | None":
        return self._embedder

    def index(self) -> "Index":
        return self.index_with(self._embedder)

    def index_with(self, embedder: "Embedder | None") -> "Index":
        return self._registry.shared_index(self._settings.index_url, embedder)

    def files(self) -> "Files":
        from brabo_adapters.files.local import LocalFiles

        return LocalFiles()

    def shell_parser(self) -> "ShellParser":
        from brabo_adapters.shell import parse_command

        return parse_command

    def report_reader(self) -> "ReportReader":
        from brabo_adapters.junit import read_report

        return read_report

    def repository(self, paths: "RepositoryPaths") -> "Repository":
        from brabo_adapters.git.repository import GitRepository

        return GitRepository(paths)

    def git_host(self, name: str, paths: "RepositoryPaths", remote: "Remote") -> "GitHost":
        host: GitHost = self._plugin("git_host", name, paths, remote)
        return host

    def scanner(self, name: str) -> "Scanner":
        scanner: Scanner = self._plugin("scanner", name)
        return scanner

    def broker(self, sandbox: str) -> "Broker | None":
        """The `sandbox` setting names a broker or a runner."""
        if self._is_runner(sandbox):
            return None
        plugins = self._registry.plugins
        if not plugins.find("broker", sandbox):  # `_is_runner` has loaded the installed ones
            from brabo_core.sandbox.runners import RUNNER

            known = [AUTO, *plugins.names("broker"), *plugins.names("runner"), RUNNER]
            raise plugins.unknown("broker", sandbox, known, "sandbox")
        broker: Broker = self._plugin("broker", sandbox)
        return broker

    def runner(self, sandbox: str) -> "Runner | None":
        return self._plugin("runner", sandbox) if self._is_runner(sandbox) else None

    def _plugin(self, kind: "Kind", name: str, *arguments: object) -> Any:
        return self._registry.plugins.factory(kind, name)(*arguments)

    def _is_runner(self, name: str) -> bool:
        plugins = self._registry.plugins
        return not plugins.find("broker", name) and bool(
            plugins.find("runner", name) or name in plugins.names("runner")
        )

    @cached_property
    def _embedder(self) -> "Embedder | None":
        if not (chosen := self._settings.embedder):
            return None
        from brabo_adapters.prices import look_up
        from brabo_app.work.embedding import ProvidedEmbedder

        name, _, model = chosen.partition(":")
        factory = self._registry.plugins.factory("embedder", name)

        def connect(url: str | None, key: str | None) -> "Embedder":
            connected: Embedder = factory(Endpoint(url, key, environ=self._registry.environ), model)
            return connected

        given = self._settings.models.get(chosen)
        known = (given and given.info(model), look_up(name, model))
        price = next((info.price for info in known if info and info.price), None)
        free = name == "ollama" and not price
        embedder = connect(None, None) if name == "local" else ProvidedEmbedder(chosen, connect, price, free)
        self._registry.opened.append(embedder)
        return embedder
