"""A provider's embedding endpoint, at the address and with the key that its chat has."""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import anyio

from brabo_adapters.llm.connection import http_for
from brabo_adapters.llm.reading import MALFORMED
from brabo_adapters.llm.vendors import Vendor
from brabo_core.errors import Code, Refusal
from brabo_core.ports.llm import Endpoint, ProviderError

BATCH = 64
_WAITS = {Code.CONNECTION: (0.0,), Code.UPSTREAM: (0.2,), Code.RATE_LIMIT: (1.0, 4.0, 15.0)}
"""Seconds before each further try. They are few, because an index asks again at its next update."""
_LONGEST_WAIT = 30.0
_FITS_ANY_MODEL = 100


class RemoteEmbedder:
    """OpenAI's wire."""

    _path = "/embeddings"

    def __init__(self, vendor: Vendor, endpoint: Endpoint, model: str) -> None:
        if not model:
            raise Refusal("missing_model", f"Name the embedding model: {vendor.name}:MODEL.")
        self.model = f"{vendor.name}:{model}"
        self._name = model
        self._http = http_for(vendor, import_module(vendor.dialect).DIALECT, endpoint)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        accepted = [text.encode(errors="replace").decode() or " " for text in texts]  # an empty one is refused
        vectors = []
        for start in range(0, len(accepted), BATCH):
            vectors += await self._fitting(accepted[start : start + BATCH])
        return vectors

    async def aclose(self) -> None:
        await self._http.aclose()

    def _request(self, texts: Sequence[str]) -> dict[str, object]:
        return {"model": self._name, "input": texts, "encoding_format": "float"}

    def _vectors(self, answer: Any) -> Any:
        return [entry["embedding"] for entry in sorted(answer["data"], key=lambda entry: entry.get("index") or 0)]

    async def _fitting(self, texts: Sequence[str]) -> list[list[float]]:
        """Halves what the model finds too long, or one dense passage would keep all after it from their vectors."""
        try:
            return await self._persisting(texts)
        except ProviderError as error:
            if error.code is not Code.CONTEXT_LENGTH or (len(texts) == 1 and len(texts[0]) <= _FITS_ANY_MODEL):
                raise
        if half := len(texts) // 2:
            return await self._fitting(texts[:half]) + await self._fitting(texts[half:])
        return await self._fitting([texts[0][: len(texts[0]) // 2]])

    async def _persisting(self, texts: Sequence[str]) -> list[list[float]]:
        tries: Counter[Code] = Counter()
        while True:
            try:
                return await self._ask(texts)
            except ProviderError as error:
                waits = _WAITS.get(error.code, ())[tries[error.code] :]
                if not error.transient or not waits or (error.retry_after or 0) > _LONGEST_WAIT:
                    raise
                tries[error.code] += 1
                await anyio.sleep(waits[0] if error.retry_after is None else error.retry_after)

    async def _ask(self, texts: Sequence[str]) -> list[list[float]]:
        failures = self._http.failures
        try:
            answer = await self._http.json(self._path, post=self._request(texts))
            if answer.get("error"):
                raise failures.of_event(answer)
            return [_numbers(vector) for _, vector in zip(texts, self._vectors(answer), strict=True)]
        except MALFORMED:
            what = "sent something that is not one vector for each text; check the base URL and the model."
            raise failures.error(Code.UPSTREAM, what, transient=False) from None


class OllamaEmbedder(RemoteEmbedder):
    _path = "/api/embed"

    def _request(self, texts: Sequence[str]) -> dict[str, object]:
        return {"model": self._name, "input": texts, "truncate": True}

    def _vectors(self, answer: Any) -> Any:
        return answer["embeddings"]


def _numbers(vector: object) -> list[float]:
    if not isinstance(vector, list) or not vector:
        raise TypeError("not a vector")
    return list(map(float, vector))
