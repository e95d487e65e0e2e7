"""Jev, TypeSafe's decision model, through OpenRouter's decisions route."""

from collections.abc import Sequence
from typing import Any

from attrs import asdict

from brabo_adapters import fastjson
from brabo_adapters.llm import address
from brabo_adapters.llm.dialect import bearer
from brabo_adapters.llm.failures import Failures
from brabo_adapters.llm.http import Http
from brabo_adapters.llm.reading import MALFORMED, count, string
from brabo_adapters.llm.vendors import VENDORS
from brabo_core.errors import Code
from brabo_core.models.cost import Usage, to_micros
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN
from brabo_core.ports.llm import Endpoint, ToolSpec
from brabo_core.ports.router import MAX_INPUT_TOKENS, Pick, Situation
from brabo_core.text import shorten

NO_TOOL = "no.tool"
"""No tool can have this name."""
MAX_OPTIONS = 255
MAX_DESCRIPTION_CHARACTERS = 500
_QUESTION = "next_tool"
_OPENROUTER = next(vendor for vendor in VENDORS if vendor.name == "openrouter")


class JevRouter:
    model = "openrouter:typesafe/jev-1.13"

    def __init__(self, endpoint: Endpoint) -> None:
        url, key = address.base_url(_OPENROUTER, endpoint, None), address.api_key(_OPENROUTER, endpoint)
        beside_v1 = url._replace(path=url.path.rstrip("/").removesuffix("/v1"))
        self._http = Http(beside_v1, bearer(key), endpoint, Failures("Jev", key, _OPENROUTER.key_variable))

    async def pick(self, situation: Situation, tools: Sequence[ToolSpec]) -> Pick:
        failures = self._http.failures
        request = {"model": self.model.partition(":")[2], "state": asdict(situation), "questions": _questions(tools)}
        if len(tools) >= MAX_OPTIONS or len(fastjson.dumps(request)) > MAX_INPUT_TOKENS * CHARACTERS_PER_TOKEN:
            raise failures.error(Code.CONTEXT_LENGTH, "was not asked: the request or the catalogue is too long.")
        try:
            answer = await self._http.json("/alpha/decisions", post=request)
            if answer.get("error"):
                raise failures.of_event(answer)
            return _read(answer)
        except MALFORMED:
            raise failures.error(Code.UPSTREAM, "sent something that is not a decision.") from None

    async def aclose(self) -> None:
        await self._http.aclose()


def _questions(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    criteria = {tool.name: shorten(tool.description or tool.name, MAX_DESCRIPTION_CHARACTERS) for tool in tools}
    criteria[NO_TOOL] = "No tool is needed: the agent should answer in text."
    instructions = (
        "The state holds an agent's instructions, the request that it is working on, and its recent tool calls, "
        "oldest first. Which tool should it call next?"
    )
    return {_QUESTION: {"type": "choice", "instructions": instructions, "criteria": criteria}}


def _read(answer: Any) -> Pick:
    if not (choice := string(answer["answers"][_QUESTION]["choice"])):
        raise ValueError("no choice")
    used = answer.get("usage") or {}
    dollars = used.get("cost")
    usage = Usage(
        count(used.get("input_tokens")) or 0,
        count(used.get("output_tokens")) or 0,
        cost_micros=None if dollars is None or dollars < 0 else to_micros(dollars),
    )
    return Pick(None if choice == NO_TOOL else choice, usage)
