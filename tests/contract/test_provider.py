import pytest
from support.llm import subject
from support.llm_morse import MorseProvider, MorseWire

from brabo_adapters.contracts.provider import ProviderContract, Subject
from brabo_adapters.llm import PROVIDERS


class TestBuiltIn(ProviderContract):
    @pytest.fixture(params=PROVIDERS)
    def subject(self, request):
        return subject(request.param)


class TestADialectOfItsOwn(ProviderContract):
    @pytest.fixture
    def subject(self):
        return Subject(MorseProvider, MorseWire())
