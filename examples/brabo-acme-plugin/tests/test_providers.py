import json

import pytest
from brabo_adapters.contracts import ChatCompletionsWire, FakeServer, ProviderContract, Response, Said, Subject, Wire
from brabo_app import Agent

from brabo_acme import ACME_CLOUD, AcmeProvider


class AcmeWire(Wire):
    """How Acme's server would stream what the model said."""

    def reply(self, said):
        events = [{"say": piece} for piece in said.text]
        events += [{"gadget": call.name, "with": call.arguments} for call in said.calls]
        events += [{"end": "limit" if said.cut else "done", "read": said.input_tokens, "wrote": said.output_tokens}]
        return Response([json.dumps(event).encode() + b"\n" for event in events], "application/x-ndjson")


class TestAcme(ProviderContract):
    @pytest.fixture
    def subject(self):
        return Subject(AcmeProvider, AcmeWire())


class TestAcmeCloud(ProviderContract):
    @pytest.fixture
    def subject(self):
        return Subject(ACME_CLOUD, ChatCompletionsWire())


def test_an_agent_finds_the_installed_provider_by_name():
    said = Said(text=("Beep, ", "beep."), input_tokens=100, output_tokens=10)
    server = FakeServer(lambda request: AcmeWire().reply(said))
    with server, Agent("acme:anvil", base_url=server.url, api_key="test-key") as agent:
        result = agent.run_sync("Hello")
    assert (result.text, result.usage.cost_micros) == ("Beep, beep.", 140)
