import os
from contextlib import aclosing

import pytest
from support import absent, embeddings

from brabo_adapters.contracts import EmbedderContract, FakeServer
from brabo_adapters.search.embedders import EMBEDDERS
from brabo_core.errors import InfraError
from brabo_core.ports.llm import Endpoint


class TestRemote(EmbedderContract):
    @pytest.fixture(params=["openai", "ollama"])
    async def embedder(self, request):
        with FakeServer(embeddings.answer) as server:
            async with aclosing(EMBEDDERS[request.param](Endpoint(server.url, "test-key"), "small")) as embedder:
                yield embedder


class TestLocal(EmbedderContract):
    @pytest.fixture
    async def embedder(self):
        async with aclosing(EMBEDDERS["local"](Endpoint(environ=os.environ), "")) as embedder:
            try:
                await embedder.embed(["ready"])
            except InfraError as error:
                absent(error.message)
            yield embedder
