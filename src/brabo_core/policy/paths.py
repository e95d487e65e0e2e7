"""The globs that a path in a `WriteFile` pattern stands for, from the worktree's root."""

import itertools
import posixpath

MAX_ANY_DEPTH = 4
"""How often `**/` may stand in one path. Each doubles its globs."""


def allowed_globs(path: str) -> list[str]:
    """No more than was written: a folder stands for what is in it only with its closing slash."""
    return _at_any_depth(path.removeprefix("./") + "*" * path.endswith("/"))


def restricted_globs(path: str) -> list[str]:
    """All that it could mean: a leading slash is either root, a name may be a folder, and `[id]` may be a name."""
    clean = posixpath.normpath(path)
    if (rooted := clean.lstrip("/")) in ("", "."):
        return ["*"]
    spellings = {each for one in (clean, rooted) for each in (one, one.replace("[", "[[]"))}
    return sorted({glob + inside for each in spellings for glob in _at_any_depth(each) for inside in ("", "/*")})


def _at_any_depth(path: str) -> list[str]:
    """`**/` is any number of folders, none too. `*` itself matches slashes."""
    *folders, name = path.split("/")
    choices = [("", "*/") if folder == "**" else (f"{folder}/",) for folder in folders]
    return ["".join(chosen) + name for chosen in itertools.product(*choices)]
