"""A project's log as a file, to move it between stores, and the check that a log is whole."""

import hashlib
import json
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any

from brabo_app.log.codec import Codec
from brabo_core.errors import Refusal
from brabo_core.ports.store import Conflict, NewRecord, Record, Store, StoreError

FORMAT = 1
_PAGE = 5000


async def export(store: Store, streams: Sequence[str], private: Sequence[str]) -> AsyncIterator[bytes]:
    """JSON lines. The last holds the digest of the others, so that a cut or edited file is refused."""
    digest = hashlib.sha256()
    async for value in _values(store, streams, private):
        digest.update(line := json.dumps(value, separators=(",", ":")).encode())
        yield line + b"\n"
    yield json.dumps({"sha256": digest.hexdigest()}).encode() + b"\n"


async def restore(store: Store, lines: Iterable[bytes], codec: Codec) -> list[str]:
    """Nothing is written until all of it has been read. What the store already has of it is left as it is."""
    streams, private = _read(lines, codec)
    for name, records in streams.items():
        present = [NewRecord(*record[2:]) async for record in _records(store, name)]
        if present != records[: len(present)]:
            raise Refusal("project_exists", f"The store has another log of {name}; import into one that has none.")
    for name, data in private.items():
        await store.save_private(name, data)
    for name, records in streams.items():
        try:
            if (head := await store.head(name)) < len(records):
                await store.append(name, records[head:], expected=head)
        except Conflict:
            raise Refusal("project_exists", f"{name} was written to during the import.") from None
    return list(streams)


async def verify(store: Store, stream: str, codec: Codec) -> int:
    """How many events it has, if they are numbered with no gap and each can be read."""
    count, seqs = 0, Counter[str]()
    async for record in _records(store, stream):
        count, seqs[record.session] = count + 1, seqs[record.session] + 1
        if (record.position, record.seq) != (count, seqs[record.session]):
            found, wanted = f"{record.position} (seq {record.seq})", f"{count} (seq {seqs[record.session]})"
            raise StoreError(
                "store_corrupt", f"The log of {stream} has a gap: event {found} stands where {wanted} should."
            )
        codec.decode(record)
    if count < (head := await store.head(stream)) and not await store.read(stream, after=count, limit=1):
        raise StoreError("store_corrupt", f"The log of {stream} ends at event {count}, and should reach {head}.")
    return count


async def _values(store: Store, streams: Sequence[str], private: Sequence[str]) -> AsyncIterator[Any]:
    yield {"brabo_export": FORMAT}
    for stream in streams:
        yield {"stream": stream}
        async for record in _records(store, stream):
            yield [*record[2:-1], record.data.decode(errors="surrogatepass")]
    for name in private:
        if (data := await store.load_private(name)) is not None:
            yield {"private": name, "data": data.decode(errors="surrogatepass")}


async def _records(store: Store, stream: str) -> AsyncIterator[Record]:
    after, head = 0, await store.head(stream)
    while page := await store.read(stream, after=after, until=head, limit=_PAGE):
        for record in page:
            yield record
        after = page[-1].position


def _read(lines: Iterable[bytes], codec: Codec) -> tuple[dict[str, list[NewRecord]], dict[str, bytes]]:
    streams: dict[str, list[NewRecord]] = {}
    private: dict[str, bytes] = {}
    digest, records, whole = hashlib.sha256(), list[NewRecord](), False
    for number, line in enumerate(filter(None, (each.removeprefix(b"\xef\xbb\xbf").strip() for each in lines)), 1):
        try:
            match number == 1, whole, json.loads(line):
                case True, _, {"brabo_export": int(version)} if version > FORMAT:
                    raise Refusal("export_too_new", "A newer Brabo wrote this export; upgrade to import it.")
                case True, _, {"brabo_export": int()}:
                    pass
                case False, False, {"stream": str(name)}:
                    records = streams.setdefault(name, [])
                case False, False, [str(kind), str(session), str(thread), str(actor), float(at), str(data)] if streams:
                    records.append(NewRecord(kind, session, thread, actor, at, data.encode(errors="surrogatepass")))
                    codec.decode(Record(len(records), 0, *records[-1]))
                case False, False, {"private": str(name), "data": str(data)}:
                    private[name] = data.encode(errors="surrogatepass")
                case False, False, {"sha256": str(expected)} if expected == digest.hexdigest():
                    whole = True
                case _:
                    raise ValueError
        except (ValueError, RecursionError):
            raise Refusal(
                "invalid_export", f"Line {number} is not what `brabo export` wrote, or one before it was changed."
            ) from None
        digest.update(line)
    if not whole:
        raise Refusal("invalid_export", "The export is cut short: its last line is missing. Nothing was imported.")
    return streams, private
