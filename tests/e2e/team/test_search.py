"""Searching an adopted repository, and paying a provider for its vectors."""

import pytest
from support import embeddings, postgres
from support.team import BRIEF, git

from brabo_adapters.contracts import FakeServer, Response
from brabo_app import Brabo
from brabo_app.testing import Say, call
from brabo_app.work import indexing

pytestmark = pytest.mark.anyio

postgres_url = postgres.postgres_url
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
EMBEDDER = "openai-compatible:small"


def commit(team, files):
    team.folder.mkdir(exist_ok=True)
    for path, content in files.items():
        (team.folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    for command in (("init", "-q", "-b", "main"), ("add", "-A"), ("commit", "-qm", "Mine")):
        git(team.folder, *command)


async def adopt(team, files):
    commit(team, files)
    team.says["dev T1"] = [Say(call("report_blocked", reason="Not today."))]
    await team.project.task(BRIEF, test="true")


async def paths(team, query):
    return [hit.path for hit in (await team.project.search(query)).hits]


@pytest.fixture
async def server(team):
    with FakeServer(embeddings.answer) as server:
        yield server
        await team.restart()  # its connections close on the loop that opened them


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_odd_files_are_found_and_the_persons_own_commits_are_followed(team, store, request, monkeypatch):
    if store == "postgres":
        await team.restart(store=request.getfixturevalue("postgres_url"))
    await adopt(team, {"wide.txt": "An okapi.".encode("utf-16"), "-n ação\n.md": "A tapir.", "gone.md": "A dodo."})
    assert await paths(team, "okapi\udcff\0") == ["wide.txt"] and await paths(team, "tapir") == ["-n ação\n.md"]

    monkeypatch.setattr(indexing, "_FRESH_SECONDS", 0)
    (team.folder / "gone.md").unlink()
    (team.folder / "wide.txt").rename(team.folder / "moved.txt")
    commit(team, {})
    assert await paths(team, "okapi dodo") == ["moved.txt"]

    git(team.folder, "commit", "--amend", "-qm", "Rewritten")
    assert await paths(team, "okapi") == ["moved.txt"], "a trunk that has diverged is searched as it was"


async def test_the_command_shows_the_line_that_an_editor_would(team):
    await adopt(team, {"a\nb.py": "a = 1\n\f\nb = 2\n\f\nc = 3\nparsed_bilbies = 4\n"})
    assert "\na\\nb.py:5\n    c = 3\n    parsed_bilbies = 4\n" in team.cli("search", "bilby").stdout


async def test_no_secret_reaches_the_index_or_the_embedder(team, server):
    await team.restart(embedder=EMBEDDER, embedder_url=server.url)
    await adopt(team, {"conf.py": f'# dingo\nTOKEN = "{TOKEN}"\nlast = 1', "secrets.prod.yaml": "dingo: hunter2"})

    (hit,) = (await team.project.search("dingo")).hits
    assert hit.text.split("\n")[::2] == ["# dingo", "last = 1"]
    sent = str([each.json() for each in server.requests]).encode()
    kept = b"".join(path.read_bytes() for path in team.home.glob("index.db*"))
    for place in (sent, kept):
        assert b"last = 1" in place and TOKEN.encode() not in place and b"hunter2" not in place


async def test_embeddings_are_in_the_cost_and_stop_at_a_budget(team, server):
    free, dear = {"input": 0, "output": 0}, {"input": 1000, "output": 0}
    models = {team.settings["model"]: free}
    await team.restart(embedder=EMBEDDER, embedder_url=server.url, budget_usd=0.1, models=models)
    await adopt(team, {"a.md": "An okapi."})
    assert "no price for openai-compatible:small" in (await team.project.search("okapi")).degraded

    await team.restart(models=models | {EMBEDDER: dear})
    assert not (await team.project.search("okapi")).degraded
    assert (await team.project.cost()).by_agent["embedder"].usage.cost_micros == (4 + 2) * 1000

    found = await team.project.search("okapi " * 100)
    assert "project budget has no room" in found.degraded and found.hits and len(server.requests) == 2


async def test_an_embedder_that_is_away_is_asked_once_and_then_caught_up_with(team):
    with FakeServer(lambda request: Response.json({}, 401) if away else embeddings.answer(request)) as server:
        away = True
        await team.restart(embedder=EMBEDDER, embedder_url=server.url)
        await adopt(team, {f"{name}.md": name for name in ("okapi", "tapir", "dingo")})
        for _ in range(2):
            assert (await team.project.search("okapi")).degraded
            await team.restart()
        away = False
        assert not (await team.project.search("okapi")).degraded
        assert [len(each.json()["input"]) for each in server.requests] == [3, 1, 1, 2, 1]
        await team.restart()


async def test_the_chats_key_goes_only_to_the_chats_address(team, server):
    async def keys_sent(to, **settings):
        environ = {"OPENAI_COMPATIBLE_API_KEY": "the-chats-key", "OPENAI_COMPATIBLE_BASE_URL": server.url}
        before = len(to.requests)
        async with Brabo(home=team.home, embedder=EMBEDDER, environ=environ, **settings) as brabo:
            assert not (await brabo.project(team.folder).search("okapi")).degraded
        return {each.headers.get("authorization") for each in to.requests[before:]}

    def chat_or_embeddings(request):
        return embeddings.answer(request) if request.path.endswith("/embeddings") else Response.json({}, 404)

    with FakeServer(chat_or_embeddings) as proxy:
        await team.restart(base_url=proxy.url)
        await adopt(team, {"a.md": "An okapi."})
        assert await keys_sent(proxy) == {"Bearer the-chats-key"} and not server.requests, "as the last run chose"
    assert await keys_sent(server, embedder_url=server.url) == {None}
