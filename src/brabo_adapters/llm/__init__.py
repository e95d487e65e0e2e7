"""The built-in providers. Importing this loads no HTTP code; a factory loads only its own dialect."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from brabo_adapters.llm.vendors import VENDORS, Vendor
from brabo_core.ports.llm import Endpoint, Provider

__all__ = ["KEY_VARIABLES", "PROVIDERS", "Vendor"]

PROVIDERS: Mapping[str, Callable[[Endpoint], Provider]] = MappingProxyType({v.name: v for v in VENDORS})
KEY_VARIABLES: Mapping[str, str] = MappingProxyType({v.name: v.key_variable for v in VENDORS})
