"""The `Index` port over any `Database`. Words are stored first and vectors after, so an embedder can lose nothing."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

import anyio

from brabo_adapters.search import documents as stored
from brabo_adapters.search import finding, vectors
from brabo_adapters.search.database import Database, T, Vector, key
from brabo_core.errors import BraboError, InfraError
from brabo_core.ports.search import MAX_QUERY_CHARACTERS, Document, Embedder, Results

QUERY_EMBEDDING_SECONDS = 20.0
_BATCH_CHARACTERS, _BATCH_DOCUMENTS, _BATCH_VECTORS = 1_000_000, 500, 64
_NO_EMBEDDER = "No embedder is set."


class SqlIndex:
    """Closing it closes its embedder too."""

    def __init__(self, database: Callable[[], Database], embedder: Embedder | None) -> None:
        self._reader, self._writer = _Lane(database(), writes=False), _Lane(database(), writes=True)
        self._embedder = embedder
        self._model = key(embedder.model) if embedder else ""
        self._last_failure = ""

    async def versions(self, project: str) -> Mapping[str, str]:
        project = key(project)
        model = None if await self._why_no_vectors(project) else self._model
        return await self._reader.run(project, lambda db: stored.versions(db, project, model))

    async def paths(self, project: str) -> Mapping[str, str]:
        project = key(project)
        return await self._reader.run(project, lambda db: stored.versions(db, project, None))

    async def update(self, project: str, documents: Sequence[Document], removed: Collection[str] = ()) -> None:
        project = key(project)
        batches = list(_batches({document.path: document for document in documents}.values()))
        for paths in _slices(list(removed), _BATCH_DOCUMENTS):
            await self._writer.run(project, partial(stored.replace, project=project, documents=(), removed=paths))
        for batch in batches:
            await self._writer.run(project, partial(stored.replace, project=project, documents=batch, removed=()))
        if not batches or await self._why_no_vectors(project):
            return
        failure = ""
        for batch in batches:
            failure = await self._add_vectors(project, [key(project, document.path) for document in batch])
            if failure:
                break
        self._last_failure = failure

    async def search(self, project: str, query: str, limit: int) -> Results:
        project, query = key(project), query[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode()
        meaning, degraded = None, await self._why_no_vectors(project)
        if not degraded and query.strip():
            meaning, degraded = await self._meaning(project, query)
        return Results(
            await self._reader.run(project, lambda db: finding.find(db, project, query, meaning, limit)), degraded
        )

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._reader.aclose()
            await self._writer.aclose()
            if self._embedder:
                await self._embedder.aclose()

    async def _why_no_vectors(self, project: str) -> str:
        return await self._reader.run(project, lambda db: db.why_no_vectors()) if self._embedder else _NO_EMBEDDER

    async def _add_vectors(self, project: str, documents: Sequence[str]) -> str:
        """Returns why it stopped early, if it did."""
        model, write = self._model, partial(self._writer.run, project)

        def lacking(db: Database) -> list[vectors.Pending]:
            vectors.mark_complete(db, model, documents)
            return vectors.pending(db, model, documents)

        for passages in _slices(await write(lacking), _BATCH_VECTORS):
            made, failure = await self._embed([passage.to_embed() for passage in passages])
            if failure:
                return failure
            await write(partial(vectors.store, project=project, model=model, passages=passages, vectors=made))
        return ""

    async def _meaning(self, project: str, query: str) -> tuple[finding.Meaning | None, str]:
        """The query's vector, or why it has none that can be used."""
        model, read = self._model, partial(self._reader.run, project)
        size = await read(lambda db: vectors.dimensions(db, project, model))
        if not size:
            empty = await read(lambda db: finding.size(db, project)) == (0, 0)
            return None, "" if empty else self._last_failure or "The index has no vectors from this embedder yet."
        made: list[Vector] = []
        failure = f"The embedder gave no answer in {QUERY_EMBEDDING_SECONDS:g} seconds."
        with anyio.move_on_after(QUERY_EMBEDDING_SECONDS):
            made, failure = await self._embed([query])
        if failure:
            return None, failure
        if len(made[0]) != size:
            await self._writer.run(project, lambda db: vectors.forget_other_sizes(db, project, model, len(made[0])))
            return None, "The embedder's vectors have changed size, and the index will be embedded again."
        return finding.Meaning(model, made[0]), ""

    async def _embed(self, texts: Sequence[str]) -> tuple[list[Vector], str]:
        assert self._embedder
        try:
            return vectors.unit_vectors(await self._embedder.embed(texts), len(texts)), ""
        except BraboError as error:
            return [], f"The embedder failed. {error}"


class _Lane:
    """One connection's calls, in turn and off the event loop. Reads have their own, and never wait for a write."""

    def __init__(self, database: Database, *, writes: bool) -> None:
        self._db = database
        self._writes = writes
        self._turn = anyio.CapacityLimiter(1)
        self._in_use = threading.Lock()  # a cancelled task gives up its turn while its thread goes on
        self._closed = False

    async def run(self, project: str, work: Callable[[Database], T]) -> T:
        def transact() -> T:
            with self._in_use:
                if self._closed:
                    raise InfraError("index_failed", "The search index is closed.")
                return self._db.transact(project, lambda: work(self._db), writes=self._writes)

        return await anyio.to_thread.run_sync(transact, limiter=self._turn)

    async def aclose(self) -> None:
        def close() -> None:
            with self._in_use:
                self._closed = True
                self._db.close()

        await anyio.to_thread.run_sync(close, limiter=self._turn)


def _batches(documents: Collection[Document]) -> Iterator[list[Document]]:
    """Each is one short transaction, so that other writers get their turn."""
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= _BATCH_CHARACTERS or len(batch) == _BATCH_DOCUMENTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
