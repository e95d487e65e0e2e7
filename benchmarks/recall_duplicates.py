"""How well the local model's cosine tells a reworded title from a different one on the same subject.

python benchmarks/recall_duplicates.py

The pairs in recall_duplicates.jsonl are model-written and model-labelled. Those that differ are hard on purpose.
"""

import json
import os
from itertools import combinations
from pathlib import Path

import anyio
import numpy as np

from brabo_adapters.builtin import brabo_embedders
from brabo_core.ports.llm import Endpoint

THRESHOLDS = (0.70, 0.80, 0.90)


async def main():
    embedder = brabo_embedders()["local"](Endpoint(environ=os.environ), "")
    pairs = [json.loads(line) for line in Path(__file__).with_suffix(".jsonl").read_text().splitlines()]
    for language in ("en", "pt"):
        same, different = ([p["titles"] for p in pairs if (p["language"], p["same"]) == (language, s)] for s in (1, 0))
        unrelated = list(combinations((first for first, _ in same), 2))
        for kind, titles in (("reworded", same), ("different, same subject", different), ("unrelated", unrelated)):
            cosines = np.array([np.dot(*await embedder.embed(pair)) for pair in titles])
            flagged = ", ".join(f"{(cosines >= least).sum()} at {least:.2f}" for least in THRESHOLDS)
            print(f"{language}, {kind}: of {len(titles)}, {flagged}; from {cosines.min():.2f} to {cosines.max():.2f}")


if __name__ == "__main__":
    anyio.run(main)
