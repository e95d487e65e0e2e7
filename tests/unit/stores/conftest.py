from contextlib import AsyncExitStack

import pytest
from support import postgres, programs

from brabo_adapters.stores.postgres import PostgresStore

postgres_url, postgres_server, start_program = postgres.postgres_url, postgres.postgres_server, programs.start_program


@pytest.fixture
async def connect():
    async with AsyncExitStack() as opened:

        def connect(url):
            store = PostgresStore(url)
            opened.push_async_callback(store.aclose)
            return store

        yield connect
