"""Time searches over 50,000 passages of real code, and reindexing after a change to one file.

python benchmarks/search.py [INDEX_URL]

The code is this Python's own library and packages. The local model embeds the queries and the changed passages. The
first 50,000 vectors are random ones of the same size, which take as long to compare and far less to make.
"""

import os
import statistics
import sys
import sysconfig
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

import anyio
import numpy as np
from recall import QUESTIONS

from brabo_adapters.builtin import brabo_embedders, brabo_indexes
from brabo_core.knowledge.passages import passages
from brabo_core.ports.llm import Endpoint
from brabo_core.ports.search import MAX_QUERY_CHARACTERS, Document

PASSAGES, REPETITIONS = 50_000, 5
QUERIES = {
    "questions": [case["question"] for case in QUESTIONS],
    "identifiers": ["ThreadPoolExecutor", "os.path.join", "get_event_loop", "self.assertEqual", "__init__"],
    "common words": ["self", "the", "py", "self return", "def self return none if not import class name value test"],
    "longest": [" ".join(case["question"] for case in QUESTIONS)[:MAX_QUERY_CHARACTERS]],
}


class Embedder:
    model = "benchmark"

    def __init__(self):
        self.local = brabo_embedders()["local"](Endpoint(environ=os.environ), "")
        self.real = False
        self.spent = 0.0
        self.random = np.random.default_rng(0)

    async def embed(self, texts):
        if not self.real:
            return self.random.normal(size=(len(texts), 384)).tolist()
        start = time.perf_counter()
        vectors = await self.local.embed(texts)
        self.spent += (time.perf_counter() - start) * 1000
        return vectors

    async def aclose(self):
        pass


def corpus():
    count = 0
    for root in (Path(sysconfig.get_path("stdlib")), *(Path(p) for p in sys.path if p.endswith("site-packages"))):
        for file in sorted(root.rglob("*.py")):
            path = file.relative_to(root)
            if count < PASSAGES and "site-packages" not in path.parts:
                text = file.read_text(errors="replace")
                count += len(list(passages(text)))
                yield Document(str(path), "1", text)
    assert count >= PASSAGES, f"only {count} passages; install the dev extra"


async def milliseconds(call, *arguments):
    start = time.perf_counter()
    await call(*arguments)
    return (time.perf_counter() - start) * 1000


async def measure(index, documents, embedder):
    print(f"  first search: {await milliseconds(index.search, 'p', 'open a file', 10):.0f} ms")
    for kind, queries in QUERIES.items():
        best = [min([await milliseconds(index.search, "p", q, 10) for _ in range(REPETITIONS)]) for q in queries]
        print(f"  {kind}: median {statistics.median(best):.0f} ms, slowest {max(best):.0f} ms")

    async def reindex(document):
        await index.versions("p")
        await index.update("p", [document])

    changes, own, searches = [], [], []
    for path, _, text in [document for document in documents if 10_000 < len(document.text) < 30_000][::40]:
        middle = text.find("\n", len(text) // 2)
        edited = f"{text[:middle]}\n# A line that is new at {time.time()}.{text[middle:]}"
        embedder.spent = 0.0
        changes.append(await milliseconds(reindex, Document(path, "2", edited)))
        own.append(changes[-1] - embedder.spent)
        searches.append(await milliseconds(index.search, "p", "open a file", 10))
    print(f"  one-file change: median {statistics.median(changes):.0f} ms, slowest {max(changes):.0f} ms")
    print(f"  of which outside the model: median {statistics.median(own):.0f} ms, slowest {max(own):.0f} ms")
    print(f"  the search after it: median {statistics.median(searches):.0f} ms")


async def main(url=None):
    documents, embedder = list(corpus()), Embedder()
    await embedder.local.embed(["load the model"])
    with tempfile.TemporaryDirectory() as folder:
        url = url or f"sqlite:///{folder}/index.db"
        for name, used in (("lexical", None), ("hybrid", embedder)):
            async with aclosing(brabo_indexes()[url.partition(":")[0]](url, used)) as index:
                took = await milliseconds(index.update, "p", documents)
                print(f"{name}: {len(documents)} files indexed in {took / 1000:.0f} s")
                embedder.real = used is not None
                await measure(index, documents, embedder)
                assert bool((await index.search("p", "file", 1)).degraded) == (used is None)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
