"""The database: its URL, its formats, what a read costs, and how it fails."""

import asyncio
import random
import traceback
from pathlib import Path

import anyio
import psycopg
import pytest
from support.postgres import PASSWORD, Relay, sql

from brabo_adapters.stores.memory import MemoryStore
from brabo_adapters.stores.postgres import PostgresStore, schema
from brabo_adapters.stores.postgres.options import parse
from brabo_core.errors import Refusal
from brabo_core.ports.store import Conflict, NewRecord, Record, StoreError

pytestmark = pytest.mark.anyio

NOTE = NewRecord("noted", "s", "", "tester", 1.5, b"{}")


async def failure(operation):
    with pytest.raises(StoreError) as raised:
        await operation
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None
    return raised.value.code


async def hold(store):
    async with store.hold("name"):
        pass


def write_version_1(url):
    sql(url, Path(__file__).with_name("postgres_version_1.sql").read_text())


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@host/db",
        "postgresql://me:a@hunter2@host/db",
        "postgresql://me:a/hunter2@host/db",
        "postgresql://me:hunter2%zz@host/db",
        "postgresql://me:hunter2@[host/db",
        "postgresql://me:hunter2\ud800@host/db",
        *(
            f"postgresql://me:hunter2@host/db?{query}"
            for query in ("colour=red", "pool_size=0", "pool_size=1.5", "lease_seconds=nan", "heartbeat_seconds=20")
        ),
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(Refusal) as raised:
        PostgresStore(url)
    assert raised.value.code == "invalid_store_url"
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_our_options_are_taken_out_and_libpqs_are_kept():
    options = parse("postgres://me:a%40b@host/db?lease_seconds=6&sslmode=require&application_name=mine&pool_size=2")
    assert (options.lease_seconds, options.heartbeat_seconds, options.pool_size) == (6, 1, 2)
    assert {"password=a@b", "sslmode=require", "application_name=mine"} <= set(options.conninfo.split())
    assert "a@b" not in repr(options)


async def test_a_wrong_password_or_database_is_not_waited_for(connect, postgres_url):
    for url in (postgres_url.replace(PASSWORD, f"{PASSWORD}-not"), f"{postgres_url}_missing"):
        with anyio.fail_after(60):
            assert await failure(connect(f"{url}?retry_seconds=3600").head("log")) == "store_unavailable"


async def test_it_keeps_to_its_own_schema_and_pool(connect, postgres_url):
    sql(postgres_url, "CREATE TABLE records (mine int)")
    store = connect(f"{postgres_url}?pool_size=2")
    connections = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'brabo' AND datname = current_catalog"
    assert sql(postgres_url, connections) == [(0,)]
    await asyncio.gather(*(store.append(f"log-{n}", [NOTE], expected=0) for n in range(20)))
    assert sql(postgres_url, connections) == [(2,)]
    assert sql(postgres_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("records",)]


async def test_commits_are_synced_whatever_the_default(connect, postgres_url):
    store = connect(f"{postgres_url}?options=-csynchronous_commit%3Doff")
    await hold(store)
    sql(postgres_url, "ALTER TABLE brabo.records ADD synced text DEFAULT current_setting('synchronous_commit')")
    await store.append("log", [NOTE], expected=0)
    assert sql(postgres_url, "SELECT synced FROM brabo.records") == [("on",)]


async def test_the_databases_encoding_does_not_matter(connect, postgres_server):
    for encoding in ("sql_ascii", "latin1"):
        sql(postgres_server.url(), f"CREATE DATABASE {encoding} ENCODING {encoding} TEMPLATE template0")
        store = connect(postgres_server.url(encoding))
        await store.append("🐆", [NOTE], expected=0)
        with pytest.raises(Conflict):
            await store.append("🐆", [NOTE], expected=0)
        assert await store.streams() == ["🐆"]


async def test_version_1_is_still_read_and_written(connect, postgres_url):
    write_version_1(postgres_url)
    store = connect(postgres_url)
    await store.append("project", [NOTE._replace(session="a"), NOTE._replace(session="b")], expected=3)
    assert await store.read("project", thread="talk") == [Record(2, 1, "said", "b", "talk", "ação", 2.5, b"\0\xff")]
    assert [(record.session, record.seq) for record in await store.read("project", after=3)] == [("a", 3), ("b", 2)]
    assert (await store.load_checkpoint("project"), await store.load_private("note")) == (b"state", b"mine")


@pytest.mark.parametrize("blank", [True, False])
async def test_a_migration_is_applied_once(connect, postgres_url, monkeypatch, blank):
    if not blank:
        write_version_1(postgres_url)
    scripts = [*schema._migrations(), "CREATE TABLE later (x int); INSERT INTO later VALUES (1)"]
    monkeypatch.setattr(schema, "_migrations", lambda: scripts)
    assert await asyncio.gather(*(connect(postgres_url).head("log") for _ in range(6))) == [0] * 6
    assert sql(postgres_url, "SELECT x, version FROM brabo.later, brabo.format") == [(1, len(scripts))]


