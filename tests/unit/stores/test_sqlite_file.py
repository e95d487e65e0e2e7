"""The file: where it is, what it costs, its formats, and how it fails."""

import asyncio
import os
import sqlite3
import stat
import tempfile
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from brabo_adapters.stores.sqlite import SqliteStore, database, schema
from brabo_core.errors import Refusal
from brabo_core.ports.store import NewRecord, Record, StoreError

pytestmark = pytest.mark.anyio

NOTE = NewRecord("noted", "s", "", "tester", 1.5, b"{}")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.db"


@pytest.fixture
async def store(path):
    async with aclosing(SqliteStore(f"sqlite:///{path}")) as store:
        yield store


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def write_version_1(path):
    sql(path, Path(__file__).with_name("version_1.sql").read_text())


async def on_connection(store, statement):
    return await store._worker.read(lambda db: db.execute(statement).fetchone())


async def failure(operation):
    with pytest.raises(StoreError) as raised:
        await operation
    return raised.value.code


async def hold(store):
    async with store.hold("name"):
        pass


@pytest.mark.parametrize("url", ["sqlite://log.db", "sqlite:///", "sqlite:///:memory:", "log.db", "sqlite:///\0"])
def test_a_url_that_names_no_file_is_refused(url):
    with pytest.raises(Refusal) as raised:
        SqliteStore(url)
    assert raised.value.code == "invalid_store_url"


async def test_the_rest_of_the_url_is_a_plain_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with aclosing(SqliteStore("sqlite:///a %20#b?mode=ro")) as store:
        monkeypatch.chdir("/")
        await store.append("log", [NOTE], expected=0)
    assert [file.name for file in tmp_path.iterdir()] == ["a %20#b?mode=ro"]


async def test_only_writing_creates_the_file_and_it_is_private(tmp_path):
    async with aclosing(SqliteStore(f"sqlite:///{tmp_path}/a/b/log.db")) as store:
        assert (await store.head("log"), await store.read("log")) == (0, [])
        assert await store.load_checkpoint("log") is None
        assert not list(tmp_path.iterdir())
        await hold(store)
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.rglob("*")}
    files = dict.fromkeys(["log.db", "log.db-wal", "log.db-shm", "log.db-lock"], 0o600)
    assert modes == {"a": 0o700, "b": 0o700, **files}


async def test_a_blank_file_is_an_empty_store(store, path):
    path.touch()
    assert (await store.head("log"), path.read_bytes()) == (0, b"")
    await store.append("log", [NOTE], expected=0)
    assert await store.head("log") == 1


async def test_every_commit_is_synced(store):
    await store.append("log", [NOTE], expected=0)
    assert await on_connection(store, "SELECT * FROM pragma_journal_mode, pragma_synchronous") == ("wal", 2)


