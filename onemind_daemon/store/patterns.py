"""Patterns for paths, as in a .gitignore. Only good ones: see bad_patterns.py."""

import re
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """As in git, `!` takes nothing back from under a folder that matches."""
    if not any(pattern.startswith("!") for pattern in patterns):
        return compiled(patterns).match_file(path)
    parts = path.split("/")
    folders = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
    return any(_last_word(patterns, folder, True) for folder in folders) or _last_word(patterns, path, False)


def _last_word(patterns: tuple[str, ...], path: str, is_folder: bool) -> bool:
    """The last pattern that names the path itself decides. One that only names a folder above it has no say."""
    for pattern in reversed(patterns):
        rule = "" if pattern.startswith("#") else pattern.removeprefix("!")
        rule = rule if rule.endswith("\\ ") else rule.rstrip()
        if rule and (is_folder or not rule.endswith("/")) and _names(rule.rstrip("/"), path):
            return not pattern.startswith("!")
    return False


def _names(rule: str, path: str) -> bool:
    parts, anchored = path.split("/"), compiled((f"/{rule.lstrip('/')}",))
    if "/" not in rule:
        return anchored.match_file(parts[-1])
    steps = rule.lstrip("/").split("/")
    if "**" not in steps:
        return len(steps) == len(parts) and anchored.match_file(path)
    return anchored.match_file(path) and compiled((f"/{steps[-1]}",)).match_file(parts[-1])


@lru_cache(maxsize=1024)
def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    with warnings.catch_warnings(action="ignore"):  # of what `[[` and `--` may mean to a later Python
        return GitIgnoreSpec.from_lines(re.sub(r"\*{3,}", "**", pattern) for pattern in patterns)
