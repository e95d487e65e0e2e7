"""Odd but legitimate tools."""

import asyncio
import collections
import contextvars
import datetime
import decimal
import enum
import functools
import json
import sys
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, TypedDict, TypeVar

import anyio
import attrs
import pydantic
import pytest
from support.agent import PATIENCE, events, results_in, scripted
from typing_extensions import TypeAliasType

from brabo_app import Agent, Context, Origin, Refusal, Tool
from brabo_app.testing import Say, ScriptedModel, call
from brabo_core.turn.events import ToolAnswered
from brabo_core.turn.results import MAX_RESULT_CHARACTERS

pytestmark = pytest.mark.anyio
T = TypeVar("T")


async def use(tool, /, **arguments):
    """The result of one call, in a turn that goes on."""
    tool = tool if isinstance(tool, Tool) else Tool.of(tool, name="t")
    agent = Agent(ScriptedModel([call(tool.name, **arguments), "done"]), tools=[tool])
    assert (await agent.run("go", session="s", context="the context")).text == "done"
    [result] = await events(agent, "s", ToolAnswered)
    return result


def taking(hint, got):
    def tool(x):
        got.append(x)

    tool.__annotations__["x"] = hint
    return tool


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    x: int
    tags: list[str] = field(default_factory=list)

    def __post_init__(self):
        if self.x < 0:
            raise ValueError("x is negative")


@dataclass
class Scaled:
    by: InitVar[int]
    size: int = 1

    def __post_init__(self, by):
        self.size *= by


@attrs.frozen
class Account:
    _owner: str
    roles: tuple[Colour, ...] = attrs.Factory(tuple)


class Filter(TypedDict):
    at: Point
    limit: NotRequired[int]


class Pair(NamedTuple):
    left: Colour
    right: int = 0


@dataclass
class Box(Generic[T]):
    items: list[T]
    best: T | None = None


@dataclass
class ColourBox(Box[Colour]):
    pass


@dataclass
class Tree:
    name: str
    children: "list[Tree]" = field(default_factory=list)


class User(pydantic.BaseModel, strict=True):
    born: datetime.date
    age: int = pydantic.Field(0, ge=0)
    friends: "list[User]" = []


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (float, 2, 2.0),
        (Any, {"a": [1]}, {"a": [1]}),
        (int | str, "3", "3"),
        (int | None, "3", 3),
        (Colour, "red", Colour.RED),
        (Literal[Colour.RED, "other"], "red", Colour.RED),
        (NewType("Id", int), "3", 3),
        (Annotated[int, "How many.", {"minimum": 1}], 2, 2),
        (list[Annotated[Colour, {"title": "C"}]], ["red"], [Colour.RED]),
        (Annotated[str, pydantic.AfterValidator(str.upper)], "a", "A"),
        (datetime.date, "2020-01-02", datetime.date(2020, 1, 2)),
        (uuid.UUID, str(uuid.UUID(int=1)), uuid.UUID(int=1)),
        (decimal.Decimal, "0.10", decimal.Decimal("0.10")),
        (Path, "a/b", Path("a/b")),
        (Sequence[Colour], ["red"], [Colour.RED]),
        (frozenset[int], [1], frozenset({1})),
        (tuple[int, Colour], [1, "red"], (1, Colour.RED)),
        (dict[int, Colour], {"1": "red"}, {1: Colour.RED}),
        (Mapping[Colour, float], {"red": 1}, {Colour.RED: 1.0}),
        (Point, '{"x": "1"}', Point(1)),
        (Point | Tree | None, {"name": "a"}, Tree("a")),
        (Scaled, {"by": 3}, Scaled(3)),
        (Account, {"owner": "a", "roles": ["red"]}, Account("a", (Colour.RED,))),
        (Filter, {"at": {"x": 1}}, {"at": Point(1)}),
        (Pair, {"left": "red"}, Pair(Colour.RED)),
        (Box[Point], {"items": [{"x": 1}], "best": {"x": 2}}, Box([Point(1)], Point(2))),
        (ColourBox, {"items": ["red"]}, ColourBox([Colour.RED])),
        (Tree, {"name": "a", "children": [{"name": "b"}]}, Tree("a", [Tree("b")])),
        (TypeAliasType("Many", list[T], type_params=(T,))[Colour], ["red"], [Colour.RED]),
        (list[User], [{"born": "2020-01-02", "friends": []}], [User(born=datetime.date(2020, 1, 2))]),
        (pydantic.HttpUrl, "https://a.example/", pydantic.HttpUrl("https://a.example/")),
    ],
    ids=lambda each: str(each)[:40],
)
async def test_an_argument_arrives_as_its_hint_says(hint, sent, expected):
    got = []
    result = await use(taking(hint, got), x=sent)
    assert repr(got) == repr([expected]), result.text


