"""A model on this machine, through fastembed. It is downloaded from Hugging Face at its first use."""

import os
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

import anyio
from platformdirs import user_cache_path

from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.llm import Endpoint

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""23 MB, for English. Any model in fastembed's own list can be named instead."""

_loading = threading.Lock()


class LocalEmbedder:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        if not find_spec("fastembed"):
            raise Refusal("missing_extra", "The local embedder needs an extra: pip install 'brabo[embeddings]'.")
        self._name = model or DEFAULT_MODEL
        self.model = f"local:{self._name}"
        self._folder = endpoint.environ.get("FASTEMBED_CACHE_PATH") or str(user_cache_path("brabo") / "models")
        self._loaded: TextEmbedding | None = None

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return await anyio.to_thread.run_sync(self._embed, texts, abandon_on_cancel=True) if texts else []

    async def aclose(self) -> None:
        self._loaded = None

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            with _loading:  # fastembed's list of models is shared by the whole process
                model = self._loaded = self._loaded or _load(self._name, self._folder)
            # One at a time: a quantised model's vector would otherwise depend on the rest of its batch.
            vectors = model.embed([text.encode(errors="replace").decode() for text in texts], batch_size=1)
            return [vector.tolist() for vector in vectors]
        except Exception as error:  # the hub's client, the tokenizer and the runtime share no base class
            raise InfraError("embedder_failed", f"The local model {self._name} cannot be used: {error}") from error


def _load(name: str, folder: str) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name == DEFAULT_MODEL and all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            name,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=name),
            dim=384,
            model_file="onnx/model_quantized.onnx",
        )
    # The runtime's threads spin while they wait for each other, so taking every core is slower when others are busy.
    return TextEmbedding(name, cache_dir=folder, threads=min(max((os.cpu_count() or 1) // 2, 1), 4))
