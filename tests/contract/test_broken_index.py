"""The index and embedder suites can fail: each fault is caught by a named check."""

import pytest
from support import embeddings

from brabo_adapters.contracts import EmbedderContract, IndexContract
from brabo_adapters.search.sqlite import SqliteIndex
from brabo_core.ports.search import Results

pytestmark = pytest.mark.anyio


class NeverRemoves(SqliteIndex):
    async def update(self, project, documents, removed=()):
        await super().update(project, documents)


class IgnoresCase(SqliteIndex):
    async def update(self, project, documents, removed=()):
        await super().update(project.lower(), documents, removed)


class HidesFailures(SqliteIndex):
    async def search(self, project, query, limit):
        return Results((await super().search(project, query, limit)).hits)


class MixesModels(SqliteIndex):
    def __init__(self, url, embedder):
        embedder.model = "any"
        super().__init__(url, embedder)


@pytest.mark.parametrize(
    ("broken", "check", "arguments", "message"),
    [
        (NeverRemoves, "documents_are_kept_replaced_and_removed", (), ""),
        (IgnoresCase, "projects_are_apart", (), "another project"),
        (HidesFailures, "a_failing_embedder_loses_nothing", (), "give the reason"),
        (MixesModels, "another_model_starts_again_and_mixes_nothing", ("other",), "asked for again"),
    ],
)
async def test_the_fault_is_caught(tmp_path, broken, check, arguments, message):
    indexes = []

    def opened(embedder):
        indexes.append(broken(f"sqlite:///{tmp_path}/index.db", embedder))
        return indexes[-1]

    with pytest.raises(AssertionError, match=message or None):
        await getattr(IndexContract(), f"test_{check}")(opened, *arguments)
    for index in indexes:
        await index.aclose()


async def test_an_embedder_that_reorders_is_caught():
    class Sorts:
        async def embed(self, texts):
            return list(map(embeddings.vector, sorted(texts)))

    with pytest.raises(AssertionError, match="its text's place"):
        await EmbedderContract().test_vectors_come_in_the_order_of_the_texts(Sorts())
