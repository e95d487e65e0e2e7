"""What the calls in flight might still cost. It is in the log, so a cap holds across processes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

import anyio

from brabo_app.log.project import ProjectLog
from brabo_core.events import Event
from brabo_core.flow.recovery import CallReserved
from brabo_core.flow.state import ProjectState
from brabo_core.policy.budgets import Cap, Spender
from brabo_core.ports.store import Busy

_LOOK_FOR_THE_DEAD_SECONDS = 1
_subject: ContextVar[str] = ContextVar("brabo_job_subject")


class Reservations:
    """Each is named after the lock that its job holds, by which a dead job's is told from a live one's."""

    def __init__(self) -> None:
        self._own: set[str] = set()

    @contextmanager
    def in_the_name_of(self, subject: str) -> Iterator[None]:
        token = _subject.set(subject)
        try:
            yield
        finally:
            _subject.reset(token)

    async def take(self, log: ProjectLog, spender: Spender, caps: Sequence[Cap], micros: int) -> ExitStack | None:
        """If there is no room beside the others, wait until that may have changed and return None."""
        own = _subject.get(spender.session if spender.session in log.state.consultations else spender.agent)
        wanted = CallReserved(own, tuple(cap.scope for cap in caps), micros)

        def others(state: ProjectState) -> list[CallReserved]:
            return [each for each in state.recovery.reserved.values() if each.subject != own]

        def reserve(state: ProjectState) -> list[Event]:
            held = {cap: sum(each.micros for each in others(state) if cap.scope in each.scopes) for cap in caps}
            return [wanted] if all(state.ledger.room(cap) - held[cap] >= micros for cap in caps) else _free(state, own)

        if wanted in await log.write(reserve):
            self._own.add(own)
            (held := ExitStack()).callback(self._own.discard, own)
            return held
        position = log.journal.position
        if waited_for := others(log.state):
            for each in waited_for:
                if each.subject not in self._own:
                    await _free_if_dead(log, each.subject)
            with anyio.move_on_after(_LOOK_FOR_THE_DEAD_SECONDS):
                await log.store.wait(log.journal.stream, after=position)
        await log.journal.catch_up()
        return None


async def _free_if_dead(log: ProjectLog, subject: str) -> None:
    with suppress(Busy):
        async with log.store.hold(f"{log.project}/{subject}", wait=False):
            await log.write(lambda state: _free(state, subject))


def _free(state: ProjectState, subject: str) -> list[Event]:
    return [CallReserved(subject)] if subject in state.recovery.reserved else []
