"""Measure Brabo beside its peers in one run: print the tables of docs/performance.md and draw its chart.

make benchmark
python benchmarks/compare.py postgres    # only the rows on PostgreSQL, which it starts itself
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from chart import draw
from stores import own_postgres

HERE = Path(__file__).parent
PEERS = ["agno", "openai-agents", "pydantic-ai", "langchain"]
DURABLE_PEERS = ["openai-agents", "pydantic-ai", "langchain", "langchain-delta"]
FLOOR = "bare-cached"
ROWS = [  # label, scenario, durable, factor from milliseconds, target
    ("20 steps, ms a step", "loop20", False, 1, 2),
    ("200 steps, ms a step", "loop200", False, 1, 5),
    ("20 steps on SQLite, ms a step", "loop20", True, 1, 2.5),
    ("200 steps on SQLite, ms a step", "loop200", True, 1, 6),
    ("Streaming, µs a chunk", "stream", False, 1000, 3),
    ("200 runs at once, ms a step", "fanout", False, 1, 2.5),
]
POSTGRES_ROWS = [  # label, scenario, target
    ("20 steps on PostgreSQL, ms a step", "loop20", None),
    ("200 steps on PostgreSQL, ms a step", "loop200", 4),
]
IMPORTS = {
    # Brabo loads its provider on construction, so that is counted too. The peers are only imported.
    "brabo": "from brabo_app import Agent; Agent('openai-compatible:m', base_url='http://127.0.0.1:1/v1')",
    "agno": "from agno.agent import Agent; from agno.models.openai.like import OpenAILike",
    "openai-agents": "from agents import Agent, OpenAIChatCompletionsModel, Runner",
    "pydantic-ai": "from pydantic_ai import Agent; from pydantic_ai.models.openai import OpenAIChatModel",
    "langchain": "from langchain.agents import create_agent; from langchain_openai import ChatOpenAI",
    FLOOR: "import asyncio, httpx",
}
FAULTS = ["strarray", "length", "raises", "badargs", "errtext", "empty", "402", "429", "sseerror", "cut", "drop"]


def measure(url, peer, scenario, db=None):
    command = [sys.executable, HERE / "peers.py", peer, scenario, "--url", url, *(["--db", db] if db else [])]
    if (peer, scenario) == (FLOOR, "fanout"):  # one httpx client is several times slower at 200 runs
        command += ["--http", "httpx,shards=50"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"{peer} {scenario} failed:\n{done.stderr}")
    print(done.stdout.splitlines()[-1], file=sys.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def import_ms(statement):
    script = f"import time; start = time.process_time(); {statement}; print(time.process_time() - start)"
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True, check=True) for _ in range(7)]
    return 1000 * statistics.median(float(run.stdout.splitlines()[-1]) for run in runs)


def print_row(label, figures, target=None):
    peers = {name: figure for name, figure in figures.items() if name not in ("brabo", FLOOR)}
    best, floor = min(peers, key=peers.get), f"{figures[FLOOR]:.3g}" if FLOOR in figures else ""
    lead = peers[best] / figures["brabo"]
    verdict = "" if target is None else f"{target}×" + ("" if lead >= target else " **missed**")
    print(f"| {label} | {figures['brabo']:.3g} | {best} {peers[best]:.4g} | {floor} | {lead:.1f}× | {verdict} |")


def compare(url, scratch):
    results, charted = {}, {}
    print("| Client CPU | Brabo | Best peer | Floor | Lead | Target |\n|---|---|---|---|---|---|")
    for label, scenario, durable, factor, target in ROWS:
        names = ["brabo", *DURABLE_PEERS] if durable else ["brabo", FLOOR, *PEERS]
        runs = {name: measure(url, name, scenario, durable and f"{scratch}/{name}-{scenario}.db") for name in names}
        results[scenario, durable] = runs
        charted[label] = {name: run["cpu_ms_per_unit"] * factor for name, run in runs.items()}
        print_row(label, charted[label], target)
    charted["Import, ms"] = {name: import_ms(statement) for name, statement in IMPORTS.items()}
    print_row("Import, ms", charted["Import, ms"], 4)
    print_row(
        "200 runs at once, peak MB", {name: run["peak_rss_mb"] for name, run in results["fanout", False].items()}, 1
    )
    print_row(
        "Stored after 200 steps, MB", {n: run["stored_bytes"] / 1e6 for n, run in results["loop200", True].items()}
    )
    long = {name: measure(url, name, "loop2000")["cpu_ms_per_unit"] for name in ("brabo", FLOOR)}
    print(f"| 2,000 steps, ms a step | {long['brabo']:.3g} | | {long[FLOOR]:.3g} | | the floor |")
    draw(charted, HERE.parent / "docs" / "performance.svg")


def on_postgres(url):
    with own_postgres() as server:
        for label, scenario, target in POSTGRES_ROWS:
            runs = {name: measure(url, name, scenario, server.new_database()) for name in ["brabo", *DURABLE_PEERS]}
            print_row(label, {name: run["cpu_ms_per_unit"] for name, run in runs.items()}, target)


def faults(url, scratch):
    print("\n| Fault | Model calls | Tool runs | Ending |\n|---|---|---|---|")
    measure(url, "brabo", "crash", db := f"{scratch}/crash.db")
    for fault in [*FAULTS, "resume"]:
        run = measure(url, "brabo", fault, db if fault == "resume" else None)
        ending = run.get("raised", "").partition(": ")[2] or "answered"
        print(f"| {fault} | {run['llm_calls']} | {run['tool_runs']} | {ending} |")


def main():
    server = [sys.executable, HERE / "mock_openai.py"]
    with subprocess.Popen(server, stdout=subprocess.PIPE, text=True) as mock, tempfile.TemporaryDirectory() as scratch:
        try:
            url = mock.stdout.readline().strip()
            if sys.argv[1:] == ["postgres"]:
                return on_postgres(url)
            compare(url, scratch)
            on_postgres(url)
            faults(url, scratch)
        finally:
            mock.terminate()


if __name__ == "__main__":
    main()
