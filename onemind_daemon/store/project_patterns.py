"""The manifest's `shared_projects`. Their order does not count, since two machines' lists may merge in any."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from onemind_daemon.store.repositories import LOCAL


def shares(patterns: Sequence[str], project: str) -> bool:
    allowing = (each.lower() for each in patterns if not each.startswith("!"))
    return any(fnmatchcase(project, each) for each in allowing) and not is_kept_in(patterns, project)


def is_kept_in(patterns: Sequence[str], project: str) -> bool:
    """A pattern with `!` beats any other, except the project's own name."""
    listed = set(map(str.lower, patterns))
    if project in listed:
        return f"!{project}" in listed
    return any(fnmatchcase(project, each[1:]) for each in listed if each.startswith("!"))


def with_pattern(patterns: Sequence[str], pattern: str) -> list[str]:
    """A narrower one with `!` stays: the user has kept those projects in on purpose."""
    rest = [each for each in patterns if each.lower() != f"!{pattern}"]
    return rest if pattern in map(str.lower, rest) else [*rest, pattern]


def without_pattern(patterns: Sequence[str], pattern: str) -> list[str]:
    """It adds one with `!` only where a wider one needs that, so that no name gets into the store for nothing."""
    rest = [each for each in patterns if each.startswith("!") or not fnmatchcase(each.lower(), pattern)]
    wider = (each.lower() for each in rest if not each.startswith("!") and _start_of(each) != each)
    if _start_of(pattern) == pattern:
        is_needed = shares(rest, pattern)
    else:
        starts = (sorted(map(_start_of, (each, pattern))) for each in wider)
        is_needed = any(longer.startswith(shorter) for shorter, longer in starts)
    return [*rest, f"!{pattern}"] if is_needed and f"!{pattern}" not in rest else rest


def _start_of(pattern: str) -> str:
    return re.split(r"[*?[]", pattern)[0]


def owners_pattern(project: str) -> str:
    """`example.com/acme/*`. Empty for a remote that is a folder, which says nothing of whose it is."""
    host, owner, *rest = project.split("/", 2)
    return "" if host == LOCAL else f"{host}/{owner}/*" if rest else project
