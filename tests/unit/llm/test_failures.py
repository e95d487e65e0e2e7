import json
import time
from email.utils import formatdate

import pytest
from attrs import evolve
from support.llm import KEY, rigged

from brabo_adapters.contracts.provider_server import Response
from brabo_adapters.contracts.provider_wire import event
from brabo_core.errors import Code
from brabo_core.ports.llm import Endpoint

pytestmark = pytest.mark.anyio


async def failure(status, message, headers=None, provider="openrouter", **fields):
    async with rigged(provider) as rig:
        rig.serve(evolve(Response.json({"error": {"message": message, **fields}}, status), headers=headers or {}))
        return await rig.failure("on an error")


@pytest.mark.rule("RN-730")
async def test_the_status_decides_that_credit_ran_out():
    unpaid = await failure(402, "The maximum context length is exceeded; rate limit")
    assert (unpaid.code, unpaid.transient) == (Code.INSUFFICIENT_CREDIT, False)
    assert (await failure(500, "Insufficient credits")).code is Code.UPSTREAM


async def test_credit_held_by_calls_in_flight_is_a_rate_limit():
    error = await failure(402, "In-flight budget", {"Retry-After": "3"})
    assert (error.code, error.transient, error.retry_after) == (Code.RATE_LIMIT, True, 3)


@pytest.mark.rule("RN-886")
async def test_a_spent_budget_is_no_credit_and_says_its_limit_spend_and_reset():
    facts = {"limit_usd": 50, "spend_usd": 50.12, "resets_at": "2027-02-01T00:00:00Z"}
    metadata = {"limit_source": "openrouter_guardrail_budget", **facts}
    error = await failure(403, "Budget limit exceeded", {"Retry-After": "60"}, metadata=metadata)
    assert (error.code, error.transient) == (Code.INSUFFICIENT_CREDIT, False)
    assert "limit $50, spent $50.12, resets at 2027-02-01T00:00:00Z" in error.message
    assert (await failure(403, "Forbidden", metadata=metadata)).code is Code.INSUFFICIENT_CREDIT
    assert (await failure(403, "Forbidden")).code is Code.AUTH


@pytest.mark.rule("RN-739")
async def test_the_diagnosis_is_long_and_the_message_short():
    error = await failure(402, "x" * 1000, metadata={"reason": "insufficient_credits"})
    assert json.loads(error.detail)["error"]["metadata"] == {"reason": "insufficient_credits"}
    assert len(error.message) == 300
    assert len((await failure(500, "x" * 100_000)).detail) == 4000


@pytest.mark.parametrize(
    ("status", "message", "code", "transient"),
    [
        (400, "Unknown parameter: 'stream_options'", Code.UPSTREAM, False),
        (422, "tools.0.name is required", Code.UPSTREAM, False),
        (403, "Your input was flagged by moderation", Code.UPSTREAM, False),
        (503, "Loading model", Code.UPSTREAM, True),
        (504, "Gateway timeout", Code.TIMEOUT, True),
        (400, "This model's maximum context length is 8192 tokens", Code.CONTEXT_LENGTH, False),
        (400, "The input token count (9) exceeds the maximum number of tokens", Code.CONTEXT_LENGTH, False),
        (400, "The model `gone` does not exist", Code.MODEL_NOT_FOUND, False),
        (400, "You have reached your specified API usage limits", Code.INSUFFICIENT_CREDIT, False),
    ],
)
async def test_an_error_has_its_code_and_the_server_s_words(status, message, code, transient):
    error = await failure(status, message)
    assert (error.code, error.transient) == (code, transient)
    assert message in error.message


@pytest.mark.parametrize(("value", "seconds"), [("1.5", 1.5), ("-4", 0), ("nan", None), ("soon", None), ("", None)])
async def test_retry_after_in_seconds(value, seconds):
    assert (await failure(429, "Wait", {"Retry-After": value})).retry_after == seconds


async def test_retry_after_as_a_date():
    error = await failure(503, "Wait", {"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    assert 3000 < error.retry_after <= 3600


@pytest.mark.parametrize(
    ("provider", "chunk", "code"),
    [
        ("anthropic", event({"type": "error", "error": {"type": "overloaded_error"}}), Code.UPSTREAM),
        ("anthropic", event({"type": "error", "error": {"type": "rate_limit_error"}}), Code.RATE_LIMIT),
        ("ollama", b'{"error": "the runner stopped"}\n', Code.UPSTREAM),
        ("openai", b'error: {"code": 503, "message": "busy"}\n\n', Code.UPSTREAM),
        ("openai", event({"choices": [{"finish_reason": "error", "error": {"code": 429}}]}), Code.RATE_LIMIT),
    ],
)
async def test_an_error_in_the_middle_of_a_stream(provider, chunk, code):
    async with rigged(provider) as rig:
        rig.serve(Response([*rig.first_half().chunks, chunk]))
        error = await rig.failure("on an error event")
    assert (error.code, error.transient) == (code, True)


async def test_no_part_of_the_key_survives_where_the_text_is_shortened():
    for padding in (235, 3965):
        error = await failure(401, "x" * padding + KEY)
        assert KEY[:6] not in error.message + error.detail


async def test_a_key_is_removed_in_its_escaped_form_too():
    async with rigged() as rig:
        rig.provider = rig.subject.factory(Endpoint(rig.server.url, 'secret/with"marks'))
        rig.serve(Response([rb'{"error": "bad key secret\/with\"marks"}'], status=401))
        error = await rig.failure("on a wrong key")
        await rig.provider.aclose()
    assert "secret" not in error.message + error.detail


async def test_a_redirect_is_named_and_not_followed():
    async with rigged() as rig:
        rig.serve(Response([], status=308, headers={"Location": f"{rig.server.url}/moved"}))
        error = await rig.failure("on a redirect")
    assert "/moved" in error.message
    assert (error.transient, len(rig.server.requests)) == (False, 1)
