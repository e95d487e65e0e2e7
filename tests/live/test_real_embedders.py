"""Both embedding wires against a real Ollama, serving all-MiniLM-L6-v2 as `minilm`."""

import os
from contextlib import aclosing

import pytest

from brabo_adapters.contracts import EmbedderContract
from brabo_adapters.search.embedders import EMBEDDERS
from brabo_core.errors import Code
from brabo_core.ports.llm import Endpoint, ProviderError

URL = os.environ.get("BRABO_TEST_EMBEDDINGS_URL")


class TestOllama(EmbedderContract):
    __test__ = bool(URL)

    @pytest.fixture(params=["ollama", "openai-compatible"])
    def name(self, request):
        return request.param

    @pytest.fixture
    async def embedder(self, name):
        async with aclosing(EMBEDDERS[name](Endpoint(f"{URL}/v1"), "minilm")) as embedder:
            yield embedder

    async def test_an_unknown_model_is_named(self, name):
        async with aclosing(EMBEDDERS[name](Endpoint(f"{URL}/v1"), "absent")) as embedder:
            with pytest.raises(ProviderError) as failed:
                await embedder.embed(["text"])
        assert failed.value.code is Code.MODEL_NOT_FOUND
