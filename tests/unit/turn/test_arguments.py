import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.agent import results_in, scripted

from brabo_app import Tool
from brabo_app.testing import call
from brabo_core.turn.arguments import MAX_DEPTH, ArgumentError, coerce_arguments, fits
from brabo_core.turn.messages import ToolCall
from brabo_core.turn.prose import decode_escapes

CASES = [json.loads(line) for line in (Path(__file__).parents[2] / "cases/arguments.jsonl").read_text().splitlines()]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def one(schema):
    return {"type": "object", "properties": {"x": schema}, "required": ["x"]}


@each_case
def test_a_case_is_repaired_without_loss_or_refused_by_field(case):
    expected = case["expect"]
    try:
        value = coerce_arguments(case["raw"], case["schema"])
    except ArgumentError as error:
        assert expected.get("may_refuse") or error.field == expected["refuse"]
    else:
        assert json.dumps(value) == json.dumps(expected["value"])


@each_case
@pytest.mark.anyio
async def test_a_case_reaches_the_tool_whole_or_not_at_all(case):
    got, expected = [], case["expect"]
    tool = Tool("t", "", case["schema"], lambda **arguments: got.append(arguments))
    async with scripted(ToolCall("c", "t", case["raw"]), "done", "done", tools=[tool]) as (agent, _):
        await agent.run("go")
    if "refuse" in expected or (expected.get("may_refuse") and not got):
        assert got == []
    else:
        assert got == [expected["value"]]


@pytest.mark.rule("RN-895")
@pytest.mark.anyio
@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"tags": "hunter2"}, 'Field `tags` arrived as string; send a JSON array, such as ["item 1", "item 2"].'),
        ({"tags": True}, 'Field `tags` arrived as boolean; send a JSON array, such as ["item 1", "item 2"].'),
        (
            {"tags": [], "extra": 7351},
            'Field `extra` arrived as integer; send a JSON object, such as {"key": "value"}.',
        ),
        ({"extra": {"a": "hunter2"}}, "Field `tags` is required. Received: `extra`."),
    ],
)
async def test_a_refusal_names_field_type_and_example_but_no_value(arguments, told):
    ran = []

    def label(tags: list[str], extra: dict = {}):  # noqa: B006
        ran.append(tags)

    async with scripted(call("label", **arguments), "done", tools=[label]) as (agent, requests):
        await agent.run("go")
    assert (ran, results_in(requests[1])) == ([], [told])


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "integer"}, "9007199254740993.0"),
        ({"type": "integer"}, True),
        ({"type": "number"}, "NaN"),
        ({"type": "number"}, "1e999"),
        ({"type": "boolean"}, 1),
        ({"type": "string"}, 5),
        ({"enum": [1]}, True),
        ({"type": "integer", "minimum": 1}, "0"),
        ({"type": "string", "pattern": "^a"}, "b"),
        ({"type": "array", "maxItems": 1}, [1, 2]),
        ({"type": "object"}, '{"a": 1, "a": 2}'),
    ],
)
def test_what_would_lose_or_invent_is_refused(schema, value):
    with pytest.raises(ArgumentError) as caught:
        coerce_arguments(json.dumps({"x": value}), one(schema))
    assert caught.value.field == "x"


@pytest.mark.parametrize("depth", [MAX_DEPTH, 100_000])
@pytest.mark.parametrize("quoted", [False, True])
def test_nesting_has_a_limit(depth, quoted):
    def raw(levels):
        nested = "[" * levels + "]" * levels
        return f'{{"x": {json.dumps(nested) if quoted else nested}}}'

    assert coerce_arguments(raw(MAX_DEPTH - 1), one({"type": "array"}))["x"]
    with pytest.raises(ArgumentError):
        coerce_arguments(raw(depth), one({"type": "array"}))


@pytest.mark.parametrize("leaf", [1, "1", "one"])
def test_a_deep_recursive_union_is_not_exponential(leaf):
    def node(name):
        return {"type": "object", "properties": {"of": {"$ref": "#/$defs/E"}, "op": {"const": name}}}

    schema = {**one({"$ref": "#/$defs/E"}), "$defs": {"E": {"anyOf": [*map(node, "abc"), {"type": "integer"}]}}}
    value = leaf
    for _ in range(MAX_DEPTH - 2):
        value = {"of": value, "op": "c"}
    if leaf == "one":
        with pytest.raises(ArgumentError):
            coerce_arguments({"x": value}, schema)
    else:
        assert fits(coerce_arguments({"x": value}, schema), schema)


def test_escapes_are_decoded_only_in_text_that_was_escaped_twice():
    assert decode_escapes(r"a\u00e7\u00e3o\n\ud83d\ude00") == "ação\n😀"
    assert decode_escapes(r"C:\new\table") == r"C:\new\table"


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3)
)
KINDS = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}


def schema_for(value):
    schema = {"type": KINDS.get(type(value), "null")}
    if isinstance(value, dict):
        schema |= {"properties": {key: schema_for(each) for key, each in value.items()}, "required": list(value)}
    if isinstance(value, list):
        schema["prefixItems"] = [schema_for(each) for each in value]
    return schema


@seeded
@given(values)
def test_a_valid_value_is_untouched(value):
    assert json.dumps(coerce_arguments(json.dumps({"x": value}), one(schema_for(value)))["x"]) == json.dumps(value)


@seeded
@given(values, st.randoms(use_true_random=False))
def test_quoting_any_part_loses_nothing(value, random):
    def quoted(part):
        if isinstance(part, dict):
            part = {key: quoted(each) for key, each in part.items()}
        elif isinstance(part, list):
            part = [quoted(each) for each in part]
        return json.dumps(part) if not isinstance(part, str) and random.random() < 0.5 else part

    assert coerce_arguments(json.dumps({"x": quoted(value)}), one(schema_for(value))) == {"x": value}


@seeded
@given(st.text() | values.map(json.dumps) | values.map(lambda value: json.dumps({"x": value})), values)
def test_any_text_is_refused_or_made_valid(raw, like):
    schema = one(schema_for(like))
    try:
        value = coerce_arguments(raw, schema)
    except ArgumentError as error:
        assert error.field
    else:
        assert fits(value, schema)
        assert coerce_arguments(value, schema) == value
