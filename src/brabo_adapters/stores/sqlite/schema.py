"""The tables, and how a file is recognised and brought up to date."""

from pathlib import Path
from sqlite3 import Connection

from brabo_core.ports.store import StoreError

APPLICATION_ID = int.from_bytes(b"Brab")

# A file's `user_version` counts the migrations it has had. Add to the end; never edit one.
# Names are UTF-8 in BLOBs, because TEXT is not safe for NUL and lone surrogates.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE streams (id INTEGER PRIMARY KEY, name BLOB NOT NULL UNIQUE)",
        """CREATE TABLE sessions (
            stream INTEGER NOT NULL,
            name BLOB NOT NULL,
            last_seq INTEGER NOT NULL, -- behind for the session of the stream's last record, which has it
            PRIMARY KEY (stream, name)
        ) WITHOUT ROWID""",
        """CREATE TABLE records (
            id INTEGER PRIMARY KEY, -- stream << 32 | position: a stream is one range, and needs no index
            seq INTEGER NOT NULL,
            type BLOB NOT NULL,
            session BLOB NOT NULL,
            thread BLOB NOT NULL,
            actor BLOB NOT NULL,
            at REAL NOT NULL,
            data BLOB NOT NULL
        )""",
        "CREATE INDEX records_by_thread ON records (thread) WHERE thread != x''",
        "CREATE TABLE checkpoints (stream BLOB NOT NULL PRIMARY KEY, data BLOB NOT NULL)",
        """CREATE TABLE private (
            name BLOB NOT NULL PRIMARY KEY,
            padding BLOB NOT NULL, -- pushes the data out to pages of its own, which leave no copy as rows move
            data BLOB NOT NULL
        )""",
    ),
)


def version(db: Connection, path: Path) -> int:
    """0 for a blank file. Refuses, without writing, a file that this code must not touch."""
    application, found, objects = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or found or objects):
        raise StoreError("store_unavailable", f"{path} is another program's database; choose another file.")
    refuse_newer(found, path)
    return int(found)


def refuse_newer(found: int, path: Path) -> None:
    if found > len(MIGRATIONS):
        raise StoreError(
            "store_too_new",
            f"The store {path} has format {found}, past the {len(MIGRATIONS)} known here; upgrade Brabo.",
        )


def migrate(db: Connection, path: Path) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Asked again under the write lock: another process may have migrated first.
        for migration in MIGRATIONS[version(db, path) :]:
            for statement in migration:
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
