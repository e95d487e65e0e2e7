import subprocess
import sys
from contextlib import aclosing, asynccontextmanager

import openai
import pytest
from attrs import evolve
from support import embeddings

from brabo_adapters.contracts import FakeServer, Response
from brabo_adapters.llm.vendors import VENDORS
from brabo_adapters.search.embedders import EMBEDDERS
from brabo_core.errors import Code, InfraError, Refusal
from brabo_core.ports.llm import Endpoint, ProviderError

pytestmark = pytest.mark.anyio
KEY = "sk-a-key-for-this-test"


@asynccontextmanager
async def served(answer=embeddings.answer):
    with FakeServer(answer) as server:
        async with aclosing(EMBEDDERS["openai"](Endpoint(server.url, KEY), "small")) as embedder:
            yield embedder, server.requests


def test_listing_them_is_cheap():
    heavy = "{'httpcore', 'numpy', 'fastembed', 'anyio'} & set(sys.modules)"
    code = f"import sys, brabo_adapters.search.embedders; sys.exit(str({heavy}) if {heavy} else 0)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("vendor", [vendor for vendor in VENDORS if vendor.name in EMBEDDERS], ids=lambda v: v.name)
async def test_each_uses_its_providers_variables(vendor):
    with FakeServer(embeddings.answer) as server:
        environ = {vendor.url_variable: f"{server.url}/v1", vendor.key_variable: KEY}
        async with aclosing(EMBEDDERS[vendor.name](Endpoint(environ=environ), "small")) as embedder:
            assert await embedder.embed(["a", "b"]) == [embeddings.vector("a"), embeddings.vector("b")]
    [request] = server.requests
    assert request.path == ("/api/embed" if vendor.name == "ollama" else "/v1/embeddings")
    assert request.headers["authorization"] == f"Bearer {KEY}" and request.json()["model"] == "small"
    assert embedder.model == f"{vendor.name}:small"


def test_the_fake_server_suits_the_vendors_own_client():
    import ollama

    with FakeServer(embeddings.answer) as server, openai.OpenAI(base_url=server.url, api_key=KEY) as client:
        assert client.embeddings.create(model="m", input=["a"]).data[0].embedding == embeddings.vector("a")
        assert ollama.Client(server.url).embed("m", ["a"]).embeddings == [embeddings.vector("a")]


@pytest.mark.parametrize(("key", "model", "code"), [(None, "small", "missing_key"), (KEY, "", "missing_model")])
def test_what_is_missing_is_named(key, model, code):
    with FakeServer() as server, pytest.raises(Refusal) as refused:
        EMBEDDERS["openai"](Endpoint(server.url, key), model)
    assert refused.value.code == code


async def test_texts_go_in_batches():
    async with served() as (embedder, requests):
        await embedder.embed(["text"] * 130)
    assert [len(request.json()["input"]) for request in requests] == [64, 64, 2]


async def test_only_the_text_that_is_too_long_is_cut():
    async with served() as (embedder, _):
        vectors = await embedder.embed(["a " * 700, "b " * 1000, "c"])
    assert vectors == list(map(embeddings.vector, ["a " * 700, "b " * 500, "c"]))


async def test_a_passing_failure_is_tried_again():
    failures = [None, evolve(Response.json({"error": "slow down"}, 429), headers={"retry-after": "0"})]
    async with served(lambda request: failures.pop() if failures else embeddings.answer(request)) as (embedder, _):
        assert await embedder.embed(["a"]) == [embeddings.vector("a")]


@pytest.mark.parametrize(
    ("response", "code", "tries"),
    [
        (Response.json({"error": {"message": f"Incorrect API key: {KEY}"}}, 401), Code.AUTH, 1),
        (Response.json({"error": {"code": 402, "message": KEY}}), Code.INSUFFICIENT_CREDIT, 1),
        (evolve(Response.json({}, 429), headers={"retry-after": "3600"}), Code.RATE_LIMIT, 1),
        (Response.json({"error": "maximum context length"}, 400), Code.CONTEXT_LENGTH, 1),
        (None, Code.CONNECTION, 2),
        (Response([b"<html>"]), Code.UPSTREAM, 1),
        (Response.json({"data": []}), Code.UPSTREAM, 1),
        (Response.json({"data": [{"embedding": "1234"}]}), Code.UPSTREAM, 1),
        (Response.json({"data": [{"embedding": [[1.0]]}]}), Code.UPSTREAM, 1),
    ],
)
async def test_a_failure_is_named_without_the_key(response, code, tries):
    async with served(lambda request: response) as (embedder, requests):
        with pytest.raises(ProviderError) as failed:
            await embedder.embed(["a"])
    assert (failed.value.code, len(requests)) == (code, tries)
    assert KEY not in f"{failed.value!r} {failed.value.detail}"


def test_the_local_one_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(Refusal, match=r"brabo\[embeddings\]"):
        EMBEDDERS["local"](Endpoint(), "")


async def test_an_unknown_local_model_is_named(tmp_path):
    embedder = EMBEDDERS["local"](Endpoint(environ={"FASTEMBED_CACHE_PATH": str(tmp_path)}), "no-such-model")
    with pytest.raises(InfraError, match="no-such-model"):
        await embedder.embed(["a"])
