"""Every Python block of the docs runs, in order within its page. One with a title is only compiled."""

import ast
import asyncio
import inspect
import re
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```python\b([^\n]*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if BLOCK.search(page.read_text())]


def run_page(page):
    text = page.read_text()
    module = sys.modules["page"] = types.ModuleType("page")
    with asyncio.Runner() as runner:
        for block in BLOCK.finditer(text):
            # Padded, so that a traceback gives the page's own line numbers.
            source = "\n" * text.count("\n", 0, block.start(3)) + textwrap.dedent(block[3])
            code = compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if 'title="' not in block[2] and inspect.iscoroutine(running := eval(code, vars(module))):
                runner.run(running)


def in_own_process(page, folder):
    command = [sys.executable, "-P", __file__, page]
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_of_a_page_run(page, tmp_path):
    ran = in_own_process(page, tmp_path)
    assert ran.returncode == 0, ran.stderr


def test_a_wrong_example_fails_at_its_line(tmp_path):
    blocks = ["python\nimport asyncio", 'python title="needs a key"\nabsent', "python\nassert await asyncio.sleep(0)"]
    (page := tmp_path / "page.md").write_text("".join(f"```{block}\n```\n" for block in blocks))
    errors = in_own_process(page, tmp_path).stderr
    assert 'page.md", line 8' in errors
    assert "AssertionError" in errors


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