async def test_two_hundred_steps_take_under_half_a_megabyte(store):
    name = "n" * 40
    step = [NOTE._replace(session=name, data=bytes(size)) for size in (300, 200, 1100)]
    await store.append(name, step * 200, expected=0)
    [size] = await on_connection(store, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    assert size < 500_000


async def test_a_long_stream_is_not_scanned(store):
    first = NOTE._replace(session="first", thread="first")
    await store.append("log", [first, *[NOTE._replace(thread="long")] * 10_000], expected=0)
    instructions = []
    await store._worker.read(lambda db: db.set_progress_handler(lambda: instructions.append(1), 1))
    await store.append("log", [first], expected=await store.head("log"))
    assert [record.seq for record in await store.read("log", thread="first")] == [1, 2]
    assert len(await store.read("log", after=10_000)) == 2
    assert len(await store.read("log", thread="long", after=9_000, limit=2)) == 2
    assert len(instructions) < 2_000


async def test_concurrent_appends_share_commits(store, path):
    await hold(store)
    statements = []
    await store._worker.read(lambda db: db.set_trace_callback(statements.append))
    with closing(sqlite3.connect(path)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        appends = asyncio.gather(*(store.append(f"log-{n}", [NOTE], expected=0) for n in range(200)))
        await asyncio.sleep(0.01)  # the loop runs on while the worker waits
    await appends
    assert 1 <= statements.count("COMMIT") <= 2


async def test_a_bad_record_fails_its_whole_append_and_no_other(store):
    batches = [[NOTE], [NOTE, NOTE._replace(data=None)], [NOTE]] * 5
    appends = (store.append(f"log-{n}", batch, expected=0) for n, batch in enumerate(batches))
    outcomes = await asyncio.gather(*appends, return_exceptions=True)
    assert [outcome is None for outcome in outcomes] == [True, False, True] * 5
    assert [await store.head(f"log-{n}") for n in range(15)] == [1, 0, 1] * 5


async def test_version_1_is_still_read_and_written(store, path):
    write_version_1(path)
    await store.append("project", [NOTE._replace(session="a"), NOTE._replace(session="b")], expected=3)
    records = await store.read("project")
    assert records[1] == Record(2, 1, "said", "b", "talk", "ação", 2.5, b"\0\xff")
    assert [(record.session, record.seq) for record in records[2:]] == [("a", 2), ("a", 3), ("b", 2)]
    assert await store.load_checkpoint("project") == b"state"
    assert await store.load_private("note") == b"mine"


async def test_an_erased_or_replaced_value_leaves_no_bytes_behind(store, path):
    def on_disk():
        return b"".join(file.read_bytes() for file in path.parent.iterdir())

    async with aclosing(SqliteStore(f"sqlite:///{path}")) as bystander:
        for n in range(40):
            await store.save_private(f"note-{n}", b"<forget me>" * (1 + n**2))
            await bystander.append("log", [NOTE], expected=n)
        assert b"<forget me>" in on_disk()
        for n in range(40):
            await store.save_private(f"note-{n * 7 % 40}", b"other" if n % 2 else None)
        assert b"forget" not in on_disk()


async def test_an_erasure_that_a_reader_holds_up_is_not_acknowledged(store, path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.02)
    await store.save_private("note", b"mine")
    with closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM private")
        assert await failure(store.save_private("note", None)) == "store_unavailable"
    await store.save_private("note", None)
    assert b"mine" not in path.read_bytes()


async def test_a_migration_is_applied_once(path, monkeypatch):
    write_version_1(path)
    later = ("CREATE TABLE later (x)", "INSERT INTO later VALUES (1)")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, later))
    stores = [SqliteStore(f"sqlite:///{path}") for _ in range(6)]
    assert await asyncio.gather(*(store.head("project") for store in stores)) == [3] * 6
    assert await on_connection(stores[0], "SELECT count(*) FROM later") == (1,)


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = 999", "store_too_new"),
        ("CREATE TABLE customers (name)", "store_unavailable"),
        ("PRAGMA journal_mode = WAL; PRAGMA application_id = 7", "store_unavailable"),
        (None, "store_corrupt"),
    ],
)
async def test_a_file_that_is_not_ours_is_refused_untouched(store, path, script, code):
    sql(path, script) if script else path.write_text("a shopping list\n" * 20)
    before = path.read_bytes()
    for operation in (store.head("log"), store.append("log", [NOTE], expected=0), hold(store)):
        assert await failure(operation) == code
    assert await failure(store.wait("log", after=0)) == code
    await store.aclose()
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}


async def test_an_upgrade_by_another_process_stops_the_writes(store, path):
    await store.append("log", [NOTE], expected=0)
    sql(path, "PRAGMA user_version = 999")
    assert await failure(store.append("log", [NOTE], expected=1)) == "store_too_new"


async def test_damaged_pages_are_named(store, path):
    await store.append("log", [NOTE] * 500, expected=0)
    await store.aclose()
    path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192)
    assert await failure(store.read("log")) == "store_corrupt"


async def test_a_full_store_loses_nothing_and_recovers(store):
    large = [NOTE, NOTE._replace(data=bytes(100_000))]
    await store.append("log", [NOTE], expected=0)
    await on_connection(store, "PRAGMA max_page_count = 1")
    assert await failure(store.append("log", large, expected=1)) == "store_full"
    await on_connection(store, "PRAGMA max_page_count = 10000")
    await store.append("log", large, expected=1)
    assert [record.seq for record in await store.read("log")] == [1, 2, 3]


@pytest.fixture
def unprivileged_folder():
    """Root writes whatever the permissions say."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            yield Path(folder)
    finally:
        os.seteuid(user)


async def test_a_read_only_store_is_named(unprivileged_folder):
    path = unprivileged_folder / "log.db"
    async with aclosing(SqliteStore(f"sqlite:///{path}")) as store:
        unprivileged_folder.chmod(0o500)
        assert await failure(store.append("log", [NOTE], expected=0)) == "store_read_only"
        unprivileged_folder.chmod(0o700)
        await store.append("log", [NOTE], expected=0)
        await store.aclose()
        path.chmod(0o400)
        assert await failure(store.append("log", [NOTE], expected=1)) == "store_read_only"
        assert await store.head("log") == 1


async def test_a_folder_is_not_a_store(store, path):
    path.mkdir()
    assert await failure(store.append("log", [NOTE], expected=0)) == "store_unavailable"


async def test_a_writer_that_never_lets_go_is_named(store, path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.02)
    await hold(store)
    with closing(sqlite3.connect(path)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        assert await failure(store.append("log", [NOTE], expected=0)) == "store_unavailable"
