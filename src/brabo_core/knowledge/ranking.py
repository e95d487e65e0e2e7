"""Which passages answer a query best. An index only finds candidates, so every index ranks them alike."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

CANDIDATES = 20
"""Of each kind, by words and by meaning."""
MEANING_WEIGHT, WORDS_WEIGHT = 0.6, 0.4
THRESHOLD = 0.2
"""The least score of a passage that has none of the query's words."""
MAX_MATCHES = 6000
"""How many passages an index ranks for one probe, which keeps common words as quick as rare ones."""

_MAX_PROBE_TERMS = 16
_TOGETHER = 3
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's k1 and b


class Probe(NamedTuple):
    """A request for the passages that have any of the terms, or all of them."""

    weights: Mapping[str, float]
    needs_all: bool


def weigh(asked: Mapping[str, Sequence[str]], counts: Mapping[str, int], passages: int) -> dict[str, float]:
    """By rarity. Where a whole identifier is known, its parts together count for less than it does."""
    share = dict.fromkeys(counts, 1.0)
    for whole, parts in sorted(asked.items(), key=lambda item: len(item[0]), reverse=True):
        if whole in counts:
            for part in share.keys() & parts:
                share[part] = min(share[part], share[whole] / (2 * len(parts)))
    return {term: share[term] * math.log(1 + (passages - n + 0.5) / (n + 0.5)) for term, n in counts.items()}


def probes(weights: Mapping[str, float], counts: Mapping[str, int]) -> list[Probe]:
    """The rarest terms find the candidates. When few terms are rare, those that have several are looked for too."""
    rarest = sorted(weights, key=lambda term: (counts[term], term))[:_MAX_PROBE_TERMS]
    affordable = sum(total <= MAX_MATCHES for total in accumulate(counts[term] for term in rarest)) or 1
    chosen = [(rarest[:affordable], False)] if rarest else []
    if affordable < len(rarest[:_TOGETHER]):
        chosen.append((rarest[:_TOGETHER], True))
    return [Probe({term: weights[term] for term in terms}, needs_all) for terms, needs_all in chosen]


def by_words(weights: Mapping[str, float], terms: Sequence[str], usual_length: float) -> float:
    """BM25."""
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / usual_length)
    matched = [term for term in terms if term in weights]
    times = ((term, matched.count(term)) for term in sorted(set(matched)))
    return sum(weights[term] * n / (n + damping) for term, n in times)


def fuse(words: Mapping[int, float], cosines: Mapping[int, float]) -> dict[int, float]:
    """Scores from 0 to 1. A passage that still lacks a vector is taken to be as far as the farthest candidate."""
    best = max(words.values(), default=0.0) or 1.0
    if not cosines:
        return {passage: score / best for passage, score in words.items()}
    farthest = min(cosines.values())
    scores = {
        passage: MEANING_WEIGHT * min(max(cosines.get(passage, farthest), 0.0), 1.0)
        + WORDS_WEIGHT * words.get(passage, 0.0) / best
        for passage in {*words, *cosines}
    }
    return {passage: score for passage, score in scores.items() if words.get(passage) or score >= THRESHOLD}
