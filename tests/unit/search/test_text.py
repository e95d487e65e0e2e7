"""Passages, terms and ranking."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_core.knowledge import ranking
from brabo_core.knowledge.passages import MAX_CHARACTERS, OVERLAP, passages
from brabo_core.knowledge.terms import MAX_TERM_CHARACTERS, asked, terms

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
_PIECES = st.tuples(st.integers(1, 1500), st.sampled_from(["", " ", "\n", "\r\n", "\n\n", "\n\n    ", "\n" * 900]))


@seeded
@given(st.lists(_PIECES, max_size=12))
def test_passages_cover_the_text_and_know_their_lines(pieces):
    marks = iter(range(0x4E00, 0xA000))  # each character is used once, so that it tells where it is from
    text = "".join("".join(chr(next(marks)) for _ in range(size)) + gap for size, gap in pieces)
    cut = list(passages(text))
    assert set("".join(p.text for p in cut)) >= set(text) - set(" \r\n")
    for line, piece in cut:
        assert len(piece) <= MAX_CHARACTERS
        assert line == text.count("\n", 0, text.index(piece)) + 1
    assert len(cut) <= len(text) / (MAX_CHARACTERS // 2 - OVERLAP) + 1


def test_a_cut_comes_between_functions_and_overlaps():
    body = "    one = 1\n\n    two = 2\n" * 15
    first, second, *_ = passages("".join(f"def f{n}():\n{body}\n" for n in range(9)))
    assert first.text.endswith("two = 2") and first.text.count("one") == 15 * first.text.count("def")
    assert 0 < second.text.index("def") <= OVERLAP


@pytest.mark.parametrize(
    "same",
    [
        "parse parses parsed parsing Parse",
        "query queries queried",
        "class classes",
        "map maps mapped mapping mappings",
        "string strings",
        "need needs needed",
        "ação ACAO ações ac\u0327a\u0303o",
        "Straße STRASSE",
        "\ufb01le file",
        "getHTTPServer get_http_server GetHttpServer __get_http_server__",
    ],
)
def test_forms_of_a_word_have_the_same_terms(same):
    assert len({tuple(terms(word)) for word in same.split()}) == 1


def test_identifiers_are_whole_and_in_parts():
    assert terms("os.path.isFull(URLs)") == ["os", "path", "is", "full", "isfull", "ospath", "pathisfull", "url"]
    assert terms("Py東京都") == ["py", "東", "京", "都", "東京", "京都"]
    assert terms("हिन्दी") == ["हिन्दी"]


def test_filler_counts_only_when_it_is_all_there_is():
    assert asked("Where is the isFull flag?") == {"is": (), "full": (), "isfull": ("is", "full"), "flag": ()}
    assert list(asked("where is")) == ["wher", "is"]


@seeded
@given(st.text(st.characters() | st.sampled_from("aB_. 1'\"\u0301\udcff東")))
def test_a_term_is_never_syntax_and_a_text_finds_itself(text):
    found = terms(text)
    assert all(re.fullmatch(rf"(?:[a-z0-9]|[^\0-\x7f\s]){{1,{MAX_TERM_CHARACTERS}}}", term) for term in found)
    assert set(asked(text)) <= set(found) and bool(asked(text)) == bool(found)


def test_every_character_gives_safe_terms():
    for term in terms(" ".join(map(chr, range(0x1F000)))):
        assert term.encode() and re.fullmatch(r"(?:[a-z0-9]|[^\0-\x7f\s])+", term)


def test_probes_leave_out_what_is_too_common_but_look_for_it_together():
    many = ranking.MAX_MATCHES + 1
    counts = {"a": 5, "b": 9, "c": 20, "self": many}
    assert [(list(p.weights), p.needs_all) for p in ranking.probes(counts, counts)] == [(["a", "b", "c"], False)]
    counts = {"self": many + 1, "none": many}
    assert [(list(p.weights), p.needs_all) for p in ranking.probes(counts, counts)] == [
        (["none"], False),
        (["none", "self"], True),
    ]
    assert ranking.probes({}, {}) == []


def test_fusion_weighs_meaning_and_words():
    scores = ranking.fuse({1: 8.0, 2: 2.0, 5: 4.0}, {1: 0.5, 2: 0.1, 3: 0.9, 4: 0.3})
    assert scores == pytest.approx({1: 0.7, 2: 0.16, 3: 0.54, 5: 0.26})
    assert ranking.fuse({1: 8.0, 2: 2.0}, {}) == {1: 1.0, 2: 0.25}


@seeded
@given(
    st.dictionaries(st.integers(0, 9), st.floats(0.001, 99)), st.dictionaries(st.integers(0, 9), st.floats(-1.01, 1.01))
)
def test_fusion_keeps_every_match_of_words_and_stays_in_range(words, cosines):
    scores = ranking.fuse(words, cosines)
    assert set(words) <= set(scores) and all(0 <= score <= 1 for score in scores.values())
