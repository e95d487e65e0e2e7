"""A provider of chat models."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from attrs import field

from brabo_core.errors import Code, InfraError
from brabo_core.models.cost import Price, Usage
from brabo_core.models.reasoning import Reasoning
from brabo_core.text import shorten
from brabo_core.turn.messages import Message, ToolCall
from brabo_core.values import frozen

MAX_DIAGNOSIS_CHARACTERS = 4000
MAX_MESSAGE_CHARACTERS = 300
MAX_REPLY_CHARACTERS = 8_000_000
"""Text, reasoning and arguments together. Past it the stream is closed, with `Code.REPLY_TOO_LARGE`."""

OnText = Callable[[str], object]


@frozen
class Endpoint:
    """What a provider is built from. None means the provider's own default or environment variable."""

    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    stall_timeout: float = 300.0
    """Seconds without a byte after which a call fails with `Code.TIMEOUT`."""
    environ: Mapping[str, str] = field(factory=dict, repr=False)


@frozen
class Capabilities:
    tools: bool = True
    attachments: bool = False
    list_models: bool = False
    prompt_cache: bool = False
    """The provider marks the stable prefix for the vendor's cache."""
    sticky_session: bool = False
    reasoning_control: bool = False
    """`Reasoning.off` and `Reasoning.budget` reach the model."""
    reconcile_cost: bool = False


@frozen
class ModelInfo:
    id: str
    context_window: int | None = None
    reasons: bool = False
    """The model accepts the reasoning parameter."""
    reasoning_budget: int | None = None
    """Curated, and only for a model that is known to keep to it."""
    price: Price | None = None


@frozen
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]


@frozen
class ChatSetup:
    """The part of a request that stays the same for as long as a `Chat` lives."""

    model: str
    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    reasoning: Reasoning = Reasoning()
    context_window: int | None = None
    session_key: str = ""
    """The same for one agent in one session, so that a hub can keep it on one upstream."""


@frozen
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    """Each has an id, made by the provider if the server gave none. None may run if `truncated`."""
    truncated: bool = False
    """Cut by the output cap or by the reasoning budget."""
    usage: Usage | None = None
    """None when the server reported none. `cost_micros` is set only when the server itself gave a cost."""
    reasoning: str = ""
    thinking: object = field(default=None, eq=False, repr=False)
    """Signed blocks or signatures that must come back with this message, in any form the provider likes."""
    model: str = ""
    """The model that answered, when the server names it."""
    generation: str = ""
    """The id by which `Provider.reconcile` finds this call; empty without that capability."""


class ProviderError(InfraError):
    """A call failed. `detail` is the server's own text, which never holds the key."""

    code: Code

    def __init__(
        self,
        code: Code,
        message: str,
        detail: str = "",
        *,
        transient: bool | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, shorten(message, MAX_MESSAGE_CHARACTERS))
        self.detail = shorten(detail or message, MAX_DIAGNOSIS_CHARACTERS)
        self.transient = code in _TRANSIENT if transient is None else transient
        self.retry_after = retry_after
        self.received = 0
        """The characters of the reply that had arrived, tool arguments included. They were paid for."""


_TRANSIENT = frozenset({Code.RATE_LIMIT, Code.TIMEOUT, Code.CONNECTION, Code.UPSTREAM})


class Chat(Protocol):
    async def reply(
        self, messages: Sequence[Message], on_text: OnText | None = None, on_reasoning: OnText | None = None
    ) -> Reply:
        """Make one call, with no retry; raise `ProviderError` unless the reply arrived whole.

        From one call to the next `messages` only grows, so a chat may encode just the new ones.
        Cancellation, or an exception from a callback, closes the connection and passes through unchanged.
        """
        ...


class Provider(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def capabilities(self) -> Capabilities: ...

    def chat(self, setup: ChatSetup) -> Chat:
        """Begin a conversation. No I/O."""
        ...

    async def describe(self, model: str) -> ModelInfo:
        """What is known of a model. It makes a request only where the answer shapes the calls."""
        ...

    async def check(self, model: str) -> None:
        """Raise `ProviderError` if the server is away, the key is refused or the model is unknown.

        A server that cannot tell, having no catalogue, passes.
        """
        ...

    async def models(self) -> Sequence[ModelInfo]:
        """The whole catalogue. Needs `Capabilities.list_models`."""
        ...

    async def reconcile(self, generation: str) -> int | None:
        """The true cost of an earlier call in micro-dollars, or None while it is unknown."""
        ...

    async def aclose(self) -> None: ...
