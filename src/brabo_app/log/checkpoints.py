"""A folded state, saved so that it need not be folded again. It is disposable, so its form is chosen for speed."""

import io
import pickle
import sys
from typing import TypeVar

S = TypeVar("S")

CHECKPOINT_VERSION = 1
"""Raise it when a fold or a state changes shape: older checkpoints are then ignored."""


class _OnlyTheCore(pickle.Unpickler):
    """The core's classes are pure data, so whatever a store hands back can run no code."""

    def find_class(self, module: str, name: str) -> type:
        found = getattr(sys.modules.get(module), name, None)
        if not (isinstance(found, type) and found.__module__.startswith("brabo_core.")):
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a checkpoint")
        return found


def save(state: object, position: int) -> bytes:
    return pickle.dumps((CHECKPOINT_VERSION, position, state), protocol=5)


def restore(data: bytes, cls: type[S]) -> tuple[S, int] | None:
    """None for one that cannot be used, whatever the reason: the log is folded instead."""
    try:
        version, position, state = _OnlyTheCore(io.BytesIO(data)).load()
    except Exception:
        return None
    return (state, position) if version == CHECKPOINT_VERSION and isinstance(state, cls) else None
