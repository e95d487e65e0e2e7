"""A slip in a setting, a rule or a command is refused before a model is paid, and the doctor sees it too."""

import pytest
from support.team import BRIEF, MODEL, git

from brabo_app import Brabo, Refusal
from brabo_app.roles.role import Role

pytestmark = pytest.mark.anyio


async def complaints(team, **more):
    async with Brabo(**team.settings | {"sandbox": "local"} | more) as brabo:
        return " ".join(check.detail for check in await brabo.doctor() if not check.ok)


@pytest.mark.parametrize(
    ("slip", "says"),
    [
        ({"agent_models": {"architetc": MODEL}}, "did you mean architect"),
        ({"agent_models": {"dev-*": MODEL}}, "no area, role or dev-MODULE"),
        ({"agent_models": {"qa": "nobody:x"}}, "Unknown provider 'nobody'"),
        ({"models": {"antropic:x": {"input": 1, "output": 1}}}, "Unknown provider 'antropic'"),
        ({"fallback": "gpt"}, "PROVIDER:MODEL"),
        ({"scanners": ["secret"]}, "Unknown scanner 'secret'"),
        ({"commit_scanners": ["secret"]}, "Unknown scanner 'secret'"),
        ({"queue": "inprocess"}, "Unknown queue 'inprocess'"),
        ({"embedder": "locl"}, "Unknown embedder 'locl'"),
        ({"index": "sqlit:///index.db"}, "Unknown index 'sqlit'"),
        ({"git_host": "githbu"}, "Unknown git host 'githbu'"),
        ({"budget_usd": 1}, "no price"),
    ],
)
async def test_the_doctor_and_a_run_refuse_the_same_slips(team, slip, says):
    await team.restart(**slip)
    assert says in await complaints(team)
    with pytest.raises(Refusal, match=says):
        await team.run()
    assert not team.server.requests and not team.folder.exists()


async def test_the_doctor_tells_every_slip_at_once_even_with_no_model(team):
    told = await complaints(team, model=None, fallback="nobody:x", queue="inprocess", embedder="locl")
    assert all(name in told for name in ("nobody", "inprocess", "locl"))


async def test_every_kind_of_name_for_an_agent_is_taken(team):
    names = ("planning", "developer", "dev-api", "qa-strategy", "legal")
    await team.restart(agent_models=dict.fromkeys(names, MODEL), roles={"legal": Role("You are the lawyer.")})
    team.permit(agents={name: {"deny": ["Terminal(rm)"]} for name in names})
    assert await complaints(team) == ""
    assert (await team.project.run(BRIEF)).outcome == "waiting"

    team.permit()
    await team.restart(agent_models=None, roles=None)
    assert (await team.project.run()).outcome == "waiting", "what the last run kept does not lock the project"


async def test_a_rule_for_no_agent_starts_no_run(team):
    team.permit(agents={"develper": {"deny": ["Terminal(rm)"]}})
    with pytest.raises(Refusal, match=r"permissions\.json cannot be used: .*did you mean developer"):
        await team.run()
    with pytest.raises(Refusal, match="did you mean developer"):
        await team.project.check_command("rm x")
    assert not team.server.requests


@pytest.mark.parametrize(
    ("command", "argument", "says"),
    [
        ("run", "my brief", "--brief-file"),
        ("run", "absent.md", "--brief-file"),
        ("run", ".", "--dir"),
        ("task", "my brief", "--brief-file"),
    ],
)
def test_a_path_is_not_taken_for_the_brief(team, tmp_path, monkeypatch, command, argument, says):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my brief").write_text(BRIEF)
    done = team.cli(command, argument, *team.run_arguments()[2:])
    assert done.returncode == 2 and says in done.stderr and not team.server.requests


async def test_a_change_may_be_a_file_and_then_no_agent_is_active(team, tmp_path):
    team.folder.mkdir()
    git(team.folder, "init", "-b", "main")
    git(team.folder, "commit", "--allow-empty", "-m", "Begin")
    (change := tmp_path / "change.md").write_text("Count the loaves.")
    done = team.cli("task", "--brief-file", str(change), "--test", "none", *team.run_arguments()[2:])
    assert done.returncode == 3 and "Count the loaves." in team.told("dev T1")[0], done.stderr

    with pytest.raises(Refusal, match="not an active agent; none is"):
        await team.project.chat("po", "Hello.")


async def test_a_subfolder_names_the_project_that_it_is_in(team):
    await team.project.run(BRIEF)
    async with Brabo(**team.settings) as brabo:
        with pytest.raises(Refusal, match=f"inside the one in {team.folder}, .* --dir"):
            await brabo.project(team.folder / "src" / "api").status()
