"""A title that nearly repeats another is warned of, and never refused."""

import math
from collections.abc import Sequence
from typing import ClassVar

from brabo_core.events import Event
from brabo_core.knowledge.terms import asked
from brabo_core.planning.ids import Titled
from brabo_core.values import frozen

MAX_COMPARED = 100
BY_MEANING, BY_WORDS = 0.80, 0.75


@frozen
class DuplicateChecked(Event):
    """Only when it found one, or could not compare by meaning."""

    type: ClassVar = "backlog.near_duplicate"
    id: str
    like: str = ""
    similarity: float = 0
    skipped: str = ""


def nearest(new: Titled, others: Sequence[Titled], vectors: Sequence[Sequence[float]] = ()) -> DuplicateChecked | None:
    """By shared words, and by meaning too if there are `vectors`: the new title's, then each other's."""
    words = set(asked(new.title))
    scores = [(_shared(words, set(asked(other.title))), BY_WORDS, other.id) for other in others]
    scores += [
        (_cosine(vectors[0], vector), BY_MEANING, other.id) for other, vector in zip(others, vectors[1:], strict=False)
    ]
    close = [(score, id) for score, least, id in scores if score >= least]
    return DuplicateChecked(new.id, max(close)[1], round(max(close)[0], 2)) if close else None


def _shared(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    lengths = math.hypot(*one) * math.hypot(*other)
    return sum(a * b for a, b in zip(one, other, strict=False)) / lengths if lengths else 0
