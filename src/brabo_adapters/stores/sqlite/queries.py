"""The SQL behind each operation. The caller provides the transaction."""

from collections.abc import Collection, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from brabo_adapters.stores.local import conflict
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


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogatepass")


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
    if not stream_id:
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
        Record(row_id - base, seq, _decode(type_), _decode(session), _decode(thread_), _decode(actor), at, data)
        for row_id, seq, type_, session, thread_, actor, at, data in rows
    ]


def load_checkpoint(db: Connection, stream: str) -> bytes | None:
    row = db.execute("SELECT data FROM checkpoints WHERE stream = ?", (encode(stream),)).fetchone()
    return row[0] if row else None


def save_checkpoint(db: Connection, stream: str, data: bytes) -> None:
    db.execute("REPLACE INTO checkpoints VALUES (?, ?)", (encode(stream), data))
