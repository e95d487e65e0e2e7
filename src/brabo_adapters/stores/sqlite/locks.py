"""Locks between processes: each name is one byte of an empty file, locked with `fcntl`.

The kernel frees such a lock when its process dies and gives none to a child, and one descriptor carries any
number of them. But they belong to the whole process, and closing any descriptor of the file drops them all,
so the table of open lock files has to be the whole process's too.
"""

import fcntl
import os
import threading
from collections.abc import Callable
from functools import partial
from hashlib import blake2b

from attrs import define, field

from brabo_adapters.stores.names import encode


@define
class _OpenFile:
    descriptor: int
    locked: set[int] = field(factory=set)


_guard = threading.Lock()
_open_files: dict[tuple[int, str], _OpenFile] = {}
"""By process id and path: a forked child inherits the table, but none of the locks."""


def try_lock(path: str, name: str) -> Callable[[], None] | None:
    """The function that releases the lock, or None if the name is taken. Never waits for a holder."""
    key = os.getpid(), path
    offset = int.from_bytes(blake2b(encode(name), digest_size=8).digest()) >> 2
    with _guard:
        if key not in _open_files:
            _open_files[key] = _OpenFile(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        file = _open_files[key]
        if offset in file.locked:
            return None
        try:
            fcntl.lockf(file.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
            file.locked.add(offset)
        except (BlockingIOError, PermissionError):  # POSIX allows either for a lock that is taken
            return None
        finally:
            _close_if_idle(key)
    return partial(_release, key, offset)


def _release(key: tuple[int, str], offset: int) -> None:
    with _guard:
        file = _open_files[key]
        fcntl.lockf(file.descriptor, fcntl.LOCK_UN, 1, offset)
        file.locked.remove(offset)
        _close_if_idle(key)


def _close_if_idle(key: tuple[int, str]) -> None:
    if not _open_files[key].locked:
        os.close(_open_files.pop(key).descriptor)
