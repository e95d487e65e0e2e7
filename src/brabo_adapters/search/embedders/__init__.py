"""The built-in embedders, by name. Importing this loads no HTTP code and no model."""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType

from brabo_adapters.llm.vendors import VENDORS, Vendor
from brabo_core.ports.llm import Endpoint
from brabo_core.ports.search import Embedder

_WITHOUT_EMBEDDINGS = ("anthropic",)


def _remote(vendor: Vendor, endpoint: Endpoint, model: str) -> Embedder:
    from brabo_adapters.search.embedders.remote import OllamaEmbedder, RemoteEmbedder

    return (OllamaEmbedder if vendor.name == "ollama" else RemoteEmbedder)(vendor, endpoint, model)


def _local(endpoint: Endpoint, model: str) -> Embedder:
    from brabo_adapters.search.embedders.local import LocalEmbedder

    return LocalEmbedder(endpoint, model)


EMBEDDERS: Mapping[str, Callable[[Endpoint, str], Embedder]] = MappingProxyType(
    {**{v.name: partial(_remote, v) for v in VENDORS if v.name not in _WITHOUT_EMBEDDINGS}, "local": _local}
)
