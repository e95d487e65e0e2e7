import asyncio
import traceback
from contextlib import aclosing

import pytest
from support import postgres

from brabo_adapters.contracts.index import found, put
from brabo_adapters.contracts.index_embedder import TopicEmbedder
from brabo_adapters.search.postgres import PostgresIndex
from brabo_core.errors import InfraError

pytestmark = pytest.mark.anyio
postgres_url, postgres_server = postgres.postgres_url, postgres.postgres_server


async def test_without_pgvector_it_is_lexical_and_says_why(postgres_url):
    """A role that may not create the extension stands where a server without it does."""
    role = f"plain_{postgres_url.rpartition('/')[2]}"
    postgres.sql(postgres_url, f"CREATE ROLE {role} LOGIN PASSWORD '{postgres.PASSWORD}'")
    postgres.sql(postgres_url, f"GRANT CREATE ON SCHEMA public TO {role}")
    embedder = TopicEmbedder()
    async with aclosing(PostgresIndex(postgres_url.replace("//brabo:", f"//{role}:"), embedder)) as index:
        await put(index, {"a": "car"})
        results = await index.search("p", "car", 5)
        assert results.hits and "pgvector" in results.degraded
        assert await index.versions("p") == {"a": "1"} and not embedder.asked


@pytest.mark.parametrize("damage", ["UPDATE brabo_search_format SET format = 99", "DROP TABLE brabo_search_counts"])
async def test_useless_tables_are_built_again_and_others_left(postgres_url, damage):
    postgres.sql(postgres_url, "CREATE TABLE precious AS SELECT 1")
    async with aclosing(PostgresIndex(postgres_url, None)) as index:
        await put(index, {"a": "apple"})
        assert await found(index, "apple") == ["a"]
        postgres.sql(postgres_url, damage)
        assert await found(index, "apple") == [] and await index.versions("p") == {}
        await put(index, {"b": "apple"})
        assert await found(index, "apple") == ["b"]
    assert postgres.sql(postgres_url, "TABLE precious") == [(1,)]


async def test_an_absent_server_is_named_and_a_restart_goes_unnoticed(postgres_server):
    async with aclosing(PostgresIndex(postgres_server.url(), None)) as index:
        await put(index, {"a": "apple"})
        await asyncio.to_thread(postgres_server.stop)
        with pytest.raises(InfraError) as failed:
            await found(index, "apple")
        assert failed.value.code == "index_failed" and failed.value.__context__ is None
        assert postgres.PASSWORD not in "".join(traceback.format_exception(failed.value))
        await asyncio.to_thread(postgres_server.start)
        await put(index, {"b": "apple"})
        assert await found(index, "apple") == ["a", "b"]
