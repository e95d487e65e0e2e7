"""Time what `search.py` does through a project: its log, its repository and its secret scan too.

python benchmarks/search_project.py [STORE_URL]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
from search import QUERIES, Embedder, corpus, milliseconds

from brabo_app import Brabo
from brabo_app.testing import ModelServer, Say, call
from brabo_app.work import indexing


def commit(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
    for command in (["init", "-q", "-b", "main"], ["add", "-f", *files], ["commit", "-qm", "Change"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True, capture_output=True)


def report(what, times):
    print(f"  {what}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms", flush=True)


async def measure(project, files, embedder):
    print(f"  first search, which indexes: {await milliseconds(project.search, 'open a file') / 1000:.0f} s")
    embedder.real, indexing._FRESH_SECONDS = True, 3600
    report("questions", [min([await milliseconds(project.search, q) for _ in range(3)]) for q in QUERIES["questions"]])
    indexing._FRESH_SECONDS = 0
    report("with a look at the trunk", [await milliseconds(project.search, "open a file") for _ in range(9)])
    changes = []
    for path in [path for path, text in files.items() if 10_000 < len(text) < 30_000][::100]:
        middle = files[path].find("\n", len(files[path]) // 2)
        commit(project.folder, {path: f"{files[path][:middle]}\n# New at {time.time()}.{files[path][middle:]}"})
        team = project._team(await project._open())
        await team.repository.sync()  # a merge has put it there already
        changes.append(await milliseconds(indexing.update_index, team))
    report("one-file change", changes)


async def main(store=""):
    files, embedder = {path: text for path, _, text in corpus()}, Embedder()
    await embedder.local.embed(["load the model"])
    with tempfile.TemporaryDirectory() as root, ModelServer(lambda _: Say(call("report_blocked", reason="No."))) as llm:
        commit(folder := Path(root, "app"), files)
        model = {"model": "openai-compatible:none", "base_url": llm.url, "sandbox": "local"}
        for name, used in (("lexical", None), ("hybrid", embedder)):
            async with Brabo(home=Path(root, "home"), store=store, **model) as brabo:
                brabo.container.embedder.override(used)
                if not used:
                    await brabo.project(folder).task("Change nothing.", test="none")
                print(f"{name}: {len(files)} files")
                embedder.real = False
                await measure(brabo.project(folder), files, embedder)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
