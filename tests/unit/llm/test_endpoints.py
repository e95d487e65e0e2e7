"""Settings, connections and `check`."""

import shutil
import ssl
import subprocess
import sys
import threading

import anyio
import pytest
from attrs import evolve
from support import absent
from support.llm import rigged

from brabo_adapters.contracts.provider import HELLO
from brabo_adapters.contracts.provider_server import FakeServer, Response
from brabo_adapters.contracts.provider_wire import ChatCompletionsWire
from brabo_adapters.llm import KEY_VARIABLES, PROVIDERS
from brabo_core.errors import Code, Refusal
from brabo_core.models.cost import Price
from brabo_core.ports.llm import ChatSetup, Endpoint, ProviderError
from brabo_core.turn.messages import UserMessage

pytestmark = pytest.mark.anyio

NOWHERE = "http://127.0.0.1:1"


@pytest.fixture
async def rig():
    async with rigged() as rig:
        yield rig


async def call(name, endpoint):
    provider = PROVIDERS[name](endpoint)
    try:
        return await provider.chat(ChatSetup("m")).reply([UserMessage("Go")])
    finally:
        await provider.aclose()


def test_only_what_is_used_is_imported():
    script = """
import sys
from brabo_adapters.llm import PROVIDERS
from brabo_core.ports.llm import Endpoint
assert not {"httpx", "httpcore", "anyio", "ssl"} & set(sys.modules)
PROVIDERS["openai-compatible"](Endpoint("http://127.0.0.1:1"))
assert not {"httpx", "brabo_adapters.llm.anthropic", "brabo_adapters.llm.ollama"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", sorted(set(PROVIDERS) - {"openai-compatible", "ollama"}))
def test_a_missing_key_names_its_variable(name, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLES[name], "only-the-endpoint-counts")
    with pytest.raises(Refusal, match=KEY_VARIABLES[name]) as refused:
        PROVIDERS[name](Endpoint(NOWHERE))
    assert refused.value.code == "missing_key"


@pytest.mark.parametrize(
    ("url", "key", "code"),
    [
        (None, None, "missing_base_url"),
        ("localhost:8000/v1", None, "invalid_base_url"),
        ("ftp://host/secret", None, "invalid_base_url"),
        ("http://host:secret/v1", None, "invalid_base_url"),
        ("http://[secret", None, "invalid_base_url"),
        ("http://a..b/secret", None, "invalid_base_url"),
        ("http://host/v1\r\nsecret: 1", None, "invalid_base_url"),
        ("http://me:secret@host/v1", None, "invalid_base_url"),
        (NOWHERE, "secret\nmore", "invalid_key"),
        (NOWHERE, "secret…", "invalid_key"),
    ],
)
def test_bad_settings_are_refused_without_being_repeated(url, key, code):
    with pytest.raises(Refusal, match="OPENAI_COMPATIBLE_") as refused:
        PROVIDERS["openai-compatible"](Endpoint(url, key))
    assert refused.value.code == code
    assert "secret" not in refused.value.message


async def test_no_other_vendor_s_key_is_borrowed_and_the_url_keeps_its_query(rig):
    environ = {"OPENAI_API_KEY": "theirs", "OPENAI_COMPATIBLE_BASE_URL": f"{rig.server.url}/v1/?api-version=1"}
    await call("openai-compatible", Endpoint(environ=environ))
    await call("openai-compatible", Endpoint(environ={**environ, "OPENAI_COMPATIBLE_API_KEY": "own\n"}))
    assert [request.headers.get("authorization") for request in rig.sent] == [None, "Bearer own"]
    assert (rig.sent[0].path, rig.sent[0].query) == ("/v1/chat/completions", {"api-version": "1"})


@pytest.mark.rule("RN-909")
async def test_9router_has_its_own_url_needs_a_key_never_compresses_and_is_not_free(rig):
    environ = {"NINE_ROUTER_BASE_URL": rig.server.url}
    with pytest.raises(Refusal, match="NINE_ROUTER_API_KEY"):
        PROVIDERS["9router"](Endpoint(environ=environ))
    provider = PROVIDERS["9router"](Endpoint(environ={**environ, "NINE_ROUTER_API_KEY": "key"}))
    await provider.check("test-model")
    await provider.chat(ChatSetup("test-model")).reply([UserMessage("Go")])
    await provider.aclose()
    assert {request.headers.get("x-9router-token-saver") for request in rig.server.requests} == {"off"}
    assert (await provider.describe("cc/claude-haiku-4-5-20251001")).price == Price.usd(1, 5, 0.1, 1.25)
    assert (await provider.describe("gh/claude-haiku-4.5")).price == Price.usd(1, 5, 0.1, 1.25)
    assert (await provider.describe("cx/gpt-5")).price == Price.usd(1.25, 10, 0.125)
    assert (await provider.describe("my-combo")).price is None


async def test_one_connection_serves_call_after_call(rig):
    for _ in range(3):
        await rig.ask()
    rig.serve(rig.wire.failure(Code.RATE_LIMIT, "Wait"))
    await rig.failure("on a rate limit")
    await rig.provider.models()
    assert len(rig.server.connections) == 1


async def test_no_call_waits_for_another_and_their_connections_are_used_again(rig):
    together = threading.Barrier(150, timeout=15)
    rig.server.answer = lambda request: (together.wait(), rig.wire.reply(HELLO))[1]
    for _ in range(2):
        async with anyio.create_task_group() as group:
            for _ in range(together.parties):
                group.start_soon(rig.ask)
    assert len(rig.server.connections) == together.parties


async def test_a_connection_that_the_server_closed_is_not_used(rig):
    await rig.ask()
    rig.server.close_connections()
    assert (await rig.ask()).text


async def test_a_connection_to_llamacpp_is_not_trusted_to_stay_open(rig):
    rig.serve(evolve(rig.wire.reply(HELLO), headers={"Server": "llama.cpp"}))
    await rig.ask()
    await rig.ask()
    assert len(rig.server.connections) == 2


@pytest.mark.rule("RN-955")
@pytest.mark.parametrize(
    ("warm", "method", "failures", "requests", "succeeds"),
    [(True, "GET", 1, 2, True), (True, "GET", 2, 2, False), (False, "GET", 1, 1, False), (True, "POST", 1, 1, False)],
)
async def test_only_a_get_on_a_pooled_connection_is_repeated_and_once(rig, warm, method, failures, requests, succeeds):
    rig.models = ["only"]
    if warm:
        await rig.ask()
    rig.server.requests.clear()
    answer = rig.server.answer
    rig.server.answer = lambda request: None if len(rig.server.requests) <= failures else answer(request)
    try:
        await (rig.provider.models() if method == "GET" else rig.ask())
    except ProviderError as error:
        assert (error.code, succeeds) == (Code.CONNECTION, False)
    else:
        assert succeeds
    assert [request.method for request in rig.server.requests] == [method] * requests


async def test_the_proxy_variables_are_honoured(rig):
    with FakeServer(lambda request: rig.wire.reply(HELLO)) as proxy:
        environ = {"HTTP_PROXY": proxy.url.replace("//", "//me:p%40ss@")}
        target = rig.server.url.replace("127.0.0.1", "127.1")  # the same server, under a name not known as local
        await call("openai-compatible", Endpoint(target, environ=environ))
        await call("openai-compatible", Endpoint(target, environ={**environ, "NO_PROXY": "other,127.1"}))
        await call("openai-compatible", Endpoint(rig.server.url, environ=environ))
    assert [request.headers["proxy-authorization"] for request in proxy.requests] == ["Basic bWU6cEBzcw=="]
    assert len(rig.sent) == 2


async def test_a_certificate_is_verified_against_the_named_authority(tmp_path):
    if not shutil.which("openssl"):
        absent("openssl is not installed")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    await anyio.run_process([*command.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = FakeServer(lambda request: ChatCompletionsWire().reply(HELLO))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        url = server.url.replace("http", "https")
        trusting = PROVIDERS["openai-compatible"](Endpoint(url, environ={"SSL_CERT_FILE": str(certificate)}))
        for _ in range(2):
            assert (await trusting.chat(ChatSetup("m")).reply([UserMessage("Go")])).text
        await trusting.aclose()
        assert len(server.connections) == 1
        with pytest.raises(ProviderError, match="CERTIFICATE_VERIFY_FAILED"):
            await call("openai-compatible", Endpoint(url))


@pytest.mark.parametrize(
    "answer",
    [*(Response([b"No"], status=s) for s in (400, 404, 405, 501)), Response([b"<html>"]), Response.json({"ok": 1})],
)
async def test_a_server_with_no_catalogue_passes_the_check_with_no_completion(rig, answer):
    rig.wire.catalogue = lambda *_: answer
    await rig.provider.check("anything")
    await rig.provider.describe("anything")
    assert [request.method for request in rig.server.requests] == ["GET"]


async def test_a_model_that_is_not_listed_is_tried_with_one_token(rig):
    await rig.provider.check("an-alias")
    assert [request.json()["max_tokens"] for request in rig.sent] == [1]
    rig.serve(rig.wire.failure(Code.MODEL_NOT_FOUND, "No"))
    with pytest.raises(ProviderError, match=r"no model 'secnod-model'\. It has second-model"):
        await rig.provider.check("secnod-model")


async def test_a_catalogue_that_repeats_its_page_ends(rig):
    rig.wire.catalogue = lambda *_: Response.json({"data": [{"id": "only"}], "has_more": True})
    assert [info.id for info in await rig.provider.models()] == ["only"]
