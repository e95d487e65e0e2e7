"""The console's pure parts: languages, Markdown, diffs and drawings."""

import itertools
import random
import re
from importlib import resources

import lxml.html
import pytest
from support.team import git

from brabo_app import Access
from brabo_app.views.inbox import Waiting, WaitingKind
from brabo_app.views.spending import SpendPoint, SpendSeries
from brabo_app.web.console import chart, diffs, languages, markdown, module_map
from brabo_app.web.console.offers import Offers
from brabo_app.web.console.paging import Paging
from brabo_core.planning.architecture import Module
from brabo_core.text import revealed


@pytest.mark.rule("RN-891")
@pytest.mark.parametrize("language", ["en", "ru", "zh-Hans"])
def test_each_language_has_the_sources_keys_and_placeholders(language):
    def shape(name):
        return {key: sorted(re.findall(r"{\w+}", text)) for key, text in languages.catalogue(name).items() if text}

    assert shape(language) == shape("pt-BR") != {}


def test_every_key_that_a_template_names_is_there():
    templates = (resources.files("brabo_app.web.console") / "templates").iterdir()
    tables = "|".join({key.partition(".")[0] for key in languages.catalogue("pt-BR")})
    named = {key for each in templates for key in re.findall(rf"""["']((?:{tables})\.\w+)["']""", each.read_text())}
    assert len(named) > 100 and not named - set(languages.catalogue("pt-BR"))


@pytest.mark.rule("RN-891")
@pytest.mark.parametrize(
    ("language", "browsers"),
    [
        ("pt-BR", ["pt", "pt-PT", "de-DE,en;q=0.8", "zh-TW", "zh-Hant-CN", "zh-HK", "", "*", "enm"]),
        ("en", ["en", "EN-gb,ru;q=0.5"]),
        ("ru", ["ru", "ru-KZ;q=1"]),
        ("zh-Hans", ["zh", "zh-CN", "zh-SG", "zh-Hans", "zh-Hans-HK"]),
    ],
)
def test_the_browser_suggests_a_language(language, browsers):
    assert {languages.suggested(each) for each in browsers} == {language}


@pytest.mark.rule("RN-891")
def test_a_language_with_no_catalogue_falls_back_and_says_so(monkeypatch):
    monkeypatch.setitem(languages.NAMES, "de", "Deutsch")
    t = languages.Translator("de")
    assert (t.language, t("do.approve")) == ("pt-BR", "Aprovar")
    assert (t.choices()["de"], t.choices()["ru"]) == ("Deutsch (tradução em andamento)", "Русский")


@pytest.mark.parametrize(
    ("command", "going", "url"),
    [
        ("rearm dev-core", True, "/developers/rearm"),
        ("resume-gate T1", True, "/tasks/T1/resume-gate"),
        ("continue po", True, "/agents/po/continue"),
        ("sandbox start", True, "/sandbox/start"),
        ("run", True, "/retry"),
        ("run", False, "/run"),
    ],
)
def test_each_way_out_in_the_inbox_is_a_route_for_those_who_may_take_it(command, going, url):
    item, offers = Waiting(WaitingKind.STALLED, "T1", "Held up.", commands=(command,)), Offers("", Access.OWNER)
    (offer,) = offers.on(item, going=going)
    assert offers.url(offer.method, **offer.arguments) == url
    assert not Offers("", Access.VIEWER).on(item, going=going)


def test_what_would_hide_or_reorder_text_is_revealed_and_ordinary_writing_is_not_touched():
    hidden = "\0\x1b\r\x85\u061c\u200b\u200f\u2028\u202e\u2060\u2066\ud800\U000e0041"
    assert revealed(hidden) == ascii(hidden)[1:-1]
    assert revealed("a\tç\r\n简 می\u200cرود 👩\u200d💻") == "a\tç\n简 می\u200cرود 👩\u200d💻"


def test_markdown_runs_nothing_and_fetches_nothing():
    pieces = [
        *("<script>alert(1)</script>", "<img src=x onerror=y>", "![a](https://example.invalid/a.png)", "<!--", "**"),
        *("[a](javascript:b)", "[a](JaVa&#115;cript:b)", "[a](data:image/png;base64,AA)", "[a](//example.invalid)"),
        *("[a](/api/projects)", "<javascript:b>", '[a](https://example.invalid "t\\" onclick=x")', "\n[r]: file:/x\n"),
        *("[a][r]", "\n\n| a | b |\n|:-:|--:|\n| c | d |\n\n", '\n```" onload="x\n', "\n", "`", "> ", "- "),
    ]
    chance = random.Random(1)
    for _ in range(300):
        html = markdown.render(" ".join(chance.choices(pieces, k=6)))
        for element in lxml.html.fragment_fromstring(html, create_parent=True).iter():
            assert re.fullmatch(r"div|p|a|br|em|strong|code|pre|t\w+|[uo]l|li|blockquote|h[r\d]", element.tag), html
            assert set(element.attrib) <= {"href", "title", "rel", "target", "class", "tabindex"}, html
            if element.tag == "a":
                assert element.get("href").startswith("https://") and "noreferrer" in element.get("rel"), html
                assert element.get("title") == element.get("href"), html
    assert markdown.render("**a** <b>") == "<p><strong>a</strong> &lt;b&gt;</p>\n"


