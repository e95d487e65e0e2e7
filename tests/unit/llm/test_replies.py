import json

import pytest
from attrs import evolve
from support.llm import completion, rigged

from brabo_adapters.contracts.provider import HELLO
from brabo_adapters.contracts.provider_server import Response
from brabo_adapters.contracts.provider_wire import event
from brabo_core.errors import Code
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import MAX_REPLY_CHARACTERS

pytestmark = pytest.mark.anyio


@pytest.fixture
async def rig():
    async with rigged() as rig:
        yield rig


def fragment(arguments="", name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


A, B = '{"k":"a"}', '{"k":"b"}'


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        ([fragment(A, "f"), fragment(B, "f")], [A, B]),
        ([fragment(A, "f", index=0, id="x"), fragment("", "f", index=0, id="x"), fragment(B, index=0)], [A, B]),
        ([fragment(A, "f", index=0, id="x"), fragment(A, "f", index=0, id="y")], [A, A]),
        ([fragment(A, "f", index=0), fragment(A, "f", index=1)], [A, A]),
        ([fragment(A, "f", index=0), fragment("", "f", index=0)], [A]),
        ([fragment(A[:3], index=0, name="f"), fragment(A[3:], index=0), fragment('{"k": "a"}', index=0)], [A]),
        ([fragment("{}", "f", index=0), fragment(A[:3], index=0), fragment(A[3:], index=0)], [A]),
        ([fragment("{}", "f", index=0, id="x"), fragment(A, "f", index=0, id="x")], [A]),
        ([fragment(A[:3], "f", index=0, id="x"), fragment(A[3:], "f", index=0, id="y")], [A]),
        ([fragment("", "f", id="x"), fragment("", "f", id="y"), fragment(A, id="x"), fragment(B, id="y")], [A, B]),
        (
            [fragment(name="f", index=0), fragment(name="f", index=1), fragment(B, index=1), fragment(A, index=0)],
            [A, B],
        ),
        ([fragment('{"k":', "f", index=0), fragment('{"k":1}', index=0), fragment("}", index=0)], ['{"k":{"k":1}}']),
        ([fragment('{"k":"\ud83c', "f", index=0), fragment('\udf31"}', index=0)], ['{"k":"🌱"}']),
        ([fragment("{'k': 1}", "f", index=0)], ["{'k': 1}"]),
    ],
)
async def test_fragments_become_calls(rig, fragments, expected):
    events = [{"choices": [{"delta": delta}]} for delta in fragments]
    rig.serve(Response([*(f"data: {json.dumps(e)}\n\n".encode() for e in events), b"data: [DONE]\n\n"]))
    reply = await rig.ask()
    assert [(call.name, call.arguments) for call in reply.calls] == [("f", text) for text in expected]
    assert not reply.truncated


async def test_a_cut_reply_keeps_its_calls(rig):
    rig.serve(completion(fragment(A, "f", index=0), fragment('{"k":"', "g", index=1), finish="length"))
    reply = await rig.ask()
    assert reply.truncated
    assert [call.name for call in reply.calls] == ["f", "g"]


@pytest.mark.parametrize(
    "body",
    [
        b'\xef\xbb\xbfdata:{"choices":[{"delta":{"content":"Hi"}}]}\n\ndata:[DONE]',
        b'id: 1\nretry: 5\ndata: {"choices":\ndata: [{"delta":{"content":"Hi"}}]}\n\ndata:\n\ndata: [DONE]\n\n',
        b'data: {"choices":[{"delta":{"content":"Hi"}}]}\r\rdata: [DONE]\r\r',
        json.dumps({"choices": [{"message": {"content": "Hi"}}]}, indent=2).encode(),
    ],
)
async def test_every_legal_framing_is_read(rig, body):
    rig.serve(Response([body[:2], body[2:]]))
    assert (await rig.ask()).text == "Hi"


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Welcome</html>",
        b'{"status": "ok"}',
        b"data: nonsense\n\n",
        b"data: [1]\n\n",
        b'data: {"choices":[{"delta":{"content":7}}]}\n\n',
        b'data: {"choices":[],"usage":{"prompt_tokens":"many"}}\n\n',
        b'data: {"choices":[{"delta":{"content":"\xff"}}]}\n\n',
    ],
)
async def test_what_is_not_a_reply_is_the_server_s_failure(rig, body):
    rig.serve(Response([body]))
    error = await rig.failure("on nonsense")
    assert error.code is Code.UPSTREAM
    assert body.removeprefix(b"data:").strip().decode(errors="replace") in error.detail


async def test_a_filtered_reply_is_not_an_answer(rig):
    rig.serve(completion({"content": "Half"}, finish="content_filter"))
    error = await rig.failure("when the filter stops a reply")
    assert (error.code, error.transient) == (Code.UPSTREAM, False)


@pytest.mark.parametrize("delta", [{"content": "x" * 10**6}, {"reasoning": "x" * 10**6}, fragment("x" * 10**6)])
async def test_an_endless_reply_is_closed(rig, delta):
    chunks = [event({"choices": [{"delta": delta}]})] * (MAX_REPLY_CHARACTERS // 10**6 + 1)
    rig.serve(Response(chunks, then="stall"))
    assert (await rig.failure("past the limit")).code is Code.REPLY_TOO_LARGE
    assert await rig.saw_hang_up()


@pytest.mark.parametrize("then", ["stall", "drop"])
async def test_what_happens_after_the_end_marker_does_not_spoil_the_reply(rig, then):
    rig.serve(evolve(rig.wire.reply(HELLO), then=then))
    assert (await rig.ask()).text == "".join(HELLO.text)


async def test_usage_keeps_its_parts_and_only_openrouter_s_cost_counts(rig):
    parts = {"prompt_tokens_details": {"cached_tokens": 0}, "completion_tokens_details": {"reasoning_tokens": 3}}
    rig.serve(completion({"content": "Hi"}, usage={"prompt_tokens": 9, "completion_tokens": 5, "cost": 1, **parts}))
    reply = await rig.ask()
    assert (reply.usage, reply.generation) == (Usage(9, 5, 0, None, 3), "")
    rig.serve(completion({"content": "Hi"}))
    assert (await rig.ask()).usage is None
