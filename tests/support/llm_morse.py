"""A provider written as a plugin's author would: on httpx, from the port alone, for a dialect with no events."""

import json

import httpx

from brabo_adapters.contracts.provider import Response, Wire
from brabo_core.errors import Code
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import Capabilities, ModelInfo, ProviderError, Reply
from brabo_core.turn.messages import ToolCall

STATUS = {401: Code.AUTH, 402: Code.INSUFFICIENT_CREDIT, 404: Code.MODEL_NOT_FOUND, 413: Code.CONTEXT_LENGTH}


class MorseWire(Wire):
    def reply(self, said):
        lines = [f"SAY {piece}" for piece in said.text] + [f"DO {c.name} {c.arguments}" for c in said.calls]
        lines.append(f"{'CUT' if said.cut else 'OVER'} {said.input_tokens} {said.output_tokens}")
        return Response([f"{line}\n".encode() for line in lines], "text/plain; charset=utf-8")


class MorseProvider:
    name = "morse"
    capabilities = Capabilities()

    def __init__(self, endpoint):
        self.key = endpoint.api_key
        self.client = httpx.AsyncClient(
            base_url=endpoint.base_url,
            headers={"x-token": self.key},
            timeout=endpoint.stall_timeout,
            trust_env=False,
            verify=False,
        )

    def chat(self, setup):
        return MorseChat(self, setup)

    def request(self, setup, messages):
        return [setup.instructions, setup.reasoning.max_tokens, repr(setup.tools), *map(repr, messages)]

    def lines(self, response):
        return response.aiter_lines()

    def call_id(self, calls):
        return f"call-{len(calls)}"

    def refusal(self, response):
        code = {**STATUS, 429: Code.RATE_LIMIT}.get(response.status_code, Code.UPSTREAM)
        wait = response.headers.get("retry-after")
        return ProviderError(code, response.text.replace(self.key, "[key]"), retry_after=wait and float(wait))

    def ended_early(self, text):
        raise ProviderError(Code.CONNECTION, "The stream ended early.")

    async def describe(self, model):
        return ModelInfo(model)

    async def check(self, model):
        """It has no catalogue, so it cannot tell."""

    async def aclose(self):
        await self.client.aclose()


class MorseChat:
    def __init__(self, provider, setup):
        self.provider, self.setup = provider, setup

    async def reply(self, messages, on_text=None, on_reasoning=None):
        body = json.dumps(self.provider.request(self.setup, messages))
        try:
            async with self.provider.client.stream("POST", "/talk", content=body) as response:
                if response.is_error:
                    await response.aread()
                    raise self.provider.refusal(response)
                return await self.read(response, on_text)
        except httpx.TransportError as error:
            code = Code.TIMEOUT if isinstance(error, httpx.TimeoutException) else Code.CONNECTION
            raise ProviderError(code, repr(error)) from None

    async def read(self, response, on_text):
        text, calls = "", []
        async for line in self.provider.lines(response):
            word, _, rest = line.partition(" ")
            if word == "SAY":
                text += rest
                if on_text:
                    on_text(rest)
            elif word == "DO":
                calls.append(ToolCall(self.provider.call_id(calls), *rest.split(" ", 1)))
            elif word in ("OVER", "CUT"):
                return Reply(text, tuple(calls), word == "CUT", Usage(*map(int, rest.split())))
        return self.provider.ended_early(text)
