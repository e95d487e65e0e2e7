"""What the plugin offers, as factories by name."""

from collections.abc import Callable

from brabo_adapters.llm import Vendor
from brabo_adapters.plugins import hookimpl
from brabo_core.ports.llm import Endpoint, Provider
from brabo_core.ports.scanner import Scanner

from brabo_acme.provider import AcmeProvider
from brabo_acme.scanner import AcmeKeyScanner

# Speaks OpenAI's chat completions. Reads ACME_CLOUD_API_KEY and ACME_CLOUD_BASE_URL.
ACME_CLOUD = Vendor("acme-cloud", "ACME_CLOUD", "https://cloud.acme.example/v1")


@hookimpl
def brabo_providers() -> dict[str, Callable[[Endpoint], Provider]]:
    return {"acme": AcmeProvider, "acme-cloud": ACME_CLOUD}


@hookimpl
def brabo_scanners() -> dict[str, Callable[[], Scanner]]:
    return {"acme-keys": AcmeKeyScanner}