@pytest.mark.parametrize(
    "text", ["a" * 50_001, "- a\n" * 2001, "[" * 1001, "|a" * 99 + "\n" + "|-" * 99 + "\na" * 101], ids=len
)
def test_markdown_that_would_take_long_is_shown_plain(text):
    assert markdown.render(f"<{text}") == f'<pre class="plain">&lt;{text}</pre>'


def test_a_diff_keeps_every_change_with_its_line_numbers(tmp_path, monkeypatch):
    git(tmp_path, "init")
    (tmp_path / "a b.sql").write_text("one\n-- a/two\nthree\n")
    (tmp_path / "run").write_text("true\n")
    git(tmp_path, "add", ".")
    (tmp_path / "a b.sql").write_text("one\n++ b/two\fstill\nthree\n")
    (tmp_path / "run").chmod(0o755)
    (sql, run), left_out = diffs.parse(text := git(tmp_path, "diff"))
    assert (sql.path, run.path, left_out) == ("a b.sql", "run", 0)
    assert sql.lines[1:] == [
        ("same", 1, 1, " one"),
        ("removed", 2, None, "--- a/two"),
        ("added", None, 2, "+++ b/two\fstill"),
        ("same", 3, 3, " three"),
    ]
    assert run.lines[-1].text == "new mode 100755"
    monkeypatch.setattr(diffs, "MAX_LINES", 10)
    assert diffs.parse(text).lines_left_out == 2 and diffs.parse("") == ([], 0)


@pytest.mark.parametrize("seed", range(20))
def test_on_the_module_map_no_boxes_overlap_and_every_arrow_points_right(seed):
    chance = random.Random(seed)
    needs = {f"m{n}": tuple(f"m{other}" for other in range(n) if chance.random() < 0.3) for n in range(seed + 1)}
    drawing = module_map.draw([Module(name, "It works.", "Python", used) for name, used in needs.items()])
    boxes, width, height = {box.name: box for box in drawing.boxes}, module_map.WIDTH, module_map.HEIGHT
    assert all(boxes[name].x + width < boxes[other].x for name, used in needs.items() for other in used)
    assert all(a.x != b.x or abs(a.y - b.y) > height for a, b in itertools.combinations(drawing.boxes, 2))
    assert all(0 < box.x < drawing.width - width and 0 < box.y < drawing.height - height for box in drawing.boxes)
    assert len(drawing.arrows) == sum(map(len, needs.values()))


def test_the_chart_stacks_costs_and_counts_tokens_when_there_are_none():
    drawn = chart.chart(SpendSeries(60, [SpendPoint(0, 2, 9, 0, 30_000, {"po": 10_000, "qa": 20_000})]))
    assert (drawn.ticks[0], drawn.legend) == ("$0.04", {"qa": 0, "po": 1})
    assert drawn.bars == [(0, "$0.03", [(0, 50, 50), (1, 25, 25)])]
    unpriced = chart.chart(SpendSeries(60, [SpendPoint(0, 1, 400, 400, 0, {"po": 0})]))
    assert not unpriced.priced and unpriced.bars == [(0, "400", [(0, 0, 100)])]


@pytest.mark.parametrize("total", [0, 1, 6, 7, 8, 21, 22])
def test_the_pages_of_a_list_are_the_whole_of_it_once_and_each_item_can_be_sought(total):
    items = range(total)
    last = Paging({}).cut("list", items, 7).last
    pages = [Paging({"list": str(number)}).cut("list", items, 7) for number in range(1, last + 1)]
    assert [each for page in pages for each in page.items] == list(items) and (pages[-1].items or not total)
    assert all(each in Paging({}).cut("list", items, 7, each.__eq__).items for each in items)


@pytest.mark.parametrize(
    ("asked", "number"),
    [("2", 2), ("4", 3), ("9" * 19, 3), *((bad, 1) for bad in ("", "0", "-1", "1.5", "two", "²", " 2", "9" * 5000))],
)
def test_a_page_past_the_end_is_the_last_and_what_is_no_page_is_the_first(asked, number):
    assert Paging({"list": asked}).cut("list", range(15), 7).number == number


def test_turning_one_list_keeps_the_others_and_the_chat_and_nothing_else():
    paging = Paging({"rules": "9", "agent": "a&b", "junk": "x"})
    for name in ("rules", "open", "ended"):
        paging.cut(name, range(15), 7)
    assert paging.address("open", 2) == "?agent=a%26b&rules=3&open=2#open"
