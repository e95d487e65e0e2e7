"""Every effect passes here: proposed, judged by the policy, decided, run and settled, all in the log."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar

import anyio
from attrs import evolve

from brabo_app.log.project import ProjectLog
from brabo_app.loop.interrupts import Paused
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.policy import proposing
from brabo_core.policy.actions import ActionDecided, ActionKind, ActionSettled, Effect
from brabo_core.policy.judge import Policy
from brabo_core.text import shorten
from brabo_core.values import frozen

MAY_RUN_UNSANDBOXED = ContextVar("may_run_unsandboxed", default=False)
"""True only inside a command's action that was judged with no sandbox. A runner may be swapped after a judgement."""


class Denied(Refusal):
    def __init__(self, decision: ActionDecided) -> None:
        super().__init__("denied", f"Denied by {decision.by}: {decision.reason.rstrip('.') or 'no reason was given'}.")


@frozen
class Effects:
    log: ProjectLog
    policy: Callable[[], Policy]
    """Asked each time, so that a change to permissions.json holds from the next effect on."""

    def proposal(self, state: ProjectState, key: str, effect: Effect, agent: str = "") -> list[Event]:
        return proposing.propose(state.actions, key, effect, self.policy().judge(effect, agent))

    def approved_by(self, by: str, state: ProjectState, key: str, effect: Effect) -> list[Event]:
        return proposing.propose_and_approve(state.actions, key, effect, self.policy().judge(effect), by)

    @asynccontextmanager
    async def perform(
        self,
        key: str,
        effect: Effect,
        detail: Callable[[], Awaitable[str]] | None = None,
        *,
        thread: str = "",
        actor: str = "system",
    ) -> AsyncIterator[None]:
        """Enter the block once the effect is approved. Raise `Paused` while it waits, `Denied` if it was denied.

        Asking again with the same key finds the earlier proposal. `detail` is worked out only if a person will read it.
        """
        judgement = (policy := self.policy()).judge(effect, actor)
        if detail and judgement.verdict == "ask":
            effect = evolve(effect, detail=await detail())
        await self.log.write(lambda state: proposing.propose_once(state.actions, key, effect, judgement), thread, actor)
        async with self.decided(key):
            before = MAY_RUN_UNSANDBOXED.set(effect.kind is ActionKind.TERMINAL and not policy.sandboxed)
            try:
                yield
            finally:
                MAY_RUN_UNSANDBOXED.reset(before)

    @asynccontextmanager
    async def decided(self, key: str) -> AsyncIterator[None]:
        """As `perform`, for an action that has been proposed."""
        action = self.log.state.actions.by_key(key)
        assert action
        if action.decision is None:
            raise Paused(action.id)
        if not action.decision.approved:
            await self.log.record(ActionSettled(action.id, "denied"))
            raise Denied(action.decision)
        settled: ActionSettled | None = ActionSettled(action.id, "unknown", "It was interrupted.")
        try:
            yield
            settled = ActionSettled(action.id, "executed")
        except Paused:  # something that it depends on waits; it stays approved
            settled = None
            raise
        except Exception as error:
            settled = ActionSettled(action.id, "failed", shorten(str(error), 300))
            raise
        finally:
            if settled:
                with anyio.CancelScope(shield=True):
                    await self.log.record(settled)
