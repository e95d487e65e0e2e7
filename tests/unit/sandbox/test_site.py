"""A sandbox's life, the network rule and the tickets, as pure rules."""

import pytest
from attrs import evolve

from brabo_core.errors import Refusal
from brabo_core.events import Stamp
from brabo_core.flow.events import RunStarted
from brabo_core.planning.architecture import Architecture, Module, ProjectImage
from brabo_core.ports.broker import Network, Resources
from brabo_core.sandbox import runners
from brabo_core.sandbox.lifecycle import AppRestarted, Site

FIRST = ProjectImage(1, "python:3.12", Network.NONE, "It is Python.")
SECOND = ProjectImage(2, "python:3.13", Network.NONE, "It is newer.", Resources(cpus=1))


def apply(fold, *events, at=100):
    for event in events:
        fold.apply(event, Stamp("s1", "", "system", at))
    return fold


def running(**changes):
    return apply(Site(), RunStarted("a:b", "docker"), evolve(Site().start(FIRST), **changes))


@pytest.mark.rule("RN-902")
@pytest.mark.parametrize(("remove", "expected", "drift"), [(False, FIRST, ["image", "resources"]), (True, SECOND, [])])
def test_one_that_was_stopped_comes_back_as_it_was_and_one_that_was_removed_is_new(remove, expected, drift):
    site = running()
    apply(site, site.stop(remove=remove))
    assert not site.needs_starting(SECOND)
    assert apply(site, site.want(SECOND)).needs_starting(SECOND)
    apply(site, site.start(SECOND))
    assert (site.sandbox.image, site.sandbox.resources) == (expected.image, expected.resources)
    assert site.drift(SECOND) == drift and not site.needs_starting(SECOND)


@pytest.mark.rule("RN-902")
def test_drift_is_by_content_and_nothing_starts_with_no_decision():
    assert running().drift(evolve(FIRST, version=5)) == []
    assert running().drift(evolve(FIRST, network=Network.EGRESS)) == ["network"]
    with pytest.raises(Refusal, match="No image has been decided"):
        Site().want(None)


@pytest.mark.rule("RN-1028")
def test_a_burst_makes_one_restart_and_a_merge_during_a_restart_makes_another():
    site = running(runs_app=True)
    for at in (100, 105, 119):
        site.folder_moved(at)
    assert site.app_due_at == 120
    seen = site.app_changes
    site.folder_moved(125)
    assert apply(site, AppRestarted("running", changes=seen)).app_due_at
    assert not apply(site, AppRestarted("running", changes=site.app_changes)).app_due_at


def test_it_starts_again_only_where_the_place_has_changed():
    assert apply(running(), RunStarted("a:b", "docker")).running
    assert apply(running(), RunStarted("a:b", "local")).needs_starting(FIRST)


def decide(network, *stacks):
    modules = {f"m{at}": Module(f"m{at}", "Its part.", stack) for at, stack in enumerate(stacks)}
    return Architecture(modules).choose_image("python:3.12", network, "It is what it needs.")


@pytest.mark.rule("RN-906")
@pytest.mark.parametrize(
    ("stack", "term"),
    [
        ("Node.js with Express", "Node.js"),
        ("python 3.12", "python"),
        ("Python, Flask and stdlib", "Python"),
        ("Python stdlib and Flask", "Python"),
        ("ASP.NET Core", "ASP.NET"),
    ],
)
def test_network_none_is_refused_for_a_stack_that_downloads(stack, term):
    with pytest.raises(Refusal, match=rf"m1 \({stack}\) uses {term},.*egress"):
        decide(Network.NONE, "Go, no dependencies", stack)
    assert decide(Network.EGRESS, stack).network is Network.EGRESS


@pytest.mark.rule("RN-906")
@pytest.mark.parametrize(
    "stacks",
    [
        (),
        ("Python 3.11 standard library: WSGI, sqlite3", "Go (stdlib)"),
        ("Django templates in a mixer",),
        ("Node.js puro, sem dependências", "zero-dependency Rust"),
    ],
)
def test_network_none_is_kept_for_a_stack_that_does_not(stacks):
    assert decide(Network.NONE, *stacks).network is Network.NONE


@pytest.mark.rule("RN-566")
@pytest.mark.parametrize(
    ("mode", "via_runner", "connected", "said"),
    [
        ("runner", False, True, "call container_start_via_runner"),
        ("docker", True, True, "call propose_container_start"),
        ("runner", True, False, "No runner is connected"),
        ("local", False, False, "no sandbox"),
    ],
)
def test_each_mode_has_one_way_to_start(mode, via_runner, connected, said):
    with pytest.raises(Refusal, match=said):
        runners.check_container_start(mode, via_runner=via_runner, connected=connected)


@pytest.mark.rule("RN-419")
def test_a_ticket_lasts_ten_minutes_and_one_join_and_the_next_is_the_same_persons():
    door = apply(runners.Runners(), runners.issue("first", "someone", 100))
    with pytest.raises(Refusal, match="expired"):
        door.admit("first", "second", 700)
    apply(door, *door.admit("first", "second", 699))
    with pytest.raises(Refusal, match="spent"):
        door.admit("first", "third", 699)
    assert door.find("second", 10_000).person == "someone"
    assert not apply(door, runners.TicketSpent()).tickets
