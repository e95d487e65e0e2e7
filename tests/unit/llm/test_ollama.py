import pytest
from support.llm import rigged

from brabo_adapters.contracts.provider_server import Response
from brabo_adapters.llm import PROVIDERS
from brabo_adapters.llm.ollama import host
from brabo_core.errors import Refusal
from brabo_core.models.cost import Price
from brabo_core.ports.llm import Endpoint

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("longest", "parameters", "environ", "window"),
    [
        (8192, "", {}, 8192),
        (262_144, "", {}, 32_768),
        (262_144, "", {"OLLAMA_CONTEXT_LENGTH": "65536"}, 65_536),
        (262_144, "stop  x\nnum_ctx     16384", {}, 16_384),
    ],
)
async def test_the_window_that_is_described_is_the_one_that_is_sent(longest, parameters, environ, window):
    facts = {"general.architecture": "qwen3", "qwen3.context_length": longest}
    async with rigged("ollama") as rig:
        rig.wire.catalogue = lambda *_: Response.json({"model_info": facts, "parameters": parameters})
        rig.provider = rig.build(environ=environ)
        assert (await rig.provider.describe("test-model")).context_window == window
        await rig.ask()
    assert rig.sent[0].json()["options"] == {"num_ctx": window, "num_predict": 4096}


async def test_the_server_is_never_left_to_cut_the_prompt():
    async with rigged("ollama") as rig:
        await rig.ask()
        await rig.ask(context_window=2048)
    bodies = [request.json() for request in rig.sent]
    assert [(b["options"]["num_ctx"], b["truncate"], b["shift"]) for b in bodies] == [
        (32_768, False, False),
        (2048, False, False),
    ]


@pytest.mark.parametrize(
    ("model", "hosted", "price"),
    [
        ("qwen3:8b", False, Price(0, 0)),
        ("qwen3:8b", True, None),
        ("gpt-oss:120b-cloud", False, None),
        ("glm-4.6:cloud", False, None),
    ],
)
async def test_only_a_model_that_runs_on_this_machine_is_free(model, hosted, price):
    async with rigged("ollama") as rig:
        rig.models = [model]
        url = "http://ollama.example" if hosted else rig.server.url  # the fake answers for that name, as its proxy
        provider = PROVIDERS["ollama"](Endpoint(url, environ={"HTTP_PROXY": rig.server.url}))
        infos = [await provider.describe(model), *await provider.models()]
        await provider.aclose()
    assert [info.price for info in infos] == [price, price]


async def test_a_window_that_is_not_a_number_is_refused():
    async with rigged("ollama") as rig:
        with pytest.raises(Refusal, match="OLLAMA_CONTEXT_LENGTH"):
            await rig.build(environ={"OLLAMA_CONTEXT_LENGTH": "32k"}).describe("test-model")


async def test_ollama_s_own_variable_is_followed_and_no_key_is_needed():
    async with rigged("ollama") as rig:
        rig.models = ["smol:latest"]
        provider = PROVIDERS["ollama"](Endpoint(environ={"OLLAMA_HOST": f"{rig.server.url}/v1/"}))
        await provider.check("smol")
        await provider.aclose()
    assert [(r.path, r.headers.get("authorization")) for r in rig.server.requests] == [("/api/tags", None)]


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("box", "http://box:11434"),
        ("box:80", "http://box:80"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("https://box", "https://box"),
    ],
)
def test_the_short_forms_of_the_host(value, url):
    assert host({"OLLAMA_HOST": value}) == url
