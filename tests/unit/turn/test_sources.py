import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from support.agent import events, scripted

from brabo_app import Source, Sourced
from brabo_app.testing import Say, call
from brabo_core.turn.events import Replied, TurnEnded
from brabo_core.turn.sources import ShownText, cited, without_invented

pytestmark = pytest.mark.anyio


def page(number: int) -> Sourced:
    """Read a page."""
    if number < 0:
        raise ValueError("no such page")
    return Sourced(f"Text {number}.", [Source(f"Page {number}", f"p/{number}")])


@pytest.mark.rule("RN-982")
async def test_sources_are_the_turns_own_successful_reads_up_to_ten():
    reads = Say(*(call("page", number=number) for number in (-1, 1, 1, *range(2, 13))))
    async with scripted(reads, Say("I read page 99."), Say("Again."), tools=[page]) as (agent, _):
        first, second = await agent.run("Read.", session="s"), await agent.run("More.", session="s")
        ended = await events(agent, "s", TurnEnded)
    assert [source.ref for source in first.sources] == [f"p/{number}" for number in range(1, 11)]
    assert [(len(each.sources), each.sources_total) for each in ended] == [(10, 12), (0, 0)]
    assert second.sources == ()


@pytest.mark.rule("RN-985")
async def test_only_real_sources_are_cited_and_the_log_keeps_the_text():
    said = "Yes [2][9], as [1, 2] say. Not [0] or [3]."
    replies = Say(call("page", number=5), call("page", number=6)), Say(said), Say("Later [1].")
    async with scripted(*replies, tools=[page]) as (agent, requests):
        result = await agent.run("Read.", session="s")
        later = await agent.run("More.", session="s")
        stored = await events(agent, "s", Replied)
    assert (result.text, [each.label for each in result.citations]) == (
        "Yes [2], as [1, 2] say. Not or.",
        ["Page 5", "Page 6"],
    )
    assert stored[1].text == said and later.citations == ()
    assert "[1] Page 5\n[2] Page 6" in requests[1]["messages"][-1]["content"]
    assert not any("[1] Page 5" in str(request) for request in (requests[0], requests[2])), "the list is for its turn"


@pytest.mark.parametrize(
    "text", ["rows[7]", "f(x)[7]", "`a = [7]`", "```\nb = [7]\n```", "[7](http://a.test)", "[2027]"]
)
def test_what_only_looks_like_a_marker_is_left_alone(text):
    assert without_invented(text, 1) == text and not list(cited(text, 9))


@seed(9)
@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([" ", "a", ".", "\n", "[1]", "[2]", "[5]", "[1, 5]"])).map("".join), st.integers(1, 4))
def test_what_is_shown_cites_exactly_what_was_real(text, sources):
    shown = without_invented(text, sources)
    assert list(cited(shown, 999)) == list(cited(text, sources))
    assert without_invented(shown, sources) == shown


@seed(9)
@settings(max_examples=1000, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*" a(),.\n[]`15", "```", "[1]", "[5]", " [5]", "[1, 5]"]), max_size=20), st.integers(1, 5)
)
def test_text_in_pieces_is_shown_as_it_would_be_whole(parts, size):
    text, shown = "".join(parts), ShownText(2)
    pieces = [shown.add(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join(pieces) + shown.rest() == without_invented(text, 2)


def test_only_what_may_become_a_marker_is_held_back():
    shown = ShownText(1)
    pieces = ["It is", " so [", "9]", ".", "\n```\nx = [9]", "\n"]
    assert [shown.add(each) for each in pieces] == ["It is", " so", "", ".", "\n```\nx = [9]", "\n"]


async def test_an_invented_marker_is_not_streamed():
    heard = []
    async with scripted(Say(call("page", number=5)), Say("Yes [9], and [1]"), tools=[page]) as (agent, _):
        result = await agent.run("Read.", on_text=heard.append)
    assert "".join(heard) == result.text == "Yes, and [1]"
