"""The composition root. A host replaces any part: `brabo.container.store.override(my_store)`."""

from dependency_injector import containers, providers

from brabo_app.defaults import Defaults


class Container(containers.DeclarativeContainer):
    defaults = providers.Dependency(instance_of=Defaults)
    settings = providers.Callable(Defaults.settings, defaults)
    registry = providers.Callable(Defaults.registry, defaults)

    store = providers.Callable(Defaults.store, defaults)
    queue = providers.Factory(Defaults.queue, defaults)
    embedder = providers.Callable(Defaults.embedder, defaults)
    index = providers.Callable(Defaults.index_with, defaults, embedder)
    files = providers.Singleton(Defaults.files, defaults)
    shell_parser = providers.Callable(Defaults.shell_parser, defaults)
    report_reader = providers.Callable(Defaults.report_reader, defaults)

    # These take the same arguments as their defaults.
    repository = providers.Factory(Defaults.repository, defaults)
    git_host = providers.Factory(Defaults.git_host, defaults)
    scanner = providers.Factory(Defaults.scanner, defaults)
    broker = providers.Factory(Defaults.broker, defaults)
    runner = providers.Factory(Defaults.runner, defaults)
