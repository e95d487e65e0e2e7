"""One connection to the file: opening it, and running reads and transactions. Every call may block."""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from brabo_adapters.stores.sqlite import schema
from brabo_adapters.stores.sqlite.failures import result_code, store_error
from brabo_core.ports.store import Conflict

BUSY_SECONDS = 30.0

Operation = Callable[[sqlite3.Connection], Any]


class Database:
    """A failure is returned in place of the result, because it is raised in another thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._in_wal_mode = False

    def read(self, operation: Operation) -> object:
        """None while there is no store."""
        try:
            db = self._for_reading()
            return None if db is None else operation(db)
        except Exception as error:
            return self._named(error)

    def write(self, operations: Sequence[Operation]) -> list[object]:
        """The operations share one commit, and so one fsync."""
        try:
            with self._for_writing() as db:
                db.execute("BEGIN IMMEDIATE")
                # A newer Brabo may have migrated the file since it was opened.
                schema.refuse_newer(db.execute("PRAGMA user_version").fetchone()[0], self._path)
                return [_result_or_conflict(operation, db) for operation in operations]
        except Exception as error:
            if len(operations) == 1 or isinstance(error, sqlite3.OperationalError):
                return [self._named(error) for _ in operations]
        # The fault may lie in one operation, which must not fail the others.
        return [self.write([operation])[0] for operation in operations]

    def close(self) -> None:
        if self._db is not None:
            self._db.close()

    def _named(self, error: Exception) -> Exception:
        return store_error(self._path, error) if isinstance(error, sqlite3.Error | OSError) else error

    def _for_reading(self) -> sqlite3.Connection | None:
        if self._db is None and self._path.exists():
            self._db = _open(self._path)
        return self._db

    def _for_writing(self) -> sqlite3.Connection:
        while (db := self._for_reading()) is None:
            _create(self._path)
        if not self._in_wal_mode:
            _enter_wal_mode(db)
            self._in_wal_mode = True
        return db


def _result_or_conflict(operation: Operation, db: sqlite3.Connection) -> object:
    try:
        return operation(db)
    except Conflict as error:
        return error


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS, isolation_level=None)


def _open(path: Path) -> sqlite3.Connection | None:
    """None for a blank file, which a read leaves as it is."""
    with ExitStack() as unless_usable:
        db = _connect(path)
        unless_usable.callback(db.close)
        version = schema.version(db, path)
        if not version:
            return None
        db.execute("PRAGMA synchronous = FULL")
        # A short log is soon written over in place, and that fsync costs a third of one that grows the file.
        db.execute("PRAGMA wal_autocheckpoint = 100")
        if version < len(schema.MIGRATIONS):
            schema.migrate(db, path)
        unless_usable.pop_all()
        return db


def _create(path: Path) -> None:
    path = Path(os.path.realpath(path))
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
    # Closing any descriptor of a database drops the locks that other connections of this process have on
    # it, so the private, empty file is made under another name.
    blank = path.with_name(f".{os.urandom(8).hex()}")
    blank.touch(mode=0o600, exist_ok=False)
    try:
        with suppress(FileExistsError):
            path.hardlink_to(blank)
    finally:
        blank.unlink()
    db = _connect(path)
    try:
        schema.migrate(db, path)
    finally:
        db.close()


def _enter_wal_mode(db: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this change needs."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if result_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.005)
