"""A crash or a failing store at the moments when a turn hands over to the person, or to its log."""

import pytest
from support import postgres
from support.crashing import crash
from support.team import passing_test, rejection

from brabo_app.testing import Say, call
from brabo_core.ports.store import StoreError

pytestmark = pytest.mark.anyio
postgres_url = postgres.postgres_url

COMMAND = call("terminal", command="echo once >> ran")


@pytest.mark.rule("RN-919")
async def test_an_approval_that_was_asked_for_just_before_a_crash_is_not_proposed_again(team):
    await team.project.run("Count things.")
    await team.project.approve("ready")
    await crash(team, "turn.paused", "s1/dev-lead", during=team.project.run)
    (asked,) = await team.project.inbox()

    assert (await team.project.run()).inbox == [asked] and len(team.requests("dev-lead")) == 1
    await team.project.approve(asked.id)
    assert (await team.finish()).outcome == "done"


async def test_a_developer_that_was_blocked_while_it_waited_for_an_approval_goes_on(team):
    team.permit(ask=["Terminal(echo)"])
    team.says["dev T1"] = [Say(passing_test("T1"), COMMAND)]
    await team.project.approve((await team.plan_waits()).inbox[0].id)
    await team.project.approve((await team.project.run()).inbox[0].id)
    await team.project.close()
    await team.project.unblock("T1")

    assert (await team.finish()).outcome == "done"
    assert team.told("dev T1", "tool")[1].startswith("Not run") and not (team.folder / "ran").exists()


async def test_a_correction_outlives_a_block_that_came_before_the_developer_heard_it(team):
    team.says["qa T1"] = [rejection("Test the empty case.")]
    await crash(team, "task.briefed", skip=1)
    await crash(team, "task.briefed")
    await team.run()
    await team.project.unblock("T1")

    await team.run()
    assert "Test the empty case." in team.told("dev T1")[-1]


async def test_a_command_whose_record_failed_is_unknown_to_the_model_and_not_a_failure(team):
    team.says["dev T1"] = [Say(COMMAND)]
    await crash(team, "action.settled", skip=2, recovers=True)

    assert (await team.finish()).outcome == "done"
    assert "outcome is unknown" in team.told("dev T1", "tool")[0] and (team.folder / "ran").read_text() == "once\n"


async def test_a_full_store_is_named_and_the_command_that_it_could_not_record_does_not_run(team, postgres_url):
    """A trigger raises the server's own error for a full disk."""

    def fill(_):
        full = "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
        when = "FOR EACH ROW WHEN (position('\"Terminal\"'::bytea IN NEW.data) > 0)"
        postgres.sql(
            postgres_url, f"{full}; CREATE TRIGGER fill AFTER INSERT ON brabo.records {when} EXECUTE FUNCTION fill()"
        )
        return Say(passing_test("T1"), call("terminal", command="echo ran >> ran"))

    await team.restart(store=postgres_url)
    team.says["dev T1"] = [fill]
    with pytest.raises(StoreError, match="free some disk space") as error:
        await team.run()
    assert error.value.code == "store_full" and not (team.places.repository.worktrees / "dev-core/ran").exists()

    postgres.sql(postgres_url, "DROP FUNCTION fill CASCADE")
    assert (await team.finish()).outcome == "done"
