"""The checks that every provider must pass, whatever its dialect, against a server on loopback."""

import json
import re
import threading
from base64 import b64encode
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import anyio
import pytest
from attrs import evolve, frozen

from brabo_adapters.contracts.base import Contract
from brabo_adapters.contracts.provider_server import FakeServer, Request, Response
from brabo_adapters.contracts.provider_wire import USUAL_STATUS, ChatCompletionsWire, Said, Wire
from brabo_core.errors import Code
from brabo_core.models.reasoning import Reasoning
from brabo_core.ports.llm import ChatSetup, Endpoint, Provider, ProviderError, Reply, ToolSpec
from brabo_core.turn.messages import AssistantMessage, Attachment, Message, Note, ToolCall, ToolResult, UserMessage

__all__ = ["ChatCompletionsWire", "ProviderContract", "Request", "Response", "Said", "Subject", "Wire"]

KEY = "sk-contract-0123456789abcdef"
HELLO = Said(text=("Hello, ", "café 木 🌱"))
LOOKUP = ToolSpec("lookup", "Find-a-record", {"type": "object", "properties": {"record_key": {"type": "string"}}})
CALLS = (ToolCall("c1", "lookup", '{"record_key": "alpha"}'), ToolCall("c2", "lookup", '{"record_key": "é"}'))


@frozen
class Subject:
    factory: Callable[[Endpoint], Provider]
    wire: Wire
    model: str = "test-model"
    """A model for which everything that the provider declares is in effect."""
    patience: float = 20.0
    """Seconds that the suite waits for something that should happen at once."""


class Rig:
    """A provider, and the server that it calls."""

    def __init__(self, subject: Subject, server: FakeServer) -> None:
        self.subject, self.server, self.wire = subject, server, subject.wire
        self.models = ["first-model", "second-model", "third-model", "fourth-model", subject.model]
        self._built: list[Provider] = []
        self.provider = self.build()
        self.serve(HELLO)

    def build(self, **settings: Any) -> Provider:
        self._built.append(self.subject.factory(Endpoint(self.server.url, KEY, **settings)))
        return self._built[-1]

    def serve(self, answer: Said | Response | None) -> None:
        response = self.wire.reply(answer) if isinstance(answer, Said) else answer
        self.server.answer = lambda r: response if self.wire.is_chat(r) else self.wire.catalogue(r, self.models)

    def first_half(self, **changes: Any) -> Response:
        """`HELLO`, up to its first piece of text."""
        whole = self.wire.reply(HELLO)
        chunks = list(whole.chunks)
        last = next((n for n, chunk in enumerate(chunks[:-1]) if b"Hello" in chunk), None)
        assert last is not None, "Wire.reply must give each piece of text a chunk, legibly, and the ending a later one"
        return evolve(whole, chunks=chunks[: last + 1], **changes)

    async def ask(self, *messages: Message, on_text: Any = None, on_reasoning: Any = None, **setup: Any) -> Reply:
        chat = self.provider.chat(ChatSetup(self.subject.model, **setup))
        with anyio.move_on_after(self.subject.patience):
            return await chat.reply(messages or [UserMessage("Say-hello")], on_text, on_reasoning)
        pytest.fail("the call hung; it must return or raise once the server has finished or stalled")

    async def failure(self, when: str) -> ProviderError:
        try:
            reply = await self.ask()
        except ProviderError as error:
            return error
        except Exception as error:
            raise AssertionError(f"{when}, the call must raise ProviderError; it raised {error!r}") from error
        pytest.fail(f"{when}, the call must raise ProviderError; it returned {reply}")

    async def saw_hang_up(self) -> bool:
        return await anyio.to_thread.run_sync(self.server.hung_up.wait, self.subject.patience)

    def needs(self, capability: str) -> None:
        if not getattr(self.provider.capabilities, capability):
            pytest.skip(f"{self.provider.name} does not declare {capability}")

    @property
    def sent(self) -> list[Request]:
        return [request for request in self.server.requests if self.wire.is_chat(request)]

    async def aclose(self) -> None:
        for provider in self._built:
            await provider.aclose()


