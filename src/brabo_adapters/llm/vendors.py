"""Where each provider lives and what it can do. A further OpenAI-compatible one is one more entry."""

from collections.abc import Mapping
from importlib import import_module

from attrs import field, frozen

from brabo_core.ports.llm import Capabilities, Endpoint, Provider


@frozen
class Vendor:
    """Endpoint data. Calling it with an `Endpoint` builds the provider."""

    name: str
    variables: str
    """The prefix of `<prefix>_API_KEY` and `<prefix>_BASE_URL`."""
    base_url: str | None = None
    dialect: str = "brabo_adapters.llm.chat_completions"
    """The module whose `DIALECT` says how this vendor's wire is written and read."""
    capabilities: Capabilities = Capabilities(attachments=True, list_models=True)  # noqa: RUF009 - frozen
    needs_key: bool = True
    headers: Mapping[str, str] = field(factory=dict, hash=False)

    @property
    def key_variable(self) -> str:
        return f"{self.variables}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.variables}_BASE_URL"

    def __call__(self, endpoint: Endpoint) -> Provider:
        from brabo_adapters.llm.provider import HttpProvider

        return HttpProvider(self, import_module(self.dialect).DIALECT, endpoint)


VENDORS = (Vendor("openai-compatible", "OPENAI_COMPATIBLE", needs_key=False),)
