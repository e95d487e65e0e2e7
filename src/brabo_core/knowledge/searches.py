"""The record of each search."""

import re
from typing import ClassVar

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.knowledge.ranking import MEANING_WEIGHT, THRESHOLD, WORDS_WEIGHT
from brabo_core.ports.search import MAX_QUERY_CHARACTERS, Results
from brabo_core.values import define, frozen

MAX_HITS = 10
MAX_HITS_BYTES = 16 * 1024


@frozen
class RankedHit:
    path: str
    line: int
    score: float


@frozen
class Searched(Event):
    type: ClassVar = "rag.search"
    id: str
    query: str
    hits: tuple[RankedHit, ...]
    milliseconds: int
    weights: tuple[float, ...]
    """Of meaning and of words, and the threshold, as they were."""
    degraded: str = ""


@frozen
class HitRated(Event):
    """An actor's latest vote on a hit replaces their earlier one."""

    type: ClassVar = "rag.feedback"
    search: str
    hit: int
    useful: bool


@frozen
class Indexed(Event):
    type: ClassVar = "rag.indexed"
    merges: int
    changed: int
    problem: str = ""


@define
class Searches:
    hits: list[int] = field(factory=list)
    """How many each search returned."""
    indexed_merges: int = 0

    def apply(self, event: Event, stamp: Stamp) -> None:
        if isinstance(event, Searched):
            self.hits.append(len(event.hits))
        elif isinstance(event, Indexed):
            self.indexed_merges = event.merges

    def record(self, query: str, results: Results, seconds: float) -> Searched:
        hits = tuple(RankedHit(hit.path, hit.line, round(hit.score, 3)) for hit in results.hits)
        weights, id = (MEANING_WEIGHT, WORDS_WEIGHT, THRESHOLD), f"K{len(self.hits) + 1}"
        return Searched(id, query[:MAX_QUERY_CHARACTERS], hits, round(seconds * 1000), weights, results.degraded)

    def rate(self, search: str, hit: int, useful: bool) -> HitRated:
        number = re.fullmatch(r"K([1-9][0-9]{0,8})", search := search.strip().upper())
        if not number or int(number[1]) > len(self.hits):
            raise Refusal("unknown_search", "There is no such search; its id is in its result, such as K1.")
        returned = self.hits[int(number[1]) - 1]
        if not 0 < hit <= returned:
            raise Refusal("unknown_hit", f"{search} returned {returned} hits, numbered from 1.")
        return HitRated(search, hit, useful)


SEARCH_EVENTS = (Searched, HitRated, Indexed)
