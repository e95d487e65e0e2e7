"""The SQL behind each operation. The caller provides the transaction."""

from collections.abc import Collection, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from brabo_adapters.stores.local import conflict
from brabo_adapters.stores.names import decode, encode, prefix_range
from brabo_core.ports.store import NewRecord, Record, StoreError

MAX_POSITION = 2**32 - 1

_TIP = f"""
    SELECT streams.id, ifnull(records.id, 0) & {MAX_POSITION}, session, seq
    FROM streams LEFT JOIN records ON records.id = (
        SELECT max(id) FROM records WHERE id BETWEEN streams.id << 32 AND streams.id << 32 | {MAX_POSITION}
    )
    WHERE name = ?
"""


class _Tip(NamedTuple):
    """A stream and its last record."""

    stream_id: int = 0
    position: int = 0
    session: bytes | None = None
    seq: int = 0


def _tip(db: Connection, stream: str) -> _Tip:
    return _Tip(*db.execute(_TIP, (encode(stream),)).fetchone() or ())


def head(db: Connection, stream: str) -> int:
    return _tip(db, stream).position


def append(db: Connection, stream: str, records: Sequence[NewRecord], expected: int) -> None:
    """A `Conflict` comes before any write, so the transaction stays good for other appends."""
    stream_id, last, session, seq = _tip(db, stream)
    if last != expected:
        raise conflict(stream, head=last, expected=expected)
    if last + len(records) > MAX_POSITION:
        raise StoreError("store_full", f"The stream {stream!r} is at its limit of {MAX_POSITION:,} records.")
    if records and not stream_id:
        db.execute("INSERT INTO streams (name) VALUES (?)", (encode(stream),))
        stream_id = _tip(db, stream).stream_id

    for row_id, record in enumerate(records, (stream_id << 32) + last + 1):
        previous, session = session, encode(record.session)
        if session != previous:
            # A session's count is saved only when another takes over, so most commits write one page.
            if previous is not None:
                db.execute("REPLACE INTO sessions VALUES (?, ?, ?)", (stream_id, previous, seq))
            seq = _saved_seq(db, stream_id, session)
        seq += 1
        names = encode(record.type), session, encode(record.thread), encode(record.actor)
        row = row_id, seq, *names, record.at, record.data
        db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def _saved_seq(db: Connection, stream_id: int, session: bytes) -> int:
    query = "SELECT last_seq FROM sessions WHERE stream = ? AND name = ?"
    row = db.execute(query, (stream_id, session)).fetchone()
    return row[0] if row else 0


def read(
    db: Connection,
    stream: str,
    after: int,
    until: int | None,
    types: Collection[str] | None,
    thread: str | None,
    limit: int | None,
) -> list[Record]:
    stream_id, last, *_ = _tip(db, stream)
    after, until = max(after, 0), last if until is None else min(until, last)
    if after >= until:
        return []
    base = stream_id << 32
    query = "SELECT * FROM records WHERE id > ? AND id <= ?"
    values: list[int | bytes] = [base + after, base + until]
    if types is not None:
        query += f" AND type IN ({', '.join('?' * len(types))})"
        values += map(encode, types)
    if thread is not None:
        # SQLite uses a partial index only when the query repeats its condition.
        query += " AND thread = ? AND thread != x''" if thread else " AND thread = ?"
        values.append(encode(thread))
    rows = db.execute(f"{query} ORDER BY id LIMIT ?", [*values, until if limit is None else limit])
    return [
        Record(row_id - base, seq, decode(type_), decode(session), decode(thread_), decode(actor), at, data)
        for row_id, seq, type_, session, thread_, actor, at, data in rows
    ]


def load_checkpoint(db: Connection, stream: str) -> bytes | None:
    row = db.execute("SELECT data FROM checkpoints WHERE stream = ?", (encode(stream),)).fetchone()
    return row[0] if row else None


def save_checkpoint(db: Connection, stream: str, data: bytes) -> None:
    db.execute("REPLACE INTO checkpoints VALUES (?, ?)", (encode(stream), data))


def streams(db: Connection, prefix: str) -> list[str]:
    rows = db.execute("SELECT name FROM streams WHERE name BETWEEN ? AND ? ORDER BY name", prefix_range(prefix))
    return [decode(name) for (name,) in rows]


def load_private(db: Connection, name: str) -> bytes | None:
    row = db.execute("SELECT data FROM private WHERE name = ?", (encode(name),)).fetchone()
    return row[0] if row else None


def save_private(db: Connection, name: str, data: bytes | None) -> None:
    """The old value's pages are zeroed, but it is still in the file and its WAL until `empty_wal`."""
    db.execute("PRAGMA secure_delete = ON")
    try:
        db.execute("DELETE FROM private WHERE name = ?", (encode(name),))
    finally:
        db.execute("PRAGMA secure_delete = OFF")
    if data is not None:
        db.execute("INSERT INTO private SELECT ?, zeroblob(page_size), ? FROM pragma_page_size", (encode(name), data))


def empty_wal(db: Connection) -> None:
    """Outside any transaction."""
    blocked, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if blocked:
        raise StoreError("store_unavailable", "Another connection keeps the old value in the file; try again.")
