"""Opening the index's file, and starting it again when it is of no use."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from brabo_adapters.search.database import FORMAT, tables, vector_tables
from brabo_adapters.stores.sqlite.failures import result_code
from brabo_core.errors import InfraError

APPLICATION_ID = int.from_bytes(b"BrIx")
BUSY_SECONDS = 60.0
_SCHEMA = (*tables("INTEGER PRIMARY KEY AUTOINCREMENT", "WITHOUT ROWID"), *vector_tables("BLOB"))


class OtherFormat(sqlite3.DatabaseError):
    def __init__(self) -> None:
        super().__init__("another version of Brabo keeps rebuilding it")


def is_useless(error: Exception) -> bool:
    if isinstance(error, OtherFormat | UnicodeDecodeError):
        return True
    # A plain SQLITE_ERROR from statements that never vary means that a table is not as it was made.
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
    return isinstance(error, sqlite3.Error) and result_code(error) in damage


class IndexFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._opened: int | None = None

    def was_replaced(self) -> bool:
        return self._identity() != self._opened

    def connect(self) -> sqlite3.Connection:
        with self._alone(), ExitStack() as unless_usable:
            if not self.path.exists():
                self._remove()
                self.path.touch(mode=0o600)
            self._opened = self._identity()
            db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            unless_usable.callback(db.close)
            self._prepare(db)
            unless_usable.pop_all()
            return db

    def discard(self, error: Exception) -> None:
        """Unless another process already has. What is not a database may be someone's file, and is kept aside."""
        with self._alone():
            if self.was_replaced():
                return
            if isinstance(error, sqlite3.Error) and result_code(error) == sqlite3.SQLITE_NOTADB:
                self.path.rename(f"{self.path}.damaged-{os.urandom(4).hex()}")
            self._remove()

    def _prepare(self, db: sqlite3.Connection) -> None:
        [[application]] = db.execute("PRAGMA application_id")
        if application != APPLICATION_ID:
            if application or db.execute("PRAGMA schema_version").fetchone()[0]:
                raise InfraError("index_failed", f"{self.path} is not a search index; choose another file.")
            db.execute("PRAGMA journal_mode = WAL")
            stamp = (f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}")
            db.executescript(";\n".join(("BEGIN IMMEDIATE", *_SCHEMA, *stamp, "COMMIT")))
        db.execute("PRAGMA synchronous = NORMAL")  # a power cut may lose the last update, which is then sent again
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA cache_size = -16000")

    def _identity(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def _remove(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(f"{self.path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)
