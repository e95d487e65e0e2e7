"""Who has an automatic resume left, and what the note of a resumed turn may drop."""

import random

import pytest

from brabo_core.delivery.events import PullRequestOpened, TaskReturned
from brabo_core.events import Stamp
from brabo_core.flow.recovery import Recovery, WorkBegan, WorkEnded
from brabo_core.turn.diary import MAX_RESUME_CHARACTERS, Diary


def after(*events):
    recovery = Recovery()
    for event in events:
        recovery.apply(event, Stamp("s1", "", "system", 0))
    return recovery


def spent(kind, subject):
    return WorkBegan(kind, subject, resumed=True), WorkEnded(kind, subject)


@pytest.mark.rule("RN-920")
def test_the_window_runs_from_the_last_activity_and_each_turn_has_its_own_resume():
    recovery = after(*spent("turn", "po"), WorkBegan("turn", "po"))
    recovery.touch("po", 5000)
    assert recovery.crashed("turn", "po") and not recovery.why_not_resume("turn", "po", 5900)
    assert "15 minutes" in recovery.why_not_resume("turn", "po", 5901)


@pytest.mark.rule("RN-922")
def test_a_developer_has_one_resume_for_all_the_rounds_of_a_task():
    recovery = after(*spent("develop", "T1"), TaskReturned("T1", "Mend it.", 1), WorkBegan("develop", "T1"))
    assert "one automatic resume" in recovery.why_not_resume("develop", "T1", 0)


@pytest.mark.rule("RN-923")
def test_the_gates_share_one_resume_for_each_commit():
    assert after(*spent("qa", "T1"), WorkBegan("secops", "T1")).why_not_resume("secops", "T1", 0)
    recovery = after(*spent("qa", "T1"), PullRequestOpened("T1", 1, "abc"), WorkBegan("qa", "T1"))
    assert not recovery.why_not_resume("qa", "T1", 0)


@pytest.mark.rule("RN-919")
@pytest.mark.parametrize("seed", range(20))
def test_a_long_diary_drops_only_its_oldest_confirmed_effects(seed):
    seeded = random.Random(seed)
    confirmed = tuple(f"write_file {n} {'x' * seeded.randrange(90)}" for n in range(seeded.randrange(1, 500)))
    pending = tuple(f"action {n} {'y' * 90}" for n in range(seeded.randrange(6)))
    message = Diary("Goal: " + "z" * seeded.randrange(3000), confirmed, ("terminal make",), pending).resume_message()

    assert len(message) <= MAX_RESUME_CHARACTERS == 2000
    assert all(line in message for line in ("terminal make", "Goal: ", *pending, confirmed[-1]))
