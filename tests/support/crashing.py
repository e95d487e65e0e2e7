"""A crash at a chosen event, without a process: from there on the store takes nothing, as from one that is dead."""

import time
from types import SimpleNamespace

import pytest

from brabo_core.ports.store import StoreError


async def crash(team, type, thread="", *, during=None, after=False, skip=0, recovers=False):
    """Just before an event of that type is appended, or `after`. With `recovers`, only that one append fails."""
    store = team.project._wiring.store
    append, dead = store.append, False

    async def appending(stream, records, *, expected):
        nonlocal dead, skip
        found = any(record.type == type and record.thread.startswith(thread) for record in records)
        fatal, skip = found and not skip, skip - found
        if dead or (fatal and not after):
            dead = not recovers
            raise StoreError("store_unavailable", "It has crashed.")
        await append(stream, records, expected=expected)
        dead = fatal

    store.append = appending
    with pytest.raises(StoreError, match="It has crashed"):
        await (during or team.run)()
    await team.restart()


def move_clock(monkeypatch, module, seconds):
    monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: time.time() + seconds))
