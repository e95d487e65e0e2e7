"""The log in one SQLite file, which several processes may share."""

from brabo_adapters.stores.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
