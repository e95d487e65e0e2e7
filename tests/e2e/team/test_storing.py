"""Moving a project between stores, checking its log, and a store that takes no more."""

import sqlite3
from contextlib import closing

import pytest
from support import postgres
from support.team import BRIEF

from brabo_app import Brabo, Refusal
from brabo_app.log import archive, checkpoints
from brabo_app.log import project as project_log
from brabo_app.log.project import NEXT_FORMAT, stream_of
from brabo_core.planning.questions import Decision
from brabo_core.ports.store import NewRecord, StoreError

pytestmark = pytest.mark.anyio
postgres_url = postgres.postgres_url

AWKWARD = "NUL \0, lone \udc00 and \ud800, two halves \ud83d\ude00, whole \U0001f600, \u2028 and \r\n"


async def exported(project):
    return [line async for line in project.export()]


def store_and_stream(team):
    return team.project._wiring.store, stream_of(team.places.project)


def on_sqlite(team, statement):
    with closing(sqlite3.connect(team.home / "brabo.db", isolation_level=None)) as connection:
        connection.executescript(statement)


@pytest.fixture
async def lines(team):
    await team.project.run(BRIEF)
    return await exported(team.project)


async def test_a_project_moves_whole_to_postgresql_and_back_and_goes_on(team, postgres_url, tmp_path):
    await team.run()
    await (await team.project._open()).record(Decision(AWKWARD, AWKWARD), thread=AWKWARD, actor=AWKWARD)
    store, stream = store_and_stream(team)
    await store.save_private(profiles := f"{team.places.project}/profiles", b"\0\xff{}")
    original = await store.read(stream)

    for url in (postgres_url, f"sqlite:///{tmp_path}/back.db"):
        lines = await exported(team.project)
        b"".join(lines).decode("ascii")
        await team.restart(store=url)
        store, _ = store_and_stream(team)
        assert (await team._brabo.import_project(lines)).folder == team.folder
        assert await store.read(stream) == original and await store.load_private(profiles) == b"\0\xff{}"
        assert await team.project.verify() == len(original)

    await store.save_private(profiles, None)
    await team._brabo.import_project(lines)
    assert await store.head(stream) == len(original) and await store.load_private(profiles) is None
    assert (await team.finish()).outcome == "done"


async def test_the_commands_move_and_check_a_project(team, lines, tmp_path):
    (file := tmp_path / "project.jsonl").write_text(team.cli("export").stdout)
    other = ("--store", f"sqlite:///{tmp_path}/other.db")
    team.command = lambda *words, command=team.command: command(*words)[: -2 if words[0] == "import" else None]

    assert file.read_bytes() == b"".join(lines)
    assert "There is no project" in team.cli("verify", *other).stderr
    assert f"{len(lines) - 3} events" in team.cli("import", "--trust", str(file), *other).stdout
    assert team.cli("verify", "--json", *other).stdout == f'{{"events": {len(lines) - 3}}}\n'


async def test_a_cut_or_edited_export_is_refused_and_writes_nothing(lines):
    damaged = [
        *(lines[:count] for count in range(len(lines))),
        *(lines[:at] + lines[at + 1 :] for at in range(len(lines))),
        [*lines[:-1], lines[-1][:20]],
        [*lines, lines[3]],
        [line.replace(b"Count things", b"Count thongs") for line in lines],
        [line.replace(b"run.started", b"run.startled") for line in lines],
        [line.replace(b'\\"brief\\":', b"") for line in lines],
        [b"\xff\0", b"[" * 100_000],
    ]
    async with Brabo(store="memory://") as brabo:
        for each in damaged:
            with pytest.raises(Refusal) as refused:
                await brabo.import_project(each, trust=True)
            assert refused.value.code == "invalid_export"
        with pytest.raises(Refusal, match="A newer Brabo"):
            await brabo.import_project([b'{"brabo_export":2}', *lines[1:]], trust=True)
        assert not await brabo.projects()

        await brabo.import_project([b"\xef\xbb\xbf", *(line.replace(b"\n", b"\r\n") for line in lines)], trust=True)
        assert await brabo.projects()


