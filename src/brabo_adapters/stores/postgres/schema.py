"""A versioned schema, and how it is brought up to date."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from attrs import frozen
from psycopg import AsyncConnection

from brabo_core.ports.store import StoreError

Connection = AsyncConnection[tuple[Any, ...]]

_MIGRATION_LOCK = int.from_bytes(b"Brab")


@frozen
class Schema:
    name: str
    version: int
    scripts_after: Callable[[int], Sequence[str]]
    """What brings an older version to this one. Version 0 is an empty database."""

    def too_new(self) -> StoreError:
        newer = f"has a newer format than the {self.version} known here"
        return StoreError("store_too_new", f"The schema {self.name} {newer}; upgrade Brabo and its dependencies.")

    async def migrate(self, connection: Connection) -> None:
        """The schema must be the connection's `search_path`."""
        if await self._found(connection) == self.version:
            return
        async with connection.transaction():
            await connection.execute("SELECT pg_advisory_xact_lock(%s::int, 0)", [_MIGRATION_LOCK])
            # Asked again under the lock: another process may have migrated first.
            if not (found := await self._found(connection)):
                await self._create(connection)
            for script in self.scripts_after(found):
                await connection.execute(script)
            await connection.execute("UPDATE format SET version = %s", [self.version])

    async def _found(self, connection: Connection) -> int:
        listed = "SELECT count(*) FROM pg_tables WHERE schemaname = %s AND tablename = 'format'"
        if not await _value(connection, listed, self.name):
            return 0
        found: int = await _value(connection, f"SELECT version FROM {self.name}.format")
        if found > self.version:
            raise self.too_new()
        return found

    async def _create(self, connection: Connection) -> None:
        # IF NOT EXISTS would ask for a right that the owner of a ready-made schema may lack.
        if not await _value(connection, "SELECT count(*) FROM pg_namespace WHERE nspname = %s", self.name):
            await connection.execute(f"CREATE SCHEMA {self.name}")
        await connection.execute("CREATE TABLE format (version integer PRIMARY KEY); INSERT INTO format VALUES (0)")


async def _value(connection: Connection, query: str, *values: object) -> Any:
    [[value]] = await (await connection.execute(query, values)).fetchall()
    return value


@cache
def _migrations() -> list[str]:
    """Add a file at the end; never edit one."""
    found = sorted(files(__package__).joinpath("migrations").iterdir(), key=lambda file: file.name)
    return [file.read_text(encoding="utf-8") for file in found]


def store_schema() -> Schema:
    return Schema("brabo", len(_migrations()), lambda found: _migrations()[found:])
