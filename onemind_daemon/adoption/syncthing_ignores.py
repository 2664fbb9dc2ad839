"""Reading a Syncthing folder's .stignore. It is not .gitignore: the first match decides, and `{a,b}` is a choice."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

FILE = ".stignore"
_PREFIXES = re.compile(r"(?:!|\(\?[id]\))*")
_TOKEN = re.compile(r"\\.|\*\*|\[[^\]]+\]|\{[^{}]*\}|.")
_WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "[^/]"}


def line_that_ignores(folder: Path, paths: list[str]) -> str | None:
    """The first that keeps any of these paths from travelling."""
    for line in _lines(folder / FILE, set()):
        pattern = _PREFIXES.sub("", line, count=1)
        prefixes = line.removesuffix(pattern)
        flags = re.IGNORECASE if "(?i)" in prefixes or sys.platform in ("darwin", "win32") else re.NOFLAG
        start = "" if pattern.startswith("/") else "(.*/)?"
        body = _translate(pattern.removeprefix("/") if pattern.startswith("/") else pattern.removeprefix("**/"))
        with contextlib.suppress(re.error):  # Syncthing stops the folder over it, and says so itself
            expression = re.compile(start + body + (".*" if pattern.endswith("/") else "(/.*)?"), flags)
            undecided = [path for path in paths if not expression.fullmatch(path)]
            if undecided != paths and "!" not in prefixes:
                return line
            paths = undecided
    return None


def _lines(file: Path, seen: set[Path]) -> Iterator[str]:
    try:
        lines = [] if (file := file.resolve()) in seen else file.read_text("utf-8-sig", "replace").splitlines()
    except (OSError, ValueError, RuntimeError):
        return
    seen.add(file)
    for line in map(str.strip, lines):
        if line.startswith("#include "):
            yield from _lines(file.parent / line.removeprefix("#include ").strip(), seen)
        elif line and not line.startswith(("//", "#escape")):
            yield line


def _translate(pattern: str) -> str:
    def of_token(token: str) -> str:
        if len(token) > 2 and token.startswith("["):
            return "[" + re.sub("^!", "^", re.sub(r"[\\^\[&~|]", r"\\\g<0>", token[1:-1])) + "]"
        if len(token) > 1 and token.startswith("{"):
            return f"({'|'.join(map(_translate, token[1:-1].split(',')))})"
        return _WILDCARDS.get(token) or re.escape(token[-1])

    return "".join(map(of_token, _TOKEN.findall(pattern)))
