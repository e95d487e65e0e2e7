import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_core.errors import Refusal
from brabo_core.sandbox.capabilities import Capability, negotiate

pytestmark = pytest.mark.rule("RN-514")


@pytest.mark.parametrize("declared", [None, [], "exec", {"mirror": True}, 7])
def test_a_runner_that_declares_nothing_can_run_commands_and_a_terminal(declared):
    assert negotiate(declared) == {"exec", "pty"}


def test_only_unknown_names_is_an_empty_declaration():
    with pytest.raises(Refusal, match="`exec`; update Brabo"):
        negotiate(["teleport"])


def test_a_mirrored_project_requires_the_mirror():
    assert negotiate(["exec", "mirror"], mirrored=True) == {"exec", "mirror"}
    with pytest.raises(Refusal, match="`mirror`"):
        negotiate(["exec", "pty"], mirrored=True)


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(st.sets(st.sampled_from(Capability)), st.lists(st.text("xyz") | st.none() | st.lists(st.integers())))
def test_what_is_granted_is_what_both_sides_know(known, unknown):
    assert negotiate([*unknown, "exec", *map(str, known)]) == known | {"exec"}