async def test_a_newer_format_is_refused_untouched(connect, postgres_url):
    running = connect(postgres_url)
    await running.append("log", [NOTE], expected=0)
    sql(postgres_url, "UPDATE brabo.format SET version = 999")
    store = connect(postgres_url)
    for operation in (store.head("log"), store.append("log", [NOTE], expected=1), hold(store)):
        assert await failure(operation) == "store_too_new"
    assert await failure(store.wait("log", after=1)) == "store_too_new"
    assert await failure(running.append("log", [NOTE], expected=1)) == "store_too_new"
    assert sql(postgres_url, "SELECT version, head FROM brabo.format, brabo.streams") == [(999, 1)]


async def test_a_read_only_store_is_named_and_still_read(connect, postgres_url):
    await connect(postgres_url).append("log", [NOTE], expected=0)
    store = connect(f"{postgres_url}?options=-cdefault_transaction_read_only%3Don")
    for operation in (store.append("log", [NOTE], expected=1), hold(store), store.save_private("note", b"")):
        assert await failure(operation) == "store_read_only"
    assert len(await store.read("log")) == 1


async def test_a_full_store_loses_nothing_and_recovers(connect, postgres_url):
    """A trigger raises the server's own error for a full disk."""
    store = connect(postgres_url)
    await store.append("log", [NOTE], expected=0)
    sql(postgres_url, "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
    sql(postgres_url, "CREATE TRIGGER fill AFTER INSERT ON brabo.records EXECUTE FUNCTION fill()")
    assert await failure(store.append("log", [NOTE], expected=1)) == "store_full"
    sql(postgres_url, "DROP FUNCTION fill CASCADE")
    await store.append("log", [NOTE], expected=1)
    assert [record.seq for record in await store.read("log")] == [1, 2]


async def test_an_append_whose_answer_is_lost_lands_once(connect, postgres_url):
    async with Relay(postgres_url) as relay:
        store = connect(relay.url)
        async with store.hold("name"):
            # Not even the loss of its lock since then undoes an append that has landed.
            relay.before_cutting = lambda: sql(postgres_url, "DELETE FROM brabo.locks")
            relay.lose_answer_with(b"written")
            await store.append("log", [NOTE, NOTE], expected=0)
        assert (relay.answers_lost, await store.head("log")) == (1, 2)


async def test_a_hold_whose_answer_is_lost_is_taken_and_given_back(connect, postgres_url):
    async with Relay(postgres_url) as relay:
        store = connect(relay.url)
        await hold(store)
        relay.lose_answer_with(b"taken")
        async with store.hold("name", wait=False):
            await store.append("log", [NOTE], expected=0)
        assert (relay.answers_lost, sql(postgres_url, "SELECT FROM brabo.locks")) == (1, [])


async def test_a_silent_server_is_not_waited_for_without_end(connect, postgres_url):
    async with Relay(postgres_url) as relay:
        store = connect(f"{relay.url}?retry_seconds=0.1&pool_size=1")
        await store.head("log")
        relay.silent = True
        with anyio.fail_after(60):
            codes = await asyncio.gather(*(failure(store.head("log")) for _ in range(30)))
        assert set(codes) == {"store_unavailable"}


async def test_reads_agree_with_the_memory_store(connect, postgres_url):
    chance, stores = random.Random(8), (connect(postgres_url), MemoryStore())
    for head in range(0, 300, 30):
        fields = (chance.choices(values, [20, 4, 1], k=30) for values in ("abc", "xyz", ("", "t", "u")))
        records = [NewRecord(*names, "", 0.0, b"") for names in zip(*fields, strict=True)]
        for store in stores:
            await store.append("log", records, expected=head)
    for _ in range(300):
        filters = {
            "after": chance.randrange(-5, 310),
            "until": chance.choice([None, chance.randrange(310)]),
            "types": chance.choice([None, chance.sample("abcd", chance.randrange(4))]),
            "thread": chance.choice([None, None, "", "t", "u"]),
            "limit": chance.choice([None, 1, 3, 50, 2**62]),
        }
        assert await stores[0].read("log", **filters) == await stores[1].read("log", **filters), filters


@pytest.mark.parametrize("analysed", [False, True])
async def test_a_long_stream_is_not_scanned(connect, postgres_url, analysed):
    rare = NOTE._replace(type="rare", thread="rare")
    await connect(postgres_url).append("log", [rare, *[NOTE._replace(thread="long")] * 20_000, rare], expected=0)
    if analysed:
        sql(postgres_url, "ANALYZE")
    for filters in ("'{rare}', NULL, 9", "'{rare,noted}', NULL, 9", "NULL, 'rare', NULL", "NULL, 'long', 9"):
        explain = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM read('log', 0, NULL, {filters})"
        reads = f"DO $$ BEGIN EXECUTE $q$ {explain} $q$; END $$; {explain}"  # the first fills the caches
        [[[report]]] = sql(f"{postgres_url}?options=-csearch_path%3Dbrabo%20-cenable_seqscan%3Doff", reads)
        assert report["Plan"]["Actual Rows"] in (2, 9)
        assert report["Plan"]["Shared Hit Blocks"] + report["Plan"]["Shared Read Blocks"] < 100, filters


async def test_a_cancelled_read_keeps_its_connection(connect, postgres_url):
    store = connect(f"{postgres_url}?pool_size=1")
    await store.append("log", [NOTE], expected=0)
    backends = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'brabo'"
    before = sql(postgres_url, backends)
    with psycopg.connect(postgres_url) as locker:
        locker.execute("LOCK TABLE brabo.streams")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(store.head("log"), 0.1)
    assert await store.head("log") == 1 and sql(postgres_url, backends) == before