@pytest.mark.parametrize(
    ("hint", "sent", "told"),
    [
        (Point, {"x": -1}, "x is negative"),
        (float, 10**400, "too large"),
        (Annotated[int, {"minimum": 1}], 0, "at least 1"),
        (Annotated[int, pydantic.Field(le=5)], 6, "at most 5"),
        (datetime.date, "tomorrow", "isoformat"),
        (Box[int], {"items": ["a"]}, "x.items[0]"),
        (Tree, {"name": "a", "children": [{}]}, "x.children[0].name"),
        (User, {"born": "2020-01-02", "friends": [{"born": "2020-01-02", "age": -1}]}, "x.friends[0].age"),
    ],
    ids=lambda each: str(each)[:30],
)
async def test_an_invalid_argument_is_the_models_fault_and_the_tool_does_not_run(hint, sent, told):
    got = []
    result = await use(taking(hint, got), x=sent)
    assert (got, result.origin) == ([], Origin.MODEL)
    assert told in result.text


async def test_the_model_is_sent_the_hints_and_the_docstring():
    def search(context: Context[str], query: str, colour: Colour = Colour.RED, who: Account | None = None):
        """Search the records.

        Args:
            query: Words to
                look for.
        """

    async with scripted("done", tools=[search]) as (agent, requests):
        await agent.run("go")
    colour = {"type": "string", "enum": ["red", "blue"]}
    closed = {"type": "object", "additionalProperties": False}
    account = {"owner": {"type": "string"}, "roles": {"type": "array", "items": colour}}
    properties = {
        "query": {"type": "string", "description": "Words to look for."},
        "colour": {**colour, "default": "red"},
        "who": {"anyOf": [{**closed, "properties": account, "required": ["owner"]}, {"type": "null"}]},
    }
    assert requests[0]["tools"][0]["function"] == {
        "name": "search",
        "description": "Search the records.",
        "parameters": {**closed, "properties": properties, "required": ["query"]},
    }


def double(n: int, factor: int = 2):
    """Multiply."""
    return n * factor


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return function(*arguments, **options)

    return wrapper


class Service:
    def method(self, n: int):
        """Multiply."""
        return n * 2

    @classmethod
    @logged
    async def class_method(cls, n: "int"):
        """Multiply."""
        return n * 2

    async def __call__(self, n: int):
        """Multiply."""
        return n * 2


@pytest.mark.parametrize(
    "function",
    [
        Service().method,
        Service.class_method,
        Service(),
        functools.partial(double, factor=2),
        functools.partial(Service.method, Service()),
        functools.cache(double),
        logged(double),
    ],
)
async def test_any_callable_is_a_tool(function):
    tool = Tool.of(function)
    assert (tool.description, tool.parameters["required"]) == ("Multiply.", ["n"])
    assert (await use(tool, n="21")).text == "42"


async def test_what_a_partial_fixes_is_out_of_the_models_reach():
    fixed = functools.partial(double, factor=2)
    for tool in (Tool.of(fixed), Tool("double", "", {"type": "object"}, fixed)):
        assert "`factor` does not exist" in (await use(tool, n=1, factor=9)).text


async def test_a_pydantic_field_may_stand_for_a_default():
    def page(query: str = pydantic.Field(description="Words."), size: int = pydantic.Field(10, le=50)):
        return [query, size]

    schema = Tool.of(page).parameters
    assert (schema["required"], schema["properties"]["query"]["description"]) == (["query"], "Words.")
    assert (await use(page, query="a")).text == '["a", 10]'
    assert "at most 50" in (await use(page, query="a", size=51)).text


async def test_the_callers_context_and_context_variables_reach_a_tool():
    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")

    def who(context: Context[str] | None = None):
        return [context.value, context.session, context.call_id, tenant.get()]

    assert json.loads((await use(who)).text) == ["the context", "s", "call_1", "acme"]
    forged = Tool("who", "", {"type": "object"}, who)
    assert "the context" in (await use(forged, context="mine")).text


def generator():
    yield 1


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: Tool.of(lambda: 1), "pass name="),
        (lambda: Tool.of("search"), "a function or a Tool"),
        (lambda: Tool.of(generator), "is a generator"),
        (lambda: Tool.of(lambda *a, **k: 1, name="t"), "functools.wraps"),
        (lambda: Tool.of(lambda a, /: 1, name="t"), "positional-only"),
        (lambda: Tool.of(taking(threading.Thread, [])), "Tool tool, parameter x: Thread has no JSON Schema"),
        (lambda: Tool.of(taking("Missing", [])), "parameter x: .*'Missing' is not defined"),
        (lambda: Tool.of(double, needs_approval=Service().__call__), "cannot be async"),
        (lambda: Tool.of(double, timeout=0), "more than 0"),
        (lambda: Tool("t", "", Point, double), "JSON Schema as a dict"),
        (lambda: Agent(ScriptedModel([]), tools=[double, logged(double)]), "Two tools are named 'double'"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_where_it_is_defined(make, told):
    with pytest.raises((TypeError, ValueError), match=told):
        make()


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (KeyError("a"), "KeyError: 'a'"),
        (TimeoutError(), "TimeoutError"),
        (Unprintable(), "Unprintable"),
        (StopIteration(), "StopIteration"),
        (ExceptionGroup("tasks", [OSError("disk"), ValueError("bad")]), "OSError: disk; ValueError: bad"),
        (asyncio.CancelledError(), "CancelledError"),
        (Refusal("no", "Ask for less."), "Ask for less."),
    ],
)
@pytest.mark.parametrize("sync", [True, False])
async def test_whatever_a_tool_raises_is_a_result(error, told, sync):
    def blocking():
        raise error

    async def awaiting():
        raise error

    result = await use(blocking if sync else awaiting)
    assert result.outcome == "failed"
    assert told in result.text


