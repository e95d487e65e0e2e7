"""A crash at a chosen event, without a process: from there on the store takes nothing, as from one that is dead."""

import threading
import time
from types import SimpleNamespace

import pytest

from brabo_core.ports.store import StoreError
from support.team import who_asks


async def crash(team, type, thread="", *, during=None, after=False, skip=0, recovers=False):
    """Just before an event of that type is appended, or `after`. With `recovers`, only that one append fails."""
    store = team.project._wiring.store
    append, respond, dead = store.append, team.server._respond, False
    lead_rests = threading.Event()
    lead_rests.set()

    async def appending(stream, records, *, expected):
        nonlocal dead, skip
        found = any(record.type == type and record.thread.startswith(thread) for record in records)
        fatal, skip = found and not skip, skip - found
        if dead or (fatal and not after):
            dead = not recovers
            raise StoreError("store_unavailable", "It has crashed.")
        await append(stream, records, expected=expected)
        dead = fatal
        for record in records:
            if record.type in ("work.began", "work.ended") and b'"dev-lead"' in record.data:
                (lead_rests.set if record.type == "work.ended" else lead_rests.clear)()

    def responding(request):
        # The Dev Lead's turn ends while the first developer starts: in order, the crash cuts only the one it aims at.
        if who_asks(request).startswith("dev "):
            lead_rests.wait(30)
        return respond(request)

    store.append, team.server._respond = appending, responding
    with pytest.raises(StoreError, match="It has crashed"):
        await (during or team.run)()
    team.server._respond = respond
    await team.restart()


def move_clock(monkeypatch, module, seconds):
    monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: time.time() + seconds))
