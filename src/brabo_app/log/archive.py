"""A project's log as a file, to move it between stores, and the check that a log is whole."""

import hashlib
import json
import sys
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from typing import Any

from brabo_app.log.codec import Codec
from brabo_core.errors import Refusal
from brabo_core.flow.events import RunStarted
from brabo_core.ports.store import Conflict, NewRecord, Record, Store, StoreError
from brabo_core.text import shorten

FORMAT = 1
_PAGE = 5000


async def export(store: Store, streams: Sequence[str], private: Sequence[str]) -> AsyncIterator[bytes]:
    """JSON lines. The last holds the digest of the others, so that a cut or edited file is refused."""
    digest = hashlib.sha256()
    async for value in _values(store, streams, private):
        digest.update(line := json.dumps(value, separators=(",", ":")).encode())
        yield line + b"\n"
    yield json.dumps({"sha256": digest.hexdigest()}).encode() + b"\n"


async def restore(store: Store, lines: Iterable[bytes], codec: Codec, addresses: Collection[str] | None) -> list[str]:
    """Nothing is written until all of it has been read. An import that was cut goes on from where it stopped.

    The next run sends keys to the addresses that the log remembers, so they must be among `addresses`, if given.
    """
    streams, private = _read(lines)
    for name, records in streams.items():
        events = (codec.decode(Record(position, 0, *record)) for position, record in enumerate(records, 1))
        runs = [event for event in events if isinstance(event, RunStarted)]
        for address in filter(None, (runs[-1].base_url, runs[-1].git_remote) if runs else ()):
            if addresses is not None and address not in addresses:
                how = "If that address is yours, import it with --trust."
                raise Refusal(
                    "untrusted_export", f"Its next run would send your keys to {shorten(address, 200)}. {how}"
                )
        present = [NewRecord(*record[2:]) async for record in _records(store, name)]
        if present != records[: len(present)]:
            raise Refusal("project_exists", f"The store has another log of {name}; import into one that has none.")
    heads = {name: await store.head(name) for name in streams}
    for name, data in private.items() if not any(heads.values()) else ():  # or what was erased would come back
        await store.save_private(name, data)
    for name, records in streams.items():
        try:
            for head in range(heads[name], len(records), _PAGE):
                await store.append(name, records[head : head + _PAGE], expected=head)
        except Conflict:
            raise Refusal("project_exists", f"{name} was written to during the import.") from None
    return list(streams)


async def verify(store: Store, stream: str, codec: Codec) -> int:
    """How many events it has, if they are numbered with no gap and each can be read."""
    count = 0
    async for record in _records(store, stream):
        codec.decode(record)
        count += 1
    return count


async def _values(store: Store, streams: Sequence[str], private: Sequence[str]) -> AsyncIterator[Any]:
    yield {"brabo_export": FORMAT}
    for stream in streams:
        yield {"stream": stream}
        async for record in _records(store, stream):
            names = (
                _text(name.encode(errors="surrogatepass"))
                for name in (record.type, record.session, record.thread, record.actor)
            )
            yield [*names, record.at, _text(record.data)]
    for name in private:
        if (data := await store.load_private(name)) is not None:
            yield {"private": name, "data": _text(data)}


async def _records(store: Store, stream: str) -> AsyncIterator[Record]:
    """A gap is refused, since an import would number the events afresh and hide it."""
    count, seqs, head = 0, Counter[str](), await store.head(stream)
    while page := await store.read(stream, after=count, until=head, limit=_PAGE):
        for record in page:
            count, seqs[record.session] = count + 1, seqs[record.session] + 1
            if (record.position, record.seq) != (count, seqs[record.session]):
                found, wanted = f"{record.position} (seq {record.seq})", f"{count} (seq {seqs[record.session]})"
                gap = f"event {found} stands where {wanted} should"
                raise StoreError("store_corrupt", f"The log of {stream} has a gap: {gap}.")
            yield record
    if count < head:
        raise StoreError("store_corrupt", f"The log of {stream} ends at event {count}, and should reach {head}.")


def _text(data: bytes) -> str:
    """Byte for byte: JSON would join two lone surrogates that stand side by side into one character."""
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _name(text: str) -> str:
    return sys.intern(_bytes(text).decode(errors="surrogatepass"))


def _read(lines: Iterable[bytes]) -> tuple[dict[str, list[NewRecord]], dict[str, bytes]]:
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
                    records.append(
                        NewRecord(_name(kind), _name(session), _name(thread), _name(actor), at, _bytes(data))
                    )
                case False, False, {"private": str(name), "data": str(data)}:
                    private[name] = _bytes(data)
                case False, False, {"sha256": str(expected)} if expected == digest.hexdigest() and records:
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
