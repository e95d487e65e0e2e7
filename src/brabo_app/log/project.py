"""A project's log."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence

from brabo_app.log.codec import Codec
from brabo_app.log.entries import LogEntry, read_entries
from brabo_app.log.journal import Journal
from brabo_core.events import Event
from brabo_core.flow.catalogue import PROJECT_EVENTS, STATE_EVENTS
from brabo_core.flow.events import SessionOpened
from brabo_core.flow.state import ProjectState
from brabo_core.ports.store import Store

CHECKPOINT_EVERY = 500
EVENT_TYPES = frozenset(event.type for event in PROJECT_EVENTS)
NEXT_FORMAT = "log.format_2"
"""A later version writes this before its first event that must not be passed over. Here it is read, and refused."""
_STATE_TYPES = frozenset([NEXT_FORMAT, *(event.type for event in STATE_EVENTS)])
CODEC = Codec(PROJECT_EVENTS)


def stream_of(project: str) -> str:
    return f"project/{project}"


async def folder_of(store: Store, stream: str) -> str:
    """Empty for a project that has only been consulted."""
    opened = map(CODEC.decode, await store.read(stream, types=[SessionOpened.type], limit=1))
    return next((event.folder for event in opened if isinstance(event, SessionOpened)), "")


class ProjectLog:
    def __init__(self, store: Store, project: str) -> None:
        self.project = project
        self.store = store
        self.journal = Journal(store, stream_of(project), ProjectState, CODEC, _STATE_TYPES)
        self.indexed = (-1, 0.0)
        """The state's revision when this process last brought the search index up to date, and when that was."""

    @property
    def state(self) -> ProjectState:
        return self.journal.state

    async def write(
        self, decide: Callable[[ProjectState], Sequence[Event]], thread: str = "", actor: str = "system"
    ) -> Sequence[Event]:
        return await self.journal.write(decide, self.state.session_id, thread, actor)

    async def record(self, *events: Event, thread: str = "", actor: str = "system") -> None:
        await self.write(lambda _: events, thread, actor)

    async def refresh(self) -> ProjectState:
        await (self.journal.catch_up() if self.journal.position else self.journal.load())
        if self.journal.position - self.journal.checkpointed >= CHECKPOINT_EVERY:
            await self.journal.checkpoint()
        return self.state

    def entries(self, *, after: int, types: Collection[str] | None, follow: bool) -> AsyncIterator[LogEntry]:
        return read_entries(self.store, self.journal.stream, CODEC, after=after, types=types, follow=follow)
