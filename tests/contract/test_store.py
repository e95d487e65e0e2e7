from contextlib import AsyncExitStack

import pytest

from brabo_adapters.contracts.store import StoreContract
from brabo_adapters.stores.memory import MemoryStore
from brabo_adapters.stores.sqlite import SqliteStore


class TestMemoryStore(StoreContract):
    pause = 0.02

    @pytest.fixture
    def open_store(self):
        store = MemoryStore()
        return lambda: store


class TestSqliteStore(StoreContract):
    @pytest.fixture
    async def open_store(self, tmp_path):
        async with AsyncExitStack() as opened:

            def open_store():
                store = SqliteStore(f"sqlite:///{tmp_path}/log.db")
                opened.push_async_callback(store.aclose)
                return store

            yield open_store
