"""Where an agent's conversations are kept: one stream of the log each."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress

from brabo_app.log.codec import Codec
from brabo_app.log.entries import LogEntry, read_entries
from brabo_app.log.journal import Journal
from brabo_app.loop.spec import Decide
from brabo_app.registry import Registry
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.ports.store import Store, StoreError
from brabo_core.turn.events import TURN_EVENTS
from brabo_core.turn.transcript import Transcript

MAX_SESSION_CHARACTERS = 200
KEPT_UNNAMED_SESSIONS = 1000
_OTHER_LOOP_SECONDS = 0.02
_MEMORY = "memory://"
_CODEC = Codec(TURN_EVENTS)


class Session:
    def __init__(self, session: str, journal: Journal[Transcript], actor: str) -> None:
        self.session = session
        self.on_events: Callable[[Sequence[Event]], None] | None = None
        self._journal = journal
        self._actor = actor

    @property
    def transcript(self) -> Transcript:
        return self._journal.state

    async def write(self, decide: Decide) -> Sequence[Event]:
        events = await self._journal.write(decide, self.session, actor=self._actor)
        if self.on_events:
            self.on_events(events)
        return events


class Sessions:
    def __init__(self, registry: Registry, store: str | Store | None) -> None:
        if not (store is None or isinstance(store, str) or hasattr(store, "hold")):
            raise TypeError(f"store is a URL, such as sqlite:///agent.db, or a Store; not {store!r}.")
        self._registry = registry
        self._owned = store is None or isinstance(store, str)
        self._store = registry.store(store) if isinstance(store, str) else store or registry.store(_MEMORY)
        # With no store, a service that never names a session must not grow for ever.
        self._unnamed: dict[str, Store] | None = {} if store is None else None
        self._in_use: set[str] = set()
        self._guard = threading.Lock()
        self._running: dict[str, list[asyncio.AbstractEventLoop]] = {}
        self._unnamed_prefix = f"run-{os.urandom(4).hex()}-"

    def new_name(self) -> str:
        name = self._unnamed_prefix + os.urandom(6).hex()
        if self._unnamed is not None:
            store = self._registry.store(_MEMORY)
            with self._guard:
                self._unnamed[name] = store
                self._in_use.add(name)
                if len(self._unnamed) - len(self._in_use) > KEPT_UNNAMED_SESSIONS:
                    del self._unnamed[next(old for old in self._unnamed if old not in self._in_use)]
        return name

    @asynccontextmanager
    async def open(self, name: str, actor: str, *, exclusive: bool = False) -> AsyncIterator[Session]:
        """`exclusive` waits for any other run on the session, in whichever process."""
        store, stream = self._store_of(name), _stream(name)
        async with self._hold(store, stream) if exclusive else nullcontext():
            journal = Journal(store, stream, Transcript, _CODEC)
            await journal.load()
            compactions = journal.state.compactions
            try:
                yield Session(name, journal, actor)
            finally:
                if exclusive:
                    self._keep(name, waiting=bool(journal.state.open_turn))
            if journal.state.compactions > compactions:  # later runs need not read what was summarised
                with suppress(StoreError):  # it is disposable, and the turn's result is not
                    await journal.checkpoint()

    def entries(self, name: str) -> AsyncIterator[LogEntry]:
        return read_entries(self._store_of(name), _stream(name), _CODEC)

    async def aclose(self) -> None:
        if self._owned:
            await self._store.aclose()

    @asynccontextmanager
    async def _hold(self, store: Store, stream: str) -> AsyncIterator[None]:
        """A store queues the tasks of one event loop, so those of another wait outside."""
        loop = asyncio.get_running_loop()
        while True:
            with self._guard:
                if (loops := self._running.setdefault(stream, []))[:1] in ([], [loop]):
                    loops.append(loop)
                    break
            await asyncio.sleep(_OTHER_LOOP_SECONDS)
        try:
            async with store.hold(stream):
                yield
        finally:
            with self._guard:
                loops.pop()
                if not loops:
                    del self._running[stream]

    def _keep(self, name: str, *, waiting: bool) -> None:
        with self._guard:
            if self._unnamed and name in self._unnamed:
                self._unnamed[name] = self._unnamed.pop(name)  # now the most recently used
                (self._in_use.add if waiting else self._in_use.discard)(name)

    def _store_of(self, name: str) -> Store:
        if not isinstance(name, str) or not 0 < len(name) <= MAX_SESSION_CHARACTERS or not name.isprintable():
            raise Refusal("invalid_session", f"A session is 1 to {MAX_SESSION_CHARACTERS} printable characters.")
        if self._unnamed is None or not name.startswith(self._unnamed_prefix):
            return self._store
        if name not in self._unnamed:
            kept = f"only the latest {KEPT_UNNAMED_SESSIONS} unnamed sessions stay in memory"
            raise Refusal("session_forgotten", f"Session {name} is gone: {kept}. Name it, or pass store=.")
        return self._unnamed[name]


def _stream(session: str) -> str:
    return f"agent/{session}"
