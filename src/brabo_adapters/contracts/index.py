"""What every search index must do."""

import asyncio
from collections.abc import AsyncIterator, Callable

import pytest

from brabo_adapters.contracts.base import Contract
from brabo_adapters.contracts.index_embedder import TopicEmbedder
from brabo_core.ports.search import MAX_QUERY_CHARACTERS, Document, Embedder, Index

Open = Callable[[Embedder | None], Index]

_TOPICAL = {"garage": "the automobile is parked", "bank": "an invoice is due", "sky": "the weather turns"}
_AWKWARD = ('"', "'", "a AND", "NOT", "NEAR(", "*", "x:y", "^-+", "&|!<->", "%s ? $1", "\\", "';--", "\0", "\udcff", "")


async def put(index: Index, texts: dict[str, str], project: str = "p", version: str = "1") -> None:
    await index.update(project, [Document(path, version, text) for path, text in texts.items()])


async def found(index: Index, query: str, project: str = "p") -> list[str]:
    return [hit.path for hit in (await index.search(project, query, 10)).hits]


def _manual(changed: str = "") -> str:
    return "\n\n".join(f"Section n{n}\n{'filler words ' * 30}{changed if n == 20 else ''}" for n in range(60))


class IndexContract(Contract):
    """Give it the fixture `open_index`: a function from an embedder, or None, to an index on the test's storage."""

    @pytest.fixture
    def open_index(self) -> Open:
        self._missing("open_index", "a function from an embedder, or None, to an index on the test's storage")

    @pytest.fixture
    async def opened(self, open_index: Open) -> AsyncIterator[Open]:
        indexes: list[Index] = []

        def remembering(embedder: Embedder | None) -> Index:
            indexes.append(open_index(embedder))
            return indexes[-1]

        yield remembering
        for index in indexes:
            await index.aclose()

    async def test_a_new_project_is_empty(self, opened: Open) -> None:
        for index in (opened(None), opened(TopicEmbedder())):
            await index.update("p", [], ["never there"])
            assert not await index.versions("p") and not await index.paths("p") and not await found(index, "car")

    async def test_documents_are_kept_replaced_and_removed(self, opened: Open) -> None:
        index = opened(None)
        await put(index, {"a": "apple", "b": "banana", "c": "cherry", "empty": ""})
        await index.update("p", [Document("a", "2", "apricot")], removed=["b"])
        again = opened(None)
        assert await again.versions("p") == {"a": "2", "c": "1", "empty": "1"}
        assert set(await again.paths("p")) == {"a", "c", "empty"}
        assert await again.paths("p") == await again.versions("p"), "each path comes with its version"
        assert not await found(again, "apple banana"), "old text is not found"
        assert set(await found(again, "apricot cherry")) == {"a", "c"}, "one of a query's words is enough"

    async def test_a_hit_is_a_passage_with_its_line(self, opened: Open) -> None:
        index = opened(None)
        for version, text in enumerate((_manual(), "\n\n" + _manual())):
            await put(index, {"manual": text}, version=str(version))
            hit = (await index.search("p", "n41", 1)).hits[0]
            assert "n41" in hit.text and len(hit.text) < len(text) / 4, "a hit is a part of a long document"
            assert hit.text.split("\n")[0] in text.split("\n")[hit.line - 1], "it says on which line it begins"

    async def test_the_best_come_first_up_to_the_limit(self, opened: Open) -> None:
        index = opened(None)
        await put(index, {f"d{n}": "common ground" for n in range(40)} | {"one": "rare bird", "both": "rare common"})
        results = await index.search("p", "common rare", 30)
        assert [hit.path for hit in results.hits[:2]] == ["both", "one"], "a rare word counts for more"
        scores = [hit.score for hit in results.hits]
        assert len(scores) == 30 and scores == sorted(scores, reverse=True)
        assert not (await index.search("p", "common", 0)).hits
        assert results.degraded, "without an embedder, the results say that they are lexical only"

    async def test_accents_scripts_and_paths_are_found(self, opened: Open) -> None:
        index = opened(None)
        texts = {"pt": "Configuração", "plain": "sessao", "ja": "東京都に住む", "ru": "Привет", "src/UserCart.py": "x"}
        await put(index, texts)
        cases = {"CONFIGURACAO": "pt", "sessão": "plain", "東京": "ja", "привет": "ru", "cart": "src/UserCart.py"}
        assert {query: await found(index, query) for query in cases} == {q: [path] for q, path in cases.items()}

    @pytest.mark.parametrize("name", ["loadUserProfile", "load_user_profile", "load.user.profile"])
    async def test_an_identifier_is_found_by_its_parts_and_best_whole(self, opened: Open, name: str) -> None:
        index = opened(None)
        await put(index, {"code": f"value = {name}(key) or other things", "prose": "profile user load, " * 3})
        assert set(await found(index, "user")) == {"code", "prose"}, "an identifier is found by its parts"
        assert await found(index, name) == ["code", "prose"], "the whole identifier matches best"

    async def test_any_text_is_safe(self, opened: Open) -> None:
        for project, index in (("words\0\udcff'", opened(None)), ("vectors", opened(TopicEmbedder()))):
            odd = {f"odd{text}": f"{text} filler" for text in (*_AWKWARD, "long/" * 800, "x" * 3000)}
            await put(index, {"a": "invoice", **odd}, project, version="\0\udcff")
            assert await index.versions(project) == dict.fromkeys(("a", *odd), "\0\udcff"), "names come back whole"
            for text in _AWKWARD:
                await index.search(project, text, 5)
                assert "a" in await found(index, f"{text} invoice {text}", project), "a query has no syntax"
            long = " ".join(f"w{n}" for n in range(MAX_QUERY_CHARACTERS))
            assert "a" in await found(index, f"invoice {long}", project)
            assert "a" not in await found(index, f"{long} invoice", project), "a long query is cut"

    async def test_projects_are_apart(self, opened: Open) -> None:
        for index in (opened(None), opened(TopicEmbedder())):
            await put(index, {"a": "car wheel", "b": "wheel wheel door", "c": "door"})
            before = await index.search("p", "car wheel door", 10)
            await put(index, {f"d{n}": "car wheel" for n in range(50)} | {"a": "door"}, project="P")
            await index.update("P", [], removed=["b"])
            assert await index.search("p", "car wheel door", 10) == before, "another project changes no hit or score"
            assert set(await index.paths("p")) == {"a", "b", "c"}

    async def test_an_embedder_finds_by_meaning_too(self, opened: Open) -> None:
        index = opened(TopicEmbedder())
        await put(index, _TOPICAL | {"both": "my car", "empty": ""})
        assert set(await index.versions("p")) == {*_TOPICAL, "both", "empty"}
        assert not (await index.search("p", "car", 10)).degraded
        assert await found(index, "car") == ["both", "garage"], "words and meaning add up; the unrelated are left out"
        assert "bank" in await found(index, "car due"), "words alone still find"
        await opened(TopicEmbedder()).update("p", [Document("sky", "2", "automobile")], removed=["garage"])
        assert await found(index, "car") == ["both", "sky"], "another process's changes are seen"

    async def test_only_what_changed_is_embedded_again(self, opened: Open) -> None:
        embedder = TopicEmbedder()
        index = opened(embedder)
        await put(index, {"manual": _manual()})
        whole = len(embedder.asked)
        await put(index, {"manual": _manual("automobile")}, version="2")
        assert 0 < len(embedder.asked) - whole < whole / 4, "a passage that stayed the same is not paid for again"
        assert await index.versions("p") == {"manual": "2"} and await found(index, "car")

    @pytest.mark.parametrize("first", [None, "other"])
    async def test_another_model_starts_again_and_mixes_nothing(self, opened: Open, first: str | None) -> None:
        await put(opened(TopicEmbedder(first, backwards=True) if first else None), _TOPICAL)
        index = opened(TopicEmbedder())
        assert not await index.versions("p"), "documents that lack this model's vectors are asked for again"
        assert set(await index.paths("p")) == set(_TOPICAL)
        results = await index.search("p", "car parked", 10)
        assert results.degraded and [hit.path for hit in results.hits] == ["garage"], "meanwhile, words still find"
        await put(index, {"garage": _TOPICAL["garage"]})
        assert await found(index, "car") == ["garage"], "the other model's vectors are never compared"
        assert set(await index.versions("p")) == {"garage"}

    async def test_vectors_of_another_size_are_another_model(self, opened: Open) -> None:
        await put(opened(TopicEmbedder()), _TOPICAL)
        index = opened(TopicEmbedder(padding=2))
        assert (await index.search("p", "car", 10)).degraded and not await index.versions("p")
        await put(index, _TOPICAL)
        assert await found(index, "car") == ["garage"]

    async def test_a_failing_embedder_loses_nothing(self, opened: Open) -> None:
        embedder = TopicEmbedder()
        index = opened(embedder)
        await put(index, _TOPICAL)
        embedder.fails_after = 0
        await put(index, {"sky": "heavy rain"}, version="2")
        results = await index.search("p", "heavy", 10)
        assert [hit.path for hit in results.hits] == ["sky"], "the words are stored whatever the embedder does"
        assert "The server is away." in results.degraded, "the results give the reason"
        assert set(await index.versions("p")) == {"garage", "bank"}, "what lacks its vectors is asked for again"
        embedder.fails_after = None
        assert "sky" in await found(index, "heavy") and await found(index, "car") == ["garage"]
        await put(index, {"sky": "heavy rain"}, version="2")
        assert await found(index, "weather") == ["sky"]

    async def test_writers_and_readers_may_overlap(self, opened: Open) -> None:
        indexes = [opened(TopicEmbedder()) for _ in range(3)]

        async def work(n: int) -> None:
            await put(indexes[n % 3], {f"own{n}": "invoice", "shared": f"automobile v{n}"}, version=str(n))
            assert await found(indexes[n % 2], "automobile") == ["shared"], "a document is replaced in one step"

        await asyncio.gather(*map(work, range(12)))
        versions = await indexes[0].versions("p")
        [hit] = (await indexes[0].search("p", "car", 10)).hits
        assert len(versions) == 13 and hit.text == f"automobile v{versions['shared']}"
