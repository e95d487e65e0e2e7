"""What every suite shares."""

import inspect
from collections.abc import Awaitable
from typing import NoReturn

import pytest

from brabo_core.errors import Refusal


async def refusal_of(call: Awaitable[object]) -> str | None:
    try:
        await call
    except Refusal as refusal:
        return refusal.code
    return None


@pytest.mark.anyio
class Contract:
    @pytest.fixture
    def anyio_backend(self) -> str:
        return "asyncio"

    def _missing(self, fixture: str, gives: str) -> NoReturn:
        """A suite's own fixture hides one of that name in a module or conftest.py, so the message says where."""
        pytest.fail(f"Define the fixture `{fixture}` as a method of {type(self).__name__}: {gives}.", pytrace=False)

    def test_no_check_was_dropped(self) -> None:
        """An adapter that cannot do something declares a capability; it does not replace the test."""
        suites = [base for base in type(self).__mro__ if base.__module__.startswith(f"{__package__}.")]
        checks = {name for suite in suites for name in vars(suite) if name.startswith("test_")}
        replaced = sorted(
            name
            for name in checks
            if not any(inspect.getattr_static(self, name) is vars(suite).get(name) for suite in suites)
        )
        assert not replaced, f"{type(self).__name__} overrides checks of the contract: {replaced}"
