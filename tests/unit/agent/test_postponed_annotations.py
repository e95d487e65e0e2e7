from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, NotRequired, TypedDict

from brabo_app import Agent, Context, Tool
from brabo_app.testing import ScriptedModel, call

if TYPE_CHECKING:
    from sqlite3 import Connection


def told(tool, **arguments):
    model = ScriptedModel([call(Tool.of(tool).name if callable(tool) else tool.name, **arguments), "done"])
    with Agent(model, tools=[tool]) as agent:
        agent.run_sync("go", context="db")
    return model.requests[1].messages[-1].text


def test_classes_defined_in_the_same_function():
    class Size(enum.Enum):
        BIG = "big"

    class Options(TypedDict):
        size: Size
        note: NotRequired[str]

    @dataclass
    class Order:
        options: Options
        next: Order | None = None

    def place(order: Order) -> str:
        return order.next.options["size"].name

    assert told(place, order={"options": {"size": "big"}, "next": {"options": {"size": "big"}}}) == "BIG"


def test_a_class_known_only_to_the_closure():
    def make():
        @dataclass
        class Item:
            n: int

        def check(item: Item) -> bool:
            return isinstance(item, Item)

        return check

    assert told(make(), item={"n": 1}) == "true"


def test_names_that_only_the_type_checker_sees():
    def query(context: Context[Connection], n: int) -> Connection:
        return context.value * n

    def raw(sql: Connection):
        return sql

    assert told(query, n=2) == "dbdb"
    assert told(Tool("raw", "", {"type": "object"}, raw), sql="select") == "select"


def test_a_local_output_class():
    @dataclass
    class City:
        name: str

    @dataclass
    class Trip:
        to: City

    with Agent(ScriptedModel([call("final_answer", to={"name": "Recife"})])) as agent:
        assert agent.run_sync("go", output=Trip).output == Trip(City("Recife"))
