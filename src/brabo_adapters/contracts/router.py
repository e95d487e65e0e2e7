"""The checks for a `Router`."""

from collections.abc import AsyncIterator
from typing import Protocol

import anyio
import pytest
from attrs import evolve

from brabo_adapters.contracts.base import Contract
from brabo_core.errors import Code
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ProviderError, ToolSpec
from brabo_core.ports.router import MAX_INPUT_TOKENS, Pick, RecentCall, Router, Situation

KEY = "router-key-0123456789"
TOOLS = (ToolSpec("read_file", "Read a file.", {}), ToolSpec("none", "", {}), ToolSpec("no_tool", "Wait.", {}))
SITUATION = Situation("dev-api", "Keep it small.", "Fix the invoice", (RecentCall("read_file", "ledger", "Overdue"),))


class RouterBackend(Protocol):
    """A fake of the service behind a router. Each `will_` method scripts every answer from then on."""

    def router(self, key: str) -> Router:
        """The router under test, pointed at this fake."""
        ...

    def will_pick(self, tool: str | None, usage: Usage) -> None: ...

    def will_fail(self, status: int, body: str) -> None:
        """Answer with this HTTP status and this very body."""
        ...

    def will_hang(self) -> None: ...

    @property
    def asked(self) -> list[str]:
        """The body of each request so far."""
        ...


class RouterContract(Contract):
    """Give it the fixture `backend`, a `RouterBackend`."""

    patience = 5.0
    """Seconds in which a call must end."""

    @pytest.fixture
    def backend(self) -> RouterBackend:
        self._missing("backend", "a RouterBackend, which fakes the service")

    @pytest.fixture
    async def router(self, backend: RouterBackend) -> AsyncIterator[Router]:
        router = backend.router(KEY)
        yield router
        await router.aclose()

    @pytest.mark.parametrize("tool", [*(tool.name for tool in TOOLS), None])
    async def test_the_pick_is_returned(self, backend: RouterBackend, router: Router, tool: str | None) -> None:
        backend.will_pick(tool, Usage(10, 1))
        picked = (await router.pick(SITUATION, TOOLS)).tool
        assert picked == tool, f"The service picked {tool!r}, not {picked!r}; only None means that no tool is needed."

    @pytest.mark.parametrize("cost", [21, 0, None])
    async def test_usage_is_returned(self, backend: RouterBackend, router: Router, cost: int | None) -> None:
        backend.will_pick("read_file", usage := Usage(500, 3, cost_micros=cost))
        pick = await router.pick(SITUATION, TOOLS)
        assert pick == Pick("read_file", usage), "Budgets need the service's own figures; no cost is None, not 0."
        assert router.model, "`model` names the router's rows of spend."

    async def test_the_service_sees_the_situation_and_every_tool(self, backend: RouterBackend, router: Router) -> None:
        backend.will_pick(None, Usage())
        await router.pick(SITUATION, TOOLS)
        facts = ("dev-api", "Keep it small.", "Fix the invoice", "ledger", "Overdue", *(tool.name for tool in TOOLS))
        missing = [fact for fact in facts if fact not in "".join(backend.asked)]
        assert not missing, f"A pick is only as good as what it is told, and the request lacks {missing}."

    @pytest.mark.parametrize(
        ("status", "code"),
        [(401, Code.AUTH), (402, Code.INSUFFICIENT_CREDIT), (429, Code.RATE_LIMIT), (503, Code.UPSTREAM)],
    )
    async def test_a_failure_is_named_and_not_retried(
        self, backend: RouterBackend, router: Router, status: int, code: Code
    ) -> None:
        backend.will_fail(status, "No.")
        error = await self._failure(router)
        assert error.code == code, f"HTTP {status} is logged as the reason for the fallback, and must be {code}."
        assert len(backend.asked) == 1, "A step waits for the router, so it makes one attempt only."

    @pytest.mark.parametrize("body", ["<html>", "[]", "{}"])
    async def test_an_unreadable_answer_is_a_failure(self, backend: RouterBackend, router: Router, body: str) -> None:
        backend.will_fail(200, body)
        error = await self._failure(router)
        assert error.code == Code.UPSTREAM, "An answer that cannot be read is the service's fault."

    async def test_the_key_stays_out_of_errors(self, backend: RouterBackend, router: Router) -> None:
        backend.will_fail(401, f"Bad key {KEY}")
        error = await self._failure(router)
        assert KEY not in f"{error} {error.detail} {router!r}", (
            "Errors reach the log, even if the service echoes a key."
        )

    async def test_a_long_input_is_not_sent(self, backend: RouterBackend, router: Router) -> None:
        backend.will_pick(None, Usage())
        await self._failure(router, evolve(SITUATION, request="word " * 2 * MAX_INPUT_TOKENS))
        assert not backend.asked, "A budget reserves MAX_INPUT_TOKENS for the router, so more must not be paid for."

    async def test_a_cancelled_pick_leaves_it_usable(self, backend: RouterBackend, router: Router) -> None:
        backend.will_hang()
        with anyio.move_on_after(0.05) as scope:
            await router.pick(SITUATION, TOOLS)
        assert scope.cancelled_caught, "The loop times the router out by cancelling it, which must pass through."
        backend.will_pick("read_file", Usage())
        with anyio.fail_after(self.patience):
            pick = await router.pick(SITUATION, TOOLS)
        assert pick.tool == "read_file", "The next step asks the same router again."

    async def _failure(self, router: Router, situation: Situation = SITUATION) -> ProviderError:
        try:
            with anyio.fail_after(self.patience):
                outcome: object = await router.pick(situation, TOOLS)
        except Exception as error:
            outcome = error
        assert isinstance(outcome, ProviderError), f"Only a ProviderError makes the step fall back, not {outcome!r}."
        return outcome
