"""The log in PostgreSQL, which processes on several machines may share."""

from brabo_adapters.stores.postgres.store import PostgresStore

__all__ = ["PostgresStore"]
