"""An agent's share of the project's budgets."""

from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from brabo_app.loop.interrupts import Paused, Stopped
from brabo_app.work.team import Team
from brabo_core.errors import Code, Origin
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.models.cost import Price
from brabo_core.policy.actions import ActionDecided, ActionKind, ActionSettled, Effect
from brabo_core.policy.budgets import Cap, Spender, format_cap, next_cap, worst_case
from brabo_core.policy.ledger import BudgetKept
from brabo_core.turn.events import Failure
from brabo_core.values import frozen


@frozen
class TeamBudget:
    team: Team
    spender: Spender

    async def reserve(
        self, model: str, price: Price | None, input_tokens: int, output_tokens: int
    ) -> AbstractContextManager[object]:
        """A call that only fits once the calls in flight are settled waits for them. One that cannot fit asks."""
        team, worst = self.team, worst_case(price, input_tokens, output_tokens)
        if team.state.ledger.notices(self._caps()):
            await team.log.write(lambda state: state.ledger.notices(self._caps()))
        while True:
            ledger, caps = team.state.ledger, self._caps()
            if reached := next((cap for cap in caps if ledger.room(cap) < worst), None):
                await self._ask_to_raise(reached, worst, priced=price is not None)
            # One job at a time spends a task's own budget, so only the others need a reservation.
            shared = [cap for cap in caps if cap.scope != self.spender.task_scope]
            if not shared:
                return nullcontext()
            if held := await team.reservations.take(team.log, self.spender, shared, worst):
                return held

    def _caps(self) -> list[Cap]:
        state = self.team.state
        first = bool(self.spender.task) and state.tasks[self.spender.task].first_of_module
        return state.ledger.caps(state.budgets, self.spender, first_of_module=first)

    async def _ask_to_raise(self, cap: Cap, worst: int, *, priced: bool) -> NoReturn:
        key = f"budget {cap.scope}"
        raised, why = next_cap(cap, cap.micros - self.team.state.ledger.room(cap), worst, priced=priced)
        effect = Effect(
            ActionKind.RAISE_BUDGET,
            cap.scope,
            f"Raise the {cap.scope} budget to {format_cap(raised, priced=priced)}",
            why,
            self.spender.task if cap.scope == self.spender.task_scope else "",
            raised,
        )

        def propose(state: ProjectState) -> list[Event]:
            if cap.scope in state.ledger.kept or state.actions.by_key(key):
                return []
            proposal = self.team.effects.proposal(state, key, effect)
            if isinstance(proposal[-1], ActionDecided):  # permissions.json denies every raise
                return [*proposal, BudgetKept(cap.scope, proposal[-1].id), ActionSettled(proposal[-1].id, "denied")]
            return [*state.ledger.notices([cap], cap), *proposal]

        await self.team.log.write(propose, actor=self.spender.agent)
        if action := self.team.state.actions.by_key(key):
            raise Paused(action.id)
        raise Stopped(Failure(Origin.POLICY, Code.BUDGET, f"{why} It was not raised."))