class ProviderContract(Contract):
    """Subclass it and define the fixture `subject`, which returns `Subject(your_factory, YourWire())`."""

    @pytest.fixture
    def subject(self) -> Subject:
        self._missing("subject", "Subject(your_factory, YourWire())")

    @pytest.fixture
    async def rig(self, subject: Subject, monkeypatch: pytest.MonkeyPatch) -> AsyncIterator[Rig]:
        monkeypatch.setenv("no_proxy", "127.0.0.1")  # or an HTTP library sends loopback calls to the machine's proxy
        with FakeServer() as server:
            rig = Rig(subject, server)
            yield rig
            await rig.aclose()

    async def test_a_reply_has_its_text_and_usage(self, rig: Rig) -> None:
        reply = await rig.ask()
        assert reply.text == "".join(HELLO.text), "the pieces of text must be joined, unchanged"
        assert not reply.calls and not reply.truncated, "a plain reply has no calls and is not truncated"
        counts = reply.usage and (reply.usage.input_tokens, reply.usage.output_tokens)
        assert counts == (11, 7), "budgets are kept from the server's token counts"

    async def test_text_is_delivered_as_it_arrives(self, rig: Rig) -> None:
        pieces: list[str] = []
        heard, in_time = threading.Event(), []
        whole, first = rig.wire.reply(HELLO), list(rig.first_half().chunks)

        def chunks() -> Iterator[bytes]:
            yield from first
            in_time.append(heard.wait(rig.subject.patience / 2))
            yield from list(whole.chunks)[len(first) :]

        def listen(piece: str) -> None:
            pieces.append(piece)
            heard.set()

        rig.serve(evolve(whole, chunks=chunks()))
        reply = await rig.ask(on_text=listen)
        assert in_time == [True], "on_text must get each piece before the rest of the reply has come"
        assert "".join(pieces) == reply.text, "on_text must get all the text, once"

    async def test_bytes_may_be_split_anywhere(self, rig: Rig) -> None:
        whole = rig.wire.reply(HELLO)
        rig.serve(evolve(whole, chunks=[bytes([byte]) for byte in b"".join(whole.chunks)]))
        assert (await rig.ask()).text == "".join(HELLO.text), "a read may end inside a line or a character"

    async def test_the_request_has_the_key_the_cap_and_every_message_in_order(self, rig: Rig) -> None:
        messages = (UserMessage("First-ask"), AssistantMessage("Answer", ()), UserMessage("Next"), Note("A-note"))
        await rig.ask(*messages, instructions="Be-brief", reasoning=Reasoning(max_tokens=1234))
        (request,) = rig.sent
        assert KEY in repr(request), "the key given in the Endpoint must reach the server"
        assert b"1234" in request.body, "the output cap is always sent, or a hub reserves the model's maximum"
        assert b"Be-brief" in request.body, "the instructions must be sent"
        assert re.search(b"(?s)First-ask.*Answer.*Next.*A-note", request.body), "notes too, and in order"

    async def test_tool_calls_go_there_and_back(self, rig: Rig) -> None:
        rig.needs("tools")
        chat = rig.provider.chat(ChatSetup(rig.subject.model, tools=(LOOKUP,)))
        messages: list[Message] = [UserMessage("Look-up")]
        rig.serve(Said(calls=CALLS))
        reply = await chat.reply(messages)
        assert b"Find-a-record" in rig.sent[0].body, "the tools must be offered"
        found, expected = ([(c.name, json.loads(c.arguments)) for c in calls] for calls in (reply.calls, CALLS))
        assert found == expected and not reply.truncated, "each call keeps its name, arguments and place"
        messages.append(AssistantMessage(reply.text, reply.calls, reply.thinking))
        messages += [ToolResult(call.id, call.name, f"Result-{n}") for n, call in enumerate(reply.calls)]
        await chat.reply(messages)
        in_order = re.search(b"(?s)Look-up.*alpha.*Result-0.*Result-1", rig.sent[1].body)
        assert in_order, "the next request must hold the calls, then their results"

    @pytest.mark.parametrize("call_id", ["", "same"])
    async def test_each_call_gets_its_own_id(self, rig: Rig, call_id: str) -> None:
        rig.needs("tools")
        rig.serve(Said(calls=tuple(evolve(call, id=call_id) for call in CALLS)))
        ids = {call.id for call in (await rig.ask(tools=(LOOKUP,))).calls}
        assert len(ids - {""}) == 2, "results are matched by id, so make one when it is missing or repeated"

    async def test_reasoning_is_kept_apart_and_its_signature_returns(self, rig: Rig) -> None:
        rig.needs("tools")
        response = rig.wire.reply(Said(("Weighing", "-it"), "Signed-by-vendor", ("Looking",), CALLS[:1]))
        on_the_wire, heard = b"".join(response.chunks), list[str]()
        rig.serve(response)
        reply = await rig.ask(on_reasoning=heard.append, tools=(LOOKUP,))
        assert reply.text == "Looking", "reasoning is not part of the answer"
        expected = "Weighing-it" if b"Weighing" in on_the_wire else ""
        assert reply.reasoning == "".join(heard) == expected, "reasoning goes to on_reasoning and the reply"
        said = AssistantMessage(reply.text, reply.calls, reply.thinking)
        await rig.ask(UserMessage("Go"), said, ToolResult(reply.calls[0].id, "lookup", "ok"), tools=(LOOKUP,))
        signed, returned = (b"Signed-by-vendor" in data for data in (on_the_wire, rig.sent[1].body))
        assert returned == signed, "a signature must come back through Reply.thinking, or the vendor refuses"

    async def test_a_cut_reply_says_so(self, rig: Rig) -> None:
        rig.serve(Said(text=("The first half",), cut=True))
        reply = await rig.ask()
        assert (reply.text, reply.truncated) == ("The first half", True), "a cut reply must be `truncated`"

    async def test_an_empty_reply_is_not_an_error(self, rig: Rig) -> None:
        rig.serve(Said())
        reply = await rig.ask()
        assert (reply.text, reply.calls) == ("", ()), "the loop decides what to do when a model says nothing"

    @pytest.mark.parametrize("then", ["end", "drop"])
    async def test_a_stream_that_ends_early_is_an_error(self, rig: Rig, then: str) -> None:
        rig.serve(rig.first_half(then=then))
        error = await rig.failure("when the stream stops before its ending")
        assert (error.code, error.transient) == (Code.CONNECTION, True), "so that the loop tries again"

    async def test_a_stream_that_ends_inside_a_piece_is_an_error(self, rig: Rig) -> None:
        half = rig.first_half()
        rig.serve(evolve(half, chunks=[b"".join(half.chunks).partition(b"Hello")[0] + b"Hel"]))
        error = await rig.failure("when the stream stops in the middle of a piece")
        assert error.transient, "half a piece is a broken connection, which the loop tries again"

    async def test_a_stalled_stream_times_out(self, rig: Rig) -> None:
        rig.provider = rig.build(stall_timeout=0.2)
        rig.serve(rig.first_half(then="stall"))
        for _ in range(20):  # a busy machine can spend the whole timeout before the request is out
            error = await rig.failure("when no byte comes for Endpoint.stall_timeout")
            if rig.sent:
                break
        assert error.code is Code.TIMEOUT, "a stall has its own code"

    async def test_a_server_that_is_away_is_a_connection_error(self, rig: Rig) -> None:
        rig.server.stop()
        error = await rig.failure("when nothing listens")
        assert error.code is Code.CONNECTION, "the HTTP library's errors must be translated"

    @pytest.mark.parametrize("code", USUAL_STATUS)
    async def test_a_failure_has_its_code_and_is_not_retried(self, rig: Rig, code: Code) -> None:
        rig.serve(rig.wire.failure(code, "The-server's-words"))
        error = await rig.failure("when the server refuses")
        assert error.code is code, "the loop decides by the code"
        assert error.transient == (code in (Code.RATE_LIMIT, Code.UPSTREAM)), "only waiting may cure these two"
        assert "The-server's-words" in error.detail, "the server's own text is the diagnosis"
        assert len(rig.sent) == 1, "retries belong to the loop, which meters them"

    async def test_retry_after_is_passed_on(self, rig: Rig) -> None:
        rig.serve(evolve(rig.wire.failure(Code.RATE_LIMIT, "Slow down"), headers={"Retry-After": "7"}))
        assert (await rig.failure("on a rate limit")).retry_after == 7, "the loop waits as long as it is told"

    async def test_an_error_never_holds_the_key(self, rig: Rig) -> None:
        rig.serve(rig.wire.failure(Code.AUTH, f"The key {KEY} is wrong"))
        error = await rig.failure("when the key is refused")
        shown = f"{error} {error!r} {error.detail} {error.__cause__} {rig.provider!r}"
        assert KEY not in shown, "errors are logged, so take the key out even when the server echoes it"

    async def test_a_callback_s_exception_passes_through_and_hangs_up(self, rig: Rig) -> None:
        mine = BrokenPipeError("the caller's own")

        def refuse(piece: str) -> None:
            raise mine

        rig.serve(rig.first_half(then="stall"))
        with pytest.raises(Exception) as raised:
            await rig.ask(on_text=refuse)
        assert raised.value is mine, "a callback's exception is not the provider's failure"
        assert await rig.saw_hang_up(), "the connection must close, or the vendor goes on charging"

    async def test_cancelling_hangs_up(self, rig: Rig) -> None:
        rig.serve(rig.first_half(then="stall"))
        with anyio.CancelScope() as scope:
            await rig.ask(on_text=lambda piece: scope.cancel())
        assert await rig.saw_hang_up(), "the connection must close, or the vendor goes on charging"
        rig.serve(HELLO)
        assert (await rig.ask()).text == "".join(HELLO.text), "the provider must still work afterwards"

    async def test_calls_run_at_once_and_stay_apart(self, rig: Rig) -> None:
        together, replies = threading.Barrier(12, timeout=rig.subject.patience / 2), {}

        def echo(request: Request) -> Response:
            try:
                together.wait()
            except threading.BrokenBarrierError:
                return rig.wire.reply(Said(text=("queued",)))
            return rig.wire.reply(Said(text=tuple(re.findall(r"Run-\d+", request.body.decode()))))

        async def ask(text: str) -> None:
            replies[text] = (await rig.ask(UserMessage(text))).text

        rig.server.answer = echo
        async with anyio.create_task_group() as group:
            for n in range(together.parties):
                group.start_soon(ask, f"Run-{n}")
        assert list(replies.values()) == list(replies), "one provider serves many agents at the same time"

    async def test_an_image_is_sent(self, rig: Rig) -> None:
        rig.needs("attachments")
        image = Attachment("a.png", "image/png", b"not much of a picture")
        await rig.ask(UserMessage("Look", (image,)))
        assert b64encode(image.data) in rig.sent[0].body, "an attachment must reach the model"

    @pytest.mark.parametrize(
        ("capability", "setup"),
        [
            ("sticky_session", {"session_key": "brabo:s:a"}),
            ("reasoning_control", {"reasoning": Reasoning(off=True)}),
            ("reasoning_control", {"reasoning": Reasoning(budget=2048)}),
        ],
    )
    async def test_a_setting_changes_the_request_only_if_declared(
        self, rig: Rig, capability: str, setup: dict[str, Any]
    ) -> None:
        await rig.ask()
        await rig.ask(**setup)
        declared = getattr(rig.provider.capabilities, capability)
        assert (rig.sent[0] != rig.sent[1]) == declared, f"{setup} must be sent if, and only if, {capability}"

    async def test_reasoning_past_the_budget_is_aborted(self, rig: Rig) -> None:
        rig.needs("reasoning_control")
        rig.serve(evolve(rig.wire.reply(Said(("hmm " * 100,) * 12, text=("Too late",))), then="stall"))
        reply = await rig.ask(reasoning=Reasoning(budget=1024))
        assert reply.truncated and not reply.text, "the stream stops once Reasoning.exceeded_by is true"
        assert reply.usage and reply.usage.estimated, "what an aborted call used is estimated"
        assert await rig.saw_hang_up(), "the connection must close, or the vendor goes on charging"

    async def test_a_cost_is_reconciled(self, rig: Rig) -> None:
        rig.needs("reconcile_cost")
        generation = (await rig.ask()).generation
        rig.server.answer = lambda request: rig.wire.failure(Code.MODEL_NOT_FOUND, "Not yet")
        assert await rig.provider.reconcile(generation) is None, "a cost that is not known yet is None"
        rig.server.answer = lambda request: rig.wire.cost(request, 1234)
        assert await rig.provider.reconcile(generation) == 1234, "Reply.generation must find the call's cost"

    async def test_the_whole_catalogue_is_listed(self, rig: Rig) -> None:
        rig.needs("list_models")
        assert sorted(info.id for info in await rig.provider.models()) == sorted(rig.models), "every page"

    async def test_check_finds_a_wrong_model_or_key(self, rig: Rig) -> None:
        rig.needs("list_models")
        await rig.provider.check(rig.subject.model)
        assert not rig.sent, "a listed model needs no paid call"
        rig.serve(rig.wire.failure(Code.MODEL_NOT_FOUND, "No such model"))
        with pytest.raises(ProviderError) as unknown:
            await rig.provider.check("missing-model")
        assert unknown.value.code is Code.MODEL_NOT_FOUND, "a typing mistake is found before any work starts"
        rig.server.answer = lambda request: rig.wire.failure(Code.AUTH, "Wrong key")
        with pytest.raises(ProviderError) as refused:
            await rig.build().check(rig.subject.model)
        assert refused.value.code is Code.AUTH, "a wrong key is found before any work starts"

    async def test_describe_survives_a_failed_lookup(self, rig: Rig) -> None:
        rig.server.answer = lambda request: rig.wire.failure(Code.UPSTREAM, "Down")
        info = await rig.provider.describe(rig.subject.model)
        assert info.id == rig.subject.model, "describe gives what it knows; it must not fail the run"
