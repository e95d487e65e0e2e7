from contextlib import AsyncExitStack

import pytest
from support import postgres

from brabo_adapters.contracts.store import StoreContract
from brabo_adapters.stores.memory import MemoryStore
from brabo_adapters.stores.postgres import PostgresStore
from brabo_adapters.stores.sqlite import SqliteStore

postgres_url = postgres.postgres_url


class TestMemoryStore(StoreContract):
    pause = 0.02

    @pytest.fixture
    def open_store(self):
        store = MemoryStore()
        return lambda: store


class SharedStoreContract(StoreContract):
    @pytest.fixture
    async def open_store(self, url):
        async with AsyncExitStack() as opened:

            def open_store():
                store = self.kind(url)
                opened.push_async_callback(store.aclose)
                return store

            yield open_store


class TestSqliteStore(SharedStoreContract):
    kind = SqliteStore

    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path}/log.db"


class TestPostgresStore(SharedStoreContract):
    kind = PostgresStore

    @pytest.fixture
    def url(self, postgres_url):
        return postgres_url
