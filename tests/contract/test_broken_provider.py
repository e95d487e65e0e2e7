"""Each provider here has one fault, and the suite must catch it."""

import pytest
from attrs import evolve
from support.llm import rigged
from support.llm_morse import MorseProvider, MorseWire

from brabo_adapters.contracts.provider import ProviderContract
from brabo_core.errors import Code
from brabo_core.ports.llm import Capabilities, ModelInfo, ProviderError, Reply
from brabo_core.turn.messages import Note

pytestmark = pytest.mark.anyio


class AcceptsHalfAReply(MorseProvider):
    def ended_early(self, text):
        return Reply(text)


class RaisesItsOwnError(MorseProvider):
    def ended_early(self, text):
        raise EOFError


class LeaksTheKey(MorseProvider):
    def refusal(self, response):
        return ProviderError(Code.AUTH, response.text)


class CallsEverythingUpstream(MorseProvider):
    def refusal(self, response):
        return ProviderError(Code.UPSTREAM, response.text)


class RepeatsIds(MorseProvider):
    def call_id(self, calls):
        return "call"


class DropsNotes(MorseProvider):
    def request(self, setup, messages):
        return super().request(setup, [m for m in messages if not isinstance(m, Note)])


class NeverTimesOut(MorseProvider):
    def __init__(self, endpoint):
        super().__init__(evolve(endpoint, stall_timeout=None))


class WaitsForTheWholeReply(MorseProvider):
    async def lines(self, response):
        for line in (await response.aread()).decode().splitlines():
            yield line


class DecodesEachReadAlone(MorseProvider):
    async def lines(self, response):
        for line in "".join([read.decode(errors="replace") async for read in response.aiter_raw()]).splitlines():
            yield line


class Boasts(MorseProvider):
    capabilities = Capabilities(sticky_session=True, list_models=True)

    async def models(self):
        return [ModelInfo("first-model")]


@pytest.mark.parametrize(
    ("broken", "check", "arguments", "explanation"),
    [
        (AcceptsHalfAReply, "a_stream_that_ends_early_is_an_error", ["end"], "must raise ProviderError"),
        (RaisesItsOwnError, "a_stream_that_ends_inside_a_piece_is_an_error", [], "it raised EOFError"),
        (LeaksTheKey, "an_error_never_holds_the_key", [], "take the key out"),
        (CallsEverythingUpstream, "a_failure_has_its_code_and_is_not_retried", [Code.AUTH], "by the code"),
        (CallsEverythingUpstream, "retry_after_is_passed_on", [], "as long as it is told"),
        (RepeatsIds, "each_call_gets_its_own_id", [""], "matched by id"),
        (DropsNotes, "the_request_has_the_key_the_cap_and_every_message_in_order", [], "notes too"),
        (NeverTimesOut, "a_stalled_stream_times_out", [], "hung"),
        (WaitsForTheWholeReply, "text_is_delivered_as_it_arrives", [], "before the rest"),
        (DecodesEachReadAlone, "bytes_may_be_split_anywhere", [], "inside a line or a character"),
        (Boasts, "the_whole_catalogue_is_listed", [], "every page"),
        (
            Boasts,
            "a_setting_changes_the_request_only_if_declared",
            ["sticky_session", {"session_key": "k"}],
            "if, and only if",
        ),
    ],
)
async def test_the_fault_is_caught_and_explained(broken, check, arguments, explanation):
    patience = 2 if broken in (NeverTimesOut, WaitsForTheWholeReply) else 20
    async with rigged(factory=broken, wire=MorseWire(), patience=patience) as rig:
        with pytest.raises((AssertionError, pytest.fail.Exception), match=explanation):
            await getattr(ProviderContract(), f"test_{check}")(rig, *arguments)
