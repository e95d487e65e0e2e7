"""The built-in embedders, by name."""

from collections.abc import Callable, Mapping

from brabo_core.ports.llm import Endpoint
from brabo_core.ports.search import Embedder

EMBEDDERS: Mapping[str, Callable[[Endpoint, str], Embedder]] = {}
