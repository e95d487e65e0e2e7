import pytest
from support import absent, postgres

from brabo_adapters.contracts import IndexContract
from brabo_adapters.search.postgres import PostgresIndex
from brabo_adapters.search.sqlite import SqliteIndex

postgres_url = postgres.postgres_url


class TestSqlite(IndexContract):
    @pytest.fixture
    def open_index(self, tmp_path):
        return lambda embedder: SqliteIndex(f"sqlite:///{tmp_path}/index.db", embedder)


class TestPostgres(IndexContract):
    @pytest.fixture
    def open_index(self, postgres_url):
        if not postgres.sql(postgres_url, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            absent("this PostgreSQL has no pgvector; set BRABO_TEST_POSTGRES to the bin folder of one that has")
        return lambda embedder: PostgresIndex(postgres_url, embedder)
