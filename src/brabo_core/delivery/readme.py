"""A README keeps the how-to-run section that Infra gave it."""

import re

from brabo_core.errors import Refusal
from brabo_core.turn.language import run_heading

_HEADINGS = "|".join(re.escape(run_heading(language)) for language in ("en", "pt"))
_SECTION = re.compile(rf"(?m)^## ({_HEADINGS})[ \t]*\r?$")
_README_IN_A_DIFF = re.compile(r'(?m)^--- "?a/((?:.*/)?(?i:readme)[^/\n"\t]*)')


def is_readme(path: str) -> bool:
    return path.rpartition("/")[2].lower().startswith("readme")


def check_rewrite(path: str, before: str, after: str) -> None:
    if (section := _SECTION.search(before)) and not _SECTION.search(after):
        how = f'Keep the section "## {section[1]}", which tells the person how to run the product, and change the rest.'
        raise Refusal("readme_section_lost", f"{path} would lose its how-to-run section. {how}")


def check_diff(diff: str) -> None:
    """For what a command did to it."""
    for part in re.split(r"(?m)^diff --git ", diff):
        if readme := _README_IN_A_DIFF.search(part.partition("\n@@")[0]):
            removed, added = ("\n".join(re.findall(rf"(?m)^{sign}(## .*)", part)) for sign in ("-", r"\+"))
            check_rewrite(readme[1], removed, added)


def removed_in(diff: str) -> list[str]:
    """Those deleted or given another kind of name, of which a diff shows no line."""
    renamed = dict(re.findall(r"(?m)^rename from (.+)\nrename to (.+)$", diff))
    deleted = re.findall(r"(?m)^diff --git a/(.+) b/\1\ndeleted file ", diff)
    return [path for path in (*deleted, *renamed) if is_readme(path) and not is_readme(renamed.get(path, ""))]
