"""The router suite can fail: each fault is caught by a named check."""

from contextlib import aclosing

import pytest
from attrs import evolve
from support.jev import FakeOpenRouter

from brabo_adapters.contracts.router import KEY, RouterContract
from brabo_adapters.routers.jev import JevRouter
from brabo_core.errors import Code
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ProviderError
from brabo_core.ports.router import Pick

pytestmark = pytest.mark.anyio


class ReservesAToolName(JevRouter):
    async def pick(self, situation, tools):
        pick = await super().pick(situation, tools)
        return evolve(pick, tool=None) if pick.tool == "none" else pick


class CallsUnknownFree(JevRouter):
    async def pick(self, situation, tools):
        pick = await super().pick(situation, tools)
        return evolve(pick, usage=evolve(pick.usage, cost_micros=pick.usage.cost_micros or 0))


class ForgetsRecentCalls(JevRouter):
    async def pick(self, situation, tools):
        return await super().pick(evolve(situation, recent=()), tools)


class OnFailure(JevRouter):
    async def pick(self, situation, tools):
        try:
            return await super().pick(situation, tools)
        except ProviderError:
            return await self.instead(situation, tools)


class Retries(OnFailure):
    instead = JevRouter.pick


class HidesFailures(OnFailure):
    async def instead(self, situation, tools):
        return Pick(None, Usage())


class QuotesTheKey(OnFailure):
    async def instead(self, situation, tools):
        raise ProviderError(Code.AUTH, f"{KEY} was refused")


@pytest.mark.parametrize(
    ("broken", "check", "arguments"),
    [
        (ReservesAToolName, "test_the_pick_is_returned", ["none"]),
        (CallsUnknownFree, "test_usage_is_returned", [None]),
        (ForgetsRecentCalls, "test_the_service_sees_the_situation_and_every_tool", []),
        (Retries, "test_a_failure_is_named_and_not_retried", [503, Code.UPSTREAM]),
        (HidesFailures, "test_an_unreadable_answer_is_a_failure", ["{}"]),
        (HidesFailures, "test_a_long_input_is_not_sent", []),
        (QuotesTheKey, "test_the_key_stays_out_of_errors", []),
    ],
)
async def test_the_fault_is_caught(broken, check, arguments):
    with FakeOpenRouter(broken) as backend:
        async with aclosing(backend.router(KEY)) as router:
            with pytest.raises(AssertionError):
                await getattr(RouterContract(), check)(backend, router, *arguments)
