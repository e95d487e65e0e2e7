"""One pytest suite a port. Subclass it, give it its fixture, and an adapter gets the built-in ones' checks."""

from importlib import import_module
from typing import TYPE_CHECKING

try:
    import pytest
except ModuleNotFoundError as error:
    error.add_note("The contract suites need an extra: pip install 'brabo[testing]'.")
    raise

if TYPE_CHECKING:
    from brabo_adapters.contracts.broker import BrokerContract
    from brabo_adapters.contracts.embedder import EmbedderContract
    from brabo_adapters.contracts.files import FilesContract
    from brabo_adapters.contracts.git import GitHostContract
    from brabo_adapters.contracts.index import IndexContract
    from brabo_adapters.contracts.provider import ProviderContract, Subject
    from brabo_adapters.contracts.provider_server import FakeServer, Request, Response
    from brabo_adapters.contracts.provider_wire import ChatCompletionsWire, Said, Wire
    from brabo_adapters.contracts.queue import QueueContract
    from brabo_adapters.contracts.report_reader import ReportReaderContract
    from brabo_adapters.contracts.repository import RepositoryContract
    from brabo_adapters.contracts.router import RouterBackend, RouterContract
    from brabo_adapters.contracts.runner import RunnerContract
    from brabo_adapters.contracts.scanner import ScannerContract
    from brabo_adapters.contracts.shell_parser import ShellParserContract
    from brabo_adapters.contracts.store import StoreContract

# Loaded on first use, so that testing one port imports nothing of the others.
_HOMES = {
    "base": (),
    "broker": ("BrokerContract",),
    "broker_base": (),
    "broker_lifecycle": (),
    "broker_serving": (),
    "embedder": ("EmbedderContract",),
    "files": ("FilesContract",),
    "git": ("GitHostContract",),
    "index": ("IndexContract",),
    "provider": ("ProviderContract", "Subject"),
    "provider_server": ("FakeServer", "Request", "Response"),
    "provider_wire": ("ChatCompletionsWire", "Said", "Wire"),
    "queue": ("QueueContract",),
    "report_reader": ("ReportReaderContract",),
    "repository": ("RepositoryContract",),
    "router": ("RouterBackend", "RouterContract"),
    "runner": ("RunnerContract",),
    "scanner": ("ScannerContract",),
    "shell_parser": ("ShellParserContract",),
    "store": ("StoreContract",),
}

__all__ = [
    "BrokerContract", "ChatCompletionsWire", "EmbedderContract", "FakeServer", "FilesContract", "GitHostContract",
    "IndexContract", "ProviderContract", "QueueContract", "ReportReaderContract", "RepositoryContract", "Request",
    "Response", "RouterBackend", "RouterContract", "RunnerContract", "Said", "ScannerContract", "ShellParserContract",
    "StoreContract", "Subject", "Wire",
]  # fmt: skip

pytest.register_assert_rewrite(*(f"{__name__}.{module}" for module in _HOMES))

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