async def test_a_sync_tool_cannot_exit_the_host():
    assert "exited with 2" in (await use(lambda: sys.exit(2))).text


CIRCULAR = []
CIRCULAR.append(CIRCULAR)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (None, "null"),
        ({"é": Colour.RED, "at": Point(1)}, '{"é": "red", "at": {"x": 1, "tags": []}}'),
        (User(born=datetime.date(2020, 1, 2)), '{"born": "2020-01-02", "age": 0, "friends": []}'),
        ({(1, 2): 3}, "{(1, 2): 3}"),
        (CIRCULAR, "[[...]]"),
        (b"bytes", '"bytes"'),
        (collections.deque([1]), "[1]"),
        ({"a": 1}.keys(), '["a"]'),
        (map(str, [1]), '["1"]'),
    ],
)
async def test_whatever_a_tool_returns_is_a_success(value, shown):
    result = await use(lambda: value)
    assert (result.outcome, result.text) == ("done", shown)


async def test_a_huge_result_keeps_its_head_and_tail_and_says_so():
    text = (await use(lambda: "head" + "x" * 5_000_000 + "tail")).text
    assert (text[:4], text[-4:]) == ("head", "tail")
    assert f"showing {MAX_RESULT_CHARACTERS} of 5000008" in text
    assert len(text) < MAX_RESULT_CHARACTERS + 100


async def test_nul_survives_and_no_lone_surrogate_reaches_a_vendor(tmp_path):
    tool, store = Tool.of(lambda: "a\x00\udcffé", name="t"), f"sqlite:///{tmp_path}/a.db"
    async with scripted(call("t"), "done", "again", tools=[tool], store=store) as (agent, requests):
        await agent.run("go\x00\ud800", session="s")
        await agent.run("more", session="s")
    assert requests[2]["messages"][0]["content"] == "go\x00\\ud800"
    assert results_in(requests[2]) == ["a\x00\\udcffé"]


async def test_read_only_calls_overlap_and_the_others_keep_their_order():
    together, order = threading.Barrier(3, timeout=PATIENCE), []

    def read(n: int):
        together.wait()
        order.append("read")
        return n

    async def write(n: int):
        await anyio.sleep(0.01 / n)
        order.append(n)

    reply = Say(call("write", n=1), *(call("read", n=n) for n in range(3)), call("write", n=2), call("write", n=30))
    async with scripted(reply, "done", tools=[Tool.of(read, read_only=True), write]) as (agent, requests):
        await agent.run("go")
    assert order == [1, "read", "read", "read", 2, 30]
    assert results_in(requests[1])[1:4] == ["0", "1", "2"]


async def test_a_reply_runs_at_most_32_calls_at_once():
    running = peak = 0

    async def read():
        nonlocal running, peak
        peak = max(peak, running := running + 1)
        await anyio.sleep(0.01)
        running -= 1

    await Agent(ScriptedModel([Say(*[call("read")] * 100), "done"]), tools=[Tool.of(read, read_only=True)]).run("go")
    assert peak == 32


@pytest.mark.parametrize("sync", [True, False])
async def test_a_tool_that_times_out_is_a_result(sync):
    release = threading.Event()

    async def forever():
        await anyio.sleep_forever()

    result = await use(Tool.of((lambda: release.wait(PATIENCE)) if sync else forever, name="t", timeout=0.02))
    release.set()
    assert result.origin is Origin.INFRA
    assert "within 0.02 s. It may still have had its effect" in result.text


async def test_slow_sync_tools_block_no_other_run():
    everyone = threading.Barrier(60, timeout=PATIENCE)  # more than any default pool of threads
    model = ScriptedModel(lambda messages: call("t") if len(messages) == 1 else str(messages[-1].ok))
    agent = Agent(model, tools=[Tool.of(lambda: everyone.wait(), name="t")])
    assert {result.text for result in await asyncio.gather(*(agent.run("go") for _ in range(60)))} == {"True"}
