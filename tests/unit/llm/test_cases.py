"""Replies that broke other clients (model-labelled), and bytes captured from real servers."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.llm import CASES, rigged

from brabo_adapters.contracts.provider_server import Response
from brabo_adapters.llm.calls import is_unfinished
from brabo_core.errors import Code
from brabo_core.ports.llm import ProviderError

pytestmark = pytest.mark.anyio

WIRE = [json.loads(line) for line in (CASES / "wire.jsonl").read_text(encoding="utf-8").splitlines()]
CAPTURES = sorted((CASES / "captures").glob("*-*-*"))
PROVIDER_OF = {"openai": "openai-compatible", "anthropic": "anthropic", "native": "ollama"}


def splits(body):
    return ([body[n : n + size] for n in range(0, len(body), size)] for size in (len(body), 1, 7, 113))


@pytest.mark.parametrize("case", WIRE, ids=lambda case: case["id"])
async def test_a_wire_case_is_read_wherever_it_is_split(case):
    async with rigged() as rig:
        for chunks in splits(case["body"].encode()):
            rig.serve(Response(chunks, case["content_type"], case["status"]))
            heard = []
            try:
                reply = await rig.ask(on_text=heard.append)
            except ProviderError as error:
                assert {"error": error.code} == case["expect"]
                continue
            runnable = () if reply.truncated else reply.calls
            calls = [{"name": call.name, "arguments": json.loads(call.arguments)} for call in runnable]
            assert {"text": reply.text, "tool_calls": calls, "truncated": reply.truncated} == case["expect"]
            assert b"".join(piece.encode() for piece in heard) == reply.text.encode()


@pytest.mark.parametrize("path", [p for p in CAPTURES if p.suffix != ".json"], ids=lambda path: path.name)
async def test_a_captured_stream_is_read_wherever_it_is_split(path):
    _, dialect, kind = path.stem.split("-", 2)
    async with rigged(PROVIDER_OF[dialect]) as rig:
        for chunks in splits(path.read_bytes()):
            rig.serve(Response(chunks))
            reply = await rig.ask()
            assert (reply.model, reply.truncated) == ("smol", kind in ("tool-cut", "maxtokens"))
            if kind == "text":
                assert (reply.text, reply.usage.input_tokens, reply.usage.output_tokens) == ("4.", 56, 3)
            elif kind == "tool":
                ((name, arguments),) = [(call.name, json.loads(call.arguments)) for call in reply.calls]
                assert (name, arguments) == ("write_file", {"path": "hello.txt", "content": "hello"})


@pytest.mark.parametrize("path", [p for p in CAPTURES if "-error-" in p.name], ids=lambda path: path.name)
async def test_a_captured_error_has_its_code(path):
    _, dialect, _, kind = path.stem.split("-")
    meanings = {"auth": (401, Code.AUTH), "context": (400, Code.CONTEXT_LENGTH), "model": (404, Code.MODEL_NOT_FOUND)}
    status, code = meanings[kind]
    async with rigged(PROVIDER_OF[dialect]) as rig:
        rig.serve(Response([path.read_bytes()], "application/json", status))
        assert (await rig.failure("on an error")).code is code


@pytest.mark.rule("RN-957")
@pytest.mark.parametrize("name", ["ollama-openai-tool.sse", "ollama-anthropic-tool.sse", "ollama-native-tool.ndjson"])
async def test_a_stream_that_dies_anywhere_before_its_ending_is_an_infrastructure_failure(name):
    body = (CASES / "captures" / name).read_bytes()
    ending = max(body.find(mark) for mark in (b'"finish_reason":"', b'"message_stop"', b'"done":true'))
    async with rigged(PROVIDER_OF[name.split("-")[1]]) as rig:
        for length in range(ending):
            rig.serve(Response([body[:length]], then="end" if length % 20 else "drop"))
            error = await rig.failure(f"after {length} bytes")
            assert (error.code, error.origin) == (Code.CONNECTION, "infra"), length


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@given(VALUES)
def test_every_beginning_of_an_object_is_unfinished(value):
    text = json.dumps({"key": value})
    assert [n for n in range(1, len(text) + 1) if not is_unfinished(text[:n])] == [len(text)]


@pytest.mark.parametrize("text", ["{'key': 1}", '{"a": 1,}', '{"a": 1} t', "key=1", '{"a": b', '{"a": "x\ny"}', ""])
def test_other_malformed_arguments_are_not_unfinished(text):
    assert not is_unfinished(text)
