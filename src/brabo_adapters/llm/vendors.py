"""Where each provider lives and what it can do. A further OpenAI-compatible one is one more entry."""

from collections.abc import Mapping
from importlib import import_module

from attrs import evolve, field, frozen

from brabo_core.ports.llm import Capabilities, Endpoint, Provider

_USUAL = Capabilities(attachments=True, list_models=True)


@frozen
class Vendor:
    """Endpoint data. Calling it with an `Endpoint` builds the provider."""

    name: str
    variables: str
    """The prefix of `<prefix>_API_KEY` and `<prefix>_BASE_URL`."""
    base_url: str | None = None
    dialect: str = "brabo_adapters.llm.chat_completions"
    """The module whose `DIALECT` says how this vendor's wire is written and read."""
    capabilities: Capabilities = _USUAL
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


VENDORS = (
    Vendor("openai-compatible", "OPENAI_COMPATIBLE", needs_key=False),
    Vendor("openai", "OPENAI", "https://api.openai.com/v1", "brabo_adapters.llm.openai"),
    Vendor(
        "anthropic",
        "ANTHROPIC",
        "https://api.anthropic.com",
        "brabo_adapters.llm.anthropic",
        evolve(_USUAL, prompt_cache=True, reasoning_control=True),
        headers={"anthropic-version": "2023-06-01"},
    ),
    Vendor(
        "openrouter",
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        "brabo_adapters.llm.openrouter",
        evolve(_USUAL, prompt_cache=True, sticky_session=True, reasoning_control=True, reconcile_cost=True),
    ),
    Vendor(
        "ollama",
        "OLLAMA",
        "http://127.0.0.1:11434",
        "brabo_adapters.llm.ollama",
        evolve(_USUAL, reasoning_control=True),
        needs_key=False,
    ),
    Vendor("together", "TOGETHER", "https://api.together.ai/v1"),
    Vendor("deepinfra", "DEEPINFRA", "https://api.deepinfra.com/v1/openai"),
    Vendor("nvidia-nim", "NVIDIA", "https://integrate.api.nvidia.com/v1"),
    Vendor("vultr", "VULTR", "https://api.vultrinference.com/v1"),
    Vendor("bitdeer", "BITDEER", "https://api-inference.bitdeer.ai/v1"),
    Vendor(
        "9router",
        "NINE_ROUTER",
        "http://127.0.0.1:20128/v1",
        "brabo_adapters.llm.nine_router",
        Capabilities(list_models=True),
        headers={"x-9router-token-saver": "off"},  # or it compresses tool results
    ),
)
