"""A folded state, saved so that it need not be folded again. It is disposable, so its form is chosen for speed."""

import hashlib
import io
import os
import pickle
import sys
from typing import TypeVar

import brabo_core

S = TypeVar("S")


def version_of(package: str) -> bytes:
    """A digest of the sources in a folder. With none to read, no other process's checkpoint can be trusted."""
    found = sorted(f"{folder}/{name}" for folder, _, names in os.walk(package) for name in names if name[-3:] == ".py")
    digest = hashlib.sha256(b"" if found else os.urandom(16))
    for path in found:
        with io.FileIO(path) as source:
            digest.update(source.readall())
    return digest.digest()


# At import, because an upgrade may replace the files under a process that runs on with the old folds.
_VERSION = version_of(brabo_core.__path__[0])


class _OnlyTheCore(pickle.Unpickler):
    """The core's classes are pure data, so whatever a store hands back can run no code."""

    def find_class(self, module: str, name: str) -> type:
        found = getattr(sys.modules.get(module), name, None)
        if not (isinstance(found, type) and found.__module__.startswith("brabo_core.")):
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a checkpoint")
        return found


def save(state: object, position: int) -> bytes:
    return _VERSION + pickle.dumps((position, state), protocol=5)


def restore(data: bytes, cls: type[S]) -> tuple[S, int] | None:
    """None for one that cannot be used, whatever the reason: the log is folded instead."""
    stream = io.BytesIO(data)
    if stream.read(len(_VERSION)) != _VERSION:
        return None
    try:
        position, state = _OnlyTheCore(stream).load()
    except Exception:
        return None
    return (state, position) if isinstance(state, cls) else None