async def test_an_import_goes_on_from_where_it_was_cut_and_never_over_another_log(team, lines, monkeypatch):
    store, stream = store_and_stream(team)
    records = [NewRecord(*record[2:]) for record in await store.read(stream)]
    monkeypatch.setattr(archive, "_PAGE", 4)
    async with Brabo(store="memory://") as cut, Brabo(store="memory://") as other:
        await cut.container.store().append(stream, records[:3], expected=0)
        assert await (await cut.import_project(lines, trust=True)).verify() == len(records)

        await other.container.store().append(stream, records[1:3], expected=0)
        with pytest.raises(Refusal, match="has another log"):
            await other.import_project(lines, trust=True)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("DELETE FROM records WHERE id % 1024 = 3", "has a gap: event 4"),
        ("UPDATE records SET seq = 9 WHERE id % 1024 = 3", r"event 3 \(seq 9\)"),
        ("UPDATE records SET data = x'7b' WHERE id % 1024 = 3", "Event 3 of the log"),
    ],
)
async def test_verify_names_the_first_damage(team, lines, damage, named):
    on_sqlite(team, damage)
    with pytest.raises(StoreError, match=named) as found:
        await team.project.verify()
    assert found.value.code == "store_corrupt"


async def test_verify_finds_a_lost_end(team, postgres_url):
    await team.restart(store=postgres_url)
    await team.project.run(BRIEF)
    postgres.sql(postgres_url, "DELETE FROM brabo.records WHERE position > 3")
    with pytest.raises(StoreError, match="ends at event 3"):
        await team.project.verify()


async def test_a_log_with_a_gap_is_not_exported(team, lines):
    on_sqlite(team, "DELETE FROM records WHERE id % 1024 = 3")
    with pytest.raises(StoreError, match="has a gap"):
        await exported(team.project)


async def test_a_log_of_a_later_format_is_refused_untouched(team, lines):
    store, stream = store_and_stream(team)
    head = await store.head(stream)
    await store.append(stream, [NewRecord(NEXT_FORMAT, "s1", "", "system", 1.0, b"{}")], expected=head)

    for _ in ("caught up", "opened"):
        with pytest.raises(StoreError, match="newer Brabo"):
            await team.project.approve("ready")
        await team.restart()
    assert await store_and_stream(team)[0].head(stream) == head + 1


async def test_a_checkpoint_of_other_sources_is_left_unread(team, lines, tmp_path, monkeypatch):
    (source := tmp_path / "core/flow/state.py").parent.mkdir(parents=True)
    source.write_text("before")
    before = checkpoints.version_of(str(tmp_path / "core"))
    assert before == checkpoints.version_of(str(tmp_path / "core"))
    source.write_text("after")
    assert before != checkpoints.version_of(str(tmp_path / "core"))

    await team.restart()
    restored = await team.project._open()
    monkeypatch.setattr(checkpoints, "_VERSION", before)
    await team.restart()
    folded = await team.project._open()
    assert restored.journal.checkpointed and not folded.journal.checkpointed and folded.state == restored.state


async def test_a_read_only_store_is_read_and_a_run_on_it_is_named_before_any_effect(team, postgres_url, monkeypatch):
    await team.restart(store=postgres_url)
    await team.project.run(BRIEF)
    await team.project.approve("ready")
    postgres.sql(postgres_url, "DELETE FROM brabo.checkpoints")
    monkeypatch.setattr(project_log, "CHECKPOINT_EVERY", 1)
    await team.restart(store=f"{postgres_url}?options=-cdefault_transaction_read_only%3Don")

    assert (await team.project.status()).brief == BRIEF
    with pytest.raises(StoreError) as error:
        await team.run()
    assert error.value.code == "store_read_only" and not team.requests("po")


async def test_an_export_cannot_choose_where_the_importers_keys_go(team, tmp_path):
    await team.project.run(BRIEF)
    lines = [line async for line in team.project.export()]
    async with Brabo(home=tmp_path / "elsewhere") as other:
        with pytest.raises(Refusal, match=team.server.url):
            await other.import_project(lines)
        assert not await other.projects()
