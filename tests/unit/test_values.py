import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from brabo_core.models.cost import Usage
from brabo_core.values import define, frozen


@pytest.fixture
def point():
    @frozen
    class Point:
        x: int
        tags: tuple = attrs.field(factory=tuple, converter=tuple, repr=False)

    return Point


def test_a_frozen_class_is_an_attrs_class(point):
    assert [each.name for each in attrs.fields(point)] == ["x", "tags"]
    assert attrs.evolve(point(1, ["a"]), x=2) == point(2, ("a",)) != point(2)
    assert (repr(point(1)), len({point(1), point(1)}), point.__match_args__) == ("Point(x=1)", 1, ("x", "tags"))
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        point(1).x = 2


@pytest.mark.parametrize("decorate", [frozen, attrs.frozen])
def test_a_subclass_may_be_used_before_its_base(point, decorate):
    @decorate
    class Named(point):
        name: str = ""

    assert attrs.astuple(Named(1, (), "a")) == (1, (), "a")
    assert attrs.astuple(point(1)) == (1, ())


def test_a_defined_class_changes_and_has_no_hash():
    @define
    class Basket:
        items: list = attrs.field(factory=list)

    first, second = Basket(), Basket()
    first.items.append("a")
    assert second.items == []
    second.items = ["a"]
    assert first == second
    with pytest.raises(TypeError, match="unhashable"):
        hash(first)


def test_threads_may_be_first_together(point):
    together = threading.Barrier(8, timeout=60)

    def make(x):
        together.wait()
        return point(x).x

    with ThreadPoolExecutor(together.parties) as pool:
        assert list(pool.map(make, range(8))) == list(range(8))


def test_what_is_unpickled_before_any_use_is_frozen_and_compares():
    script = """
import pickle, sys, attrs, pytest
first, second = pickle.load(sys.stdin.buffer), pickle.load(sys.stdin.buffer)
pytest.raises(attrs.exceptions.FrozenInstanceError, setattr, first, "input_tokens", 0)
assert first == second and first.input_tokens == 3
"""
    subprocess.run([sys.executable, "-c", script], input=2 * pickle.dumps(Usage(3)), check=True)


def test_attrs_accepts_every_class_and_importing_builds_none():
    script = """
import importlib, pkgutil, attrs, brabo_core
modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(brabo_core.__path__, "brabo_core.")]
from brabo_core.flow.catalogue import PROJECT_EVENTS
assert not isinstance(vars(PROJECT_EVENTS[0])["__attrs_attrs__"], tuple)
print(sum(attrs.has(each) for module in modules for each in vars(module).values() if isinstance(each, type)))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) > 200
