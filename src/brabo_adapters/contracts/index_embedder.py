"""An embedder for tests, whose vectors can be worked out by hand."""

from collections.abc import Sequence

from brabo_core.errors import InfraError

TOPICS = (("car", "automobile"), ("money", "invoice"), ("rain", "weather"))


class TopicEmbedder:
    """One dimension for each of `TOPICS`, counting its words, and one for a text that has none of them."""

    def __init__(self, model: str = "topics", *, backwards: bool = False, padding: int = 0) -> None:
        self.model = model
        self.asked: list[str] = []
        self.fails_after: int | None = None
        """How many more calls are answered."""
        self._step = -1 if backwards else 1
        self._padding = [0.0] * padding

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        if self.fails_after is not None:
            if not self.fails_after:
                raise InfraError("connection", "The server is away.")
            self.fails_after -= 1
        self.asked += texts
        counts = ([float(sum(map(text.split().count, topic))) for topic in TOPICS] for text in texts)
        return [[*count[:: self._step], float(not any(count)), *self._padding] for count in counts]

    async def aclose(self) -> None:
        pass
