"""Recall at 5 on fifty questions about Sphinx 8.1.3: how often one of the first five hits is in a file that answers.

pip install --no-deps --target /tmp/sphinx sphinx==8.1.3
python benchmarks/recall.py /tmp/sphinx [INDEX_URL]

The questions in recall_questions.jsonl are model-written and model-labelled, and were committed before any search
code. Each has `evidence`, a name that its files must hold. Tuning on them spoils the figure.
"""

import json
import os
import sys
import tempfile
from contextlib import aclosing
from pathlib import Path

import anyio

from brabo_adapters.builtin import brabo_embedders, brabo_indexes
from brabo_core.ports.llm import Endpoint
from brabo_core.ports.search import Document

QUESTIONS = [json.loads(line) for line in Path(__file__).with_name("recall_questions.jsonl").read_text().splitlines()]


async def measure(url, embedder, texts):
    async with aclosing(brabo_indexes()[url.partition(":")[0]](url, embedder)) as index:
        await index.update("sphinx", [Document(path, "8.1.3", text) for path, text in texts.items()])
        ranks = []
        for case in QUESTIONS:
            results = await index.search("sphinx", case["question"], 10)
            assert not (embedder and results.degraded), results.degraded
            ranks.append(next((n for n, hit in enumerate(results.hits, 1) if hit.path in case["files"]), 99))
    found = ", ".join(f"at {k}: {sum(rank <= k for rank in ranks)}" for k in (1, 5, 10))
    print(f"{'hybrid' if embedder else 'lexical'}, of {len(ranks)} questions, {found}")
    for case, rank in zip(QUESTIONS, ranks, strict=True):
        if rank > 5:
            print(f"  missed: {case['question']}")


async def main(root, url=None):
    texts = {str(file.relative_to(root)): file.read_text() for file in sorted(Path(root, "sphinx").rglob("*.py"))}
    assert all(case["evidence"] in texts[path] for case in QUESTIONS for path in case["files"]), "not Sphinx 8.1.3"
    print(f"{len(texts)} files, {sum(map(len, texts.values())):,} characters")
    with tempfile.TemporaryDirectory() as folder:
        for embedder in (None, brabo_embedders()["local"](Endpoint(environ=os.environ), "")):
            await measure(url or f"sqlite:///{folder}/index.db", embedder, texts)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
