"""Acme's own API, behind Brabo's `Provider` port."""

from collections.abc import Sequence

import httpx
from brabo_core.errors import Code, Refusal
from brabo_core.models.cost import Price
from brabo_core.ports.llm import Capabilities, ChatSetup, Endpoint, ModelInfo, OnText, ProviderError, Reply
from brabo_core.turn.messages import Message, UserMessage

from brabo_acme.dialect import read_reply, write_request

MODELS = {"anvil": ModelInfo("anvil", context_window=64_000, price=Price.usd(input=1, output=4))}
CODES = {
    401: Code.AUTH,
    402: Code.INSUFFICIENT_CREDIT,
    404: Code.MODEL_NOT_FOUND,
    413: Code.CONTEXT_LENGTH,
    429: Code.RATE_LIMIT,
}


class AcmeProvider:
    name = "acme"
    capabilities = Capabilities(tools=True)

    def __init__(self, endpoint: Endpoint) -> None:
        key = endpoint.api_key or endpoint.environ.get("ACME_API_KEY")
        if not key:
            raise Refusal("missing_key", "acme needs a key: set ACME_API_KEY or pass api_key.")
        url = endpoint.base_url or endpoint.environ.get("ACME_BASE_URL", "https://api.acme.example")
        self._client = httpx.AsyncClient(base_url=url, headers={"x-acme-key": key}, timeout=endpoint.stall_timeout)

    def chat(self, setup: ChatSetup) -> "AcmeChat":
        return AcmeChat(self._client, setup)

    async def describe(self, model: str) -> ModelInfo:
        return MODELS.get(model, ModelInfo(model))

    async def check(self, model: str) -> None:
        """Acme has no catalogue, so only the first call can tell."""

    async def models(self) -> Sequence[ModelInfo]:
        raise Refusal("unsupported", "acme has no catalogue of models.")

    async def reconcile(self, generation: str) -> None:
        """Acme reports no costs."""

    async def aclose(self) -> None:
        await self._client.aclose()


class AcmeChat:
    def __init__(self, client: httpx.AsyncClient, setup: ChatSetup) -> None:
        self._client = client
        self._setup = setup

    async def reply(
        self, messages: Sequence[Message], on_text: OnText | None = None, on_reasoning: OnText | None = None
    ) -> Reply:
        if any(isinstance(message, UserMessage) and message.attachments for message in messages):
            raise Refusal("unsupported_attachment", "acme takes no attachments.")
        try:
            async with self._client.stream("POST", "/talk", content=write_request(self._setup, messages)) as response:
                if not response.is_success:
                    raise await _failure(response)
                return await read_reply(response.aiter_lines(), on_text)
        except httpx.TimeoutException as error:
            raise ProviderError(Code.TIMEOUT, "acme did not answer in time.") from error
        except httpx.RequestError as error:
            raise ProviderError(Code.CONNECTION, f"The call to acme failed: {type(error).__name__}.") from None


async def _failure(response: httpx.Response) -> ProviderError:
    await response.aread()
    status, wait = response.status_code, response.headers.get("retry-after", "")
    return ProviderError(
        CODES.get(status, Code.UPSTREAM),
        f"acme answered HTTP {status}.",
        detail=response.text.replace(response.request.headers["x-acme-key"], "[key]"),
        transient=status == 429 or status >= 500,
        retry_after=int(wait) if wait.isdecimal() else None,
    )
