import pytest
from hypothesis import given
from hypothesis import strategies as st

from brabo_core.models.menus import RouterMode, decide_menu, menu_floor, repeats_with_catalogue, should_consult

PO = {"create_story", "create_task", "declare_open_question"}
ARTIFACTS = {"create_module_map", "route_modules_to_infra", "declare_module_contracts", "propose_adr"}
READS = {"list_proposed_adrs", "read_backlog"}
DUTIES = {"assign_story_modules", "choose_project_image", "emit_insight", "declare_open_question"}
OUTCOMES = {"report_done", "report_blocked"}
WRITING = {"write_file", "edit_file", "terminal"}
VERDICTS = {
    "qa-automation": "emit_qa_verdict",
    "qa-performance-security": "emit_performance_security_verdict",
    "qa-strategy": "emit_test_plan",
    "appsec": "emit_threat_model",
}
OTHERS = {"read_file", "search_workspace", "emit_artifact", "create_c4_diagram"}
EVERY_TOOL = sorted(PO | ARTIFACTS | READS | DUTIES | OUTCOMES | WRITING | OTHERS | set(VERDICTS.values()))


def kept(agent, *, correcting=False):
    """What survives, beyond the pick and the previous tool, of a catalogue that has every role's tools."""
    decided = decide_menu("read_file", "search_workspace", menu_floor(agent, correcting=correcting), EVERY_TOOL)
    return set(decided.menu) - {"read_file", "search_workspace"}


@pytest.mark.rule("RN-758")
def test_the_po_and_the_architect_keep_the_tools_of_their_obligations():
    assert kept("po") == PO
    assert kept("architect") >= ARTIFACTS | {"create_c4_diagram"}


@pytest.mark.rule("RN-758")
@given(st.sampled_from(["po", "architect", "dev-api", *VERDICTS]), st.permutations(EVERY_TOOL), st.integers(2, 20))
def test_a_floor_comes_only_from_the_catalogue_and_in_its_order(agent, shuffled, size):
    catalogue, floor = shuffled[:size], menu_floor(agent, correcting=True)
    sent = decide_menu(catalogue[0], "a_tool_that_is_gone", floor, catalogue).menu or catalogue
    assert list(sent) == [catalogue[0], *(tool for tool in catalogue[1:] if tool in floor)]


@pytest.mark.rule("RN-784")
def test_the_architect_keeps_its_reads_of_the_state():
    assert kept("architect") >= READS


@pytest.mark.rule("RN-809")
def test_the_architect_keeps_modules_image_insight_and_questions_but_not_emit_artifact():
    assert kept("architect") == ARTIFACTS | {"create_c4_diagram"} | READS | DUTIES


@pytest.mark.rule("RN-839")
def test_only_module_developers_keep_their_two_outcomes():
    assert kept("dev-api") == kept("dev-leaderboard") == OUTCOMES
    assert kept("dev-lead") == kept("creative") == set()


@pytest.mark.rule("RN-840")
@pytest.mark.parametrize(("gate", "verdict"), VERDICTS.items())
def test_each_gate_keeps_its_own_verdict_and_no_other(gate, verdict):
    assert kept(gate) == {verdict}


@pytest.mark.rule("RN-857")
def test_only_a_developer_in_a_correction_keeps_writing_and_the_terminal():
    assert kept("dev-api", correcting=True) == OUTCOMES | WRITING
    assert not kept("dev-api") & WRITING
    for other in ("dev-lead", "po", "architect", *VERDICTS):
        assert kept(other, correcting=True) == kept(other)


@pytest.mark.parametrize(("pick", "why"), [(None, "no_tool"), ("z", "unknown_tool"), ("b", "nothing_to_drop")])
def test_the_whole_catalogue_is_sent_for_a_named_reason(pick, why):
    decided = decide_menu(pick, "a", (), ["a", "b"])
    assert (decided.menu, decided.fallback) == ((), why)


@pytest.mark.parametrize(
    ("mode", "tools", "previous", "prefix_matters", "consulted"),
    [
        ("auto", 2, "a", False, True),
        ("auto", 2, "a", True, False),
        ("on", 2, "a", True, True),
        ("on", 1, "a", False, False),
        ("on", 2, "", False, False),
        ("off", 2, "a", False, False),
    ],
)
def test_when_the_router_is_consulted(mode, tools, previous, prefix_matters, consulted):
    assert should_consult(RouterMode(mode), tools=tools, previous=previous, prefix_matters=prefix_matters) is consulted


@pytest.mark.rule("RN-904")
@pytest.mark.parametrize("reason", ["called", "truncated", "text_delivered", None])
def test_a_reply_is_repeated_only_with_no_call_no_cut_and_no_text_delivered(reason):
    facts = {name: name == reason for name in ("called", "truncated", "text_delivered")}
    assert repeats_with_catalogue(**facts) is (reason is None)
