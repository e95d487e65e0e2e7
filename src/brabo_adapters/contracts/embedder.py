"""What every embedder must do."""

import asyncio
import math
from collections.abc import Sequence

import pytest

from brabo_adapters.contracts.base import Contract
from brabo_core.ports.search import Embedder

_TEXTS = ("The customer pays the invoice by card.", "Rain is expected in the mountains.", "Compile the kernel module.")


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True)) / math.hypot(*one) / math.hypot(*other)


class EmbedderContract(Contract):
    """Give it the fixture `embedder`."""

    @pytest.fixture
    def embedder(self) -> Embedder:
        self._missing("embedder", "the embedder")

    async def test_it_names_its_model(self, embedder: Embedder) -> None:
        before = embedder.model
        await embedder.embed(_TEXTS)
        assert before and embedder.model == before, "an index reads the name once, before any text is embedded"

    async def test_no_texts_give_no_vectors(self, embedder: Embedder) -> None:
        assert list(await embedder.embed([])) == []

    async def test_vectors_come_in_the_order_of_the_texts(self, embedder: Embedder) -> None:
        alone = [(await embedder.embed([text]))[0] for text in _TEXTS]
        together = await embedder.embed(_TEXTS * 50)
        assert len(together) == 150, "there is one vector for each text, however many there are"
        assert all(_cosine(v, alone[n % 3]) > 0.98 for n, v in enumerate(together)), "each is in its text's place"

    async def test_like_texts_are_nearer(self, embedder: Embedder) -> None:
        query, paying, *others = await embedder.embed(["The customer pays by card.", *_TEXTS])
        assert all(_cosine(query, paying) > _cosine(query, other) for other in others), "a vector follows its text"

    async def test_any_text_has_a_vector(self, embedder: Embedder) -> None:
        texts = ["", "\0\x1b[0m\udcff", "ação 東京 🐆", "語" * 2000]
        vectors = await embedder.embed(texts)
        assert len(vectors) == len(texts) and len({len(vector) for vector in vectors}) == 1, "all are of one size"
        assert all(math.isfinite(number) for vector in vectors for number in vector)

    async def test_calls_are_independent(self, embedder: Embedder) -> None:
        expected = await embedder.embed(_TEXTS)
        answers = await asyncio.gather(*(embedder.embed([text]) for text in _TEXTS))
        assert all(_cosine(got, want) > 0.98 for [got], want in zip(answers, expected, strict=True))

    async def test_it_can_be_closed_twice(self, embedder: Embedder) -> None:
        assert await embedder.embed(_TEXTS)
        await embedder.aclose()
        await embedder.aclose()
