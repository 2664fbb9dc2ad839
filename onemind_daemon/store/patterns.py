"""Patterns for paths, as in a .gitignore."""

import re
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
        rule = pattern.removeprefix("!").rstrip()
        if rule and (is_folder or not rule.endswith("/")) and _names(rule.rstrip("/"), path):
            return not pattern.startswith("!")
    return False


def _names(rule: str, path: str) -> bool:
    parts = path.split("/")
    if "/" not in rule:
        return compiled((rule,)).match_file(parts[-1])
    steps = rule.lstrip("/").split("/")
    if "**" not in steps:
        return len(steps) == len(parts) and compiled((rule,)).match_file(path)
    return compiled((rule,)).match_file(path) and compiled((f"/{steps[-1]}",)).match_file(parts[-1])


def are_valid(patterns: tuple[str, ...]) -> bool:
    try:
        compiled(patterns)
    except (ValueError, re.error):
        return False
    return True


@lru_cache(maxsize=1024)
def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)
