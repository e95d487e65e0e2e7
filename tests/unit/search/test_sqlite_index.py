import asyncio
import random
import sqlite3
import subprocess
import sys
from contextlib import aclosing, closing

import pytest

from brabo_adapters.contracts.index import found, put
from brabo_adapters.contracts.index_embedder import TopicEmbedder
from brabo_adapters.search import index as shared
from brabo_adapters.search.sqlite import SqliteIndex
from brabo_core.errors import InfraError, Refusal
from brabo_core.knowledge.ranking import MAX_MATCHES
from brabo_core.ports.search import Document

pytestmark = pytest.mark.anyio


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd ?#% folder" / "index.db"


def opened(path, embedder=None):
    return aclosing(SqliteIndex(f"sqlite:///{path}", embedder))


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("url", ["sqlite:///", "sqlite://x.db", "sqlite:///:memory:", "sqlite:///a\0"])
def test_a_url_must_name_a_file(url):
    with pytest.raises(Refusal) as refused:
        SqliteIndex(url, None)
    assert refused.value.code == "invalid_index_url"


async def test_the_file_is_private_and_made_at_first_use(path):
    async with opened(path) as index:
        assert not path.parent.exists()
        await put(index, {"a": "apple"})
        assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}
    with pytest.raises(InfraError, match="closed"):
        await index.paths("p")


DAMAGE = {
    "newer": lambda path: execute(path, "PRAGMA user_version = 99"),
    "table gone": lambda path: execute(path, "DROP TABLE brabo_search_documents"),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "pages overwritten": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff")),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_useless_file_is_built_again(path, damage):
    async with opened(path) as index:
        await put(index, {"a": "apple"})
    DAMAGE[damage](path)
    async with opened(path) as index:
        assert await index.versions("p") == {}
        await put(index, {"b": "apple"})
        assert await found(index, "apple") == ["b"]


@pytest.mark.parametrize("damage", ["newer", "deleted"])
async def test_an_open_index_follows_a_rebuilt_file(path, damage):
    async with opened(path, TopicEmbedder()) as one, opened(path, TopicEmbedder()) as other:
        await put(one, {"a": "automobile"})
        assert await found(one, "car") == ["a"]
        DAMAGE[damage](path)
        await put(other, {"b": "invoice"})
        assert await found(one, "car") == [] and await found(one, "money") == ["b"]
        await put(one, {"c": "cherry"})
        assert set(await other.paths("p")) == {"b", "c"}


async def test_what_is_not_a_database_is_kept_aside(path):
    path.parent.mkdir()
    path.write_text("My notes. " * 100)
    async with opened(path) as index:
        await put(index, {"a": "apple"})
        assert await found(index, "apple") == ["a"]
    assert [file.read_text() for file in path.parent.glob("*.damaged-*")] == ["My notes. " * 100]


async def test_another_database_is_refused_untouched(path):
    path.parent.mkdir()
    execute(path, "CREATE TABLE precious (x)")
    before = path.read_bytes()
    async with opened(path) as index:
        with pytest.raises(InfraError, match="not a search index"):
            await put(index, {"a": "apple"})
    assert path.read_bytes() == before


async def test_a_place_that_cannot_hold_a_file_is_named(path):
    path.mkdir(parents=True)
    async with opened(path) as index:
        with pytest.raises(InfraError) as failed:
            await index.paths("p")
    assert failed.value.code == "index_failed" and path.is_dir()


async def test_processes_create_and_write_it_at_once(path):
    script = """if True:
        import asyncio, sys
        from brabo_adapters.search.sqlite import SqliteIndex
        from brabo_core.ports.search import Document
        async def main(url, me):
            index = SqliteIndex(url, None)
            for n in range(20):
                await index.update("p", [Document(f"{me}{n}", "1", "apple"), Document("shared", me, f"pear {me} {n}")])
                assert len((await index.search("p", "pear", 9)).hits) == 1
            await index.aclose()
        asyncio.run(main(*sys.argv[1:]))"""
    writers = [subprocess.Popen([sys.executable, "-c", script, f"sqlite:///{path}", me]) for me in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    async with opened(path) as index:
        assert len((await index.search("p", "apple", 99)).hits) == 60


async def test_a_waiting_write_holds_up_neither_the_loop_nor_a_search(path):
    async with opened(path) as index:
        await put(index, {"a": "apple"})
        with closing(sqlite3.connect(path)) as blocker:
            blocker.execute("BEGIN IMMEDIATE")
            write = asyncio.create_task(put(index, {"b": "apple"}))
            await asyncio.sleep(0.02)
            assert await found(index, "apple") == ["a"] and not write.done()
        await write
        assert await found(index, "apple") == ["a", "b"]


async def test_many_changes_end_as_a_fresh_index_would(path):
    chance, texts = random.Random(7), {}
    words = ["car", "rain", "money", "getUser", "ação", "東京", "\n\n", "filler " * 40]
    async with opened(path, TopicEmbedder()) as index:
        for step in range(60):
            name, gone = chance.sample("abcdef", 2)
            texts[name] = texts.get(name, "")[: chance.randrange(3000)] + " ".join(chance.choices(words, k=40))
            removed = [gone] if step % 3 == 0 and texts.pop(gone, None) else []
            await index.update("p", [Document(name, str(step), texts[name])], removed)
            await index.search("p", "car", 5)
        await put(index, texts, project="fresh")
        for query in ("automobile", "user rain", "東京 acao"):
            results = await index.search("p", query, 99)
            assert results.hits and results == await index.search("fresh", query, 99)


async def test_common_words_are_found_together(path):
    async with opened(path) as index:
        texts = {f"{word[0]}{n}": word for word in ("user", "order") for n in range(MAX_MATCHES + 1)}
        await put(index, texts | {"both": "user order"})
        assert (await found(index, "user order"))[0] == "both"


async def test_without_numpy_it_says_so_and_pays_for_nothing(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    embedder = TopicEmbedder()
    async with opened(path, embedder) as index:
        await put(index, {"a": "car"})
        results = await index.search("p", "car", 5)
        assert results.hits and "numpy" in results.degraded
        assert await index.versions("p") == {"a": "1"} and not embedder.asked


async def test_vectors_made_before_a_failure_are_kept(path):
    embedder, texts = TopicEmbedder(), {f"d{n}": "car" for n in range(100)}
    embedder.fails_after = 1
    async with opened(path, embedder) as index:
        await put(index, texts)
        assert 0 < len(await index.versions("p")) < 100
        embedder.fails_after = None
        await put(index, texts)
        assert len(await index.versions("p")) == len(embedder.asked) == 100


@pytest.mark.parametrize("given", [[], [[]], [[float("nan")]], [[1.0], [1.0]]])
async def test_unusable_vectors_are_a_failure_of_the_embedder(path, given):
    class Odd(TopicEmbedder):
        async def embed(self, texts):
            return given

    async with opened(path, Odd()) as index:
        await put(index, {"a": "car"})
        results = await index.search("p", "car", 5)
        assert results.hits and "one vector" in results.degraded and not await index.versions("p")


async def test_a_search_does_not_wait_for_a_silent_embedder(path, monkeypatch):
    monkeypatch.setattr(shared, "QUERY_EMBEDDING_SECONDS", 0.01)
    embedder = TopicEmbedder()
    async with opened(path, embedder) as index:
        await put(index, {"a": "car"})
        embedder.embed = lambda texts: asyncio.Event().wait()
        results = await index.search("p", "car", 5)
        assert results.hits and "no answer" in results.degraded
