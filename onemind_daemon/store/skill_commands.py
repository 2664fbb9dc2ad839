"""The places in a skill's text at which Claude Code runs a command unasked, once the skill is called.

Its parser is not ours. Where the two could read a frontmatter differently, more counts as a command, never less.
"""

import re
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from onemind_daemon.merge.records import digest_of


class CodeKind(StrEnum):
    """Each completes a sentence that begins with a file's name."""

    HOOKS = "has hooks, which run commands unasked"
    ALLOWED_TOOLS = "lets the agent use tools unasked"
    INLINE = "runs a command as it loads"
    FRONTMATTER = "has unusual frontmatter, which may run commands unasked"
    SCRIPT = "may be run unasked"


class Code(Struct, frozen=True):
    """One command, or one script."""

    path: str
    """From the skill's folder."""
    line: int
    kind: CodeKind
    text: str
    """Empty for a script."""
    id: str
    """What a yes is given to. It changes with any of the text, and stays when that moves or the skill is renamed."""


_FIRST_RULE = re.compile(r"[\s\ufeff]*---[^\S\n]*\n(.*?)---", re.DOTALL)
"""Claude Code ends the frontmatter there, even in the middle of a line."""
_RULE_ON_A_LINE = re.compile(r"^---[^\S\n]*$", re.MULTILINE)
_INLINE = re.compile(r"(?<![^\s\ufeff])!(?=`([^`]+)`)|```!(?=(.*?)```)", re.DOTALL)
_KEYS = {"hooks": CodeKind.HOOKS, "allowed-tools": CodeKind.ALLOWED_TOOLS}
_PLAIN_KEY = re.compile(r"(\w[\w.-]*):(?:[ \t]|$)")
_CONTINUATION = re.compile(r"[ \t#]|-(?: |$)|$")
_MAY_SPELL_A_KEY = re.compile(r"hooks|allowed-tools|\\[xu\n]", re.IGNORECASE)
_EMPTY = re.compile(r"""[\w-]+:\s*(?:\[\s*\]|\{\s*\}|""|''|null|~)?""")
_OUR_MARK = re.compile(r'metadata:| +distilled: "true"')


def commands_in(path: str, text: str) -> list[Code]:
    text = re.sub(r"\r\n?", "\n", text)
    found, body = [], 0
    if header := _FIRST_RULE.match(text):
        start, body = header.start(1), header.end()
        stop = rule.start() if (rule := _RULE_ON_A_LINE.search(text, start)) else header.end(1)
        found += _in_frontmatter(path, text[start:stop].split("\n"), text.count("\n", 0, start) + 1)
    line, counted = text.count("\n", 0, body) + 1, 0
    for match in _INLINE.finditer(text := text[body:]):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if command := (match[1] or match[2]).strip():
            found.append(_code(path, line, CodeKind.INLINE, [command]))
    return found


def _in_frontmatter(path: str, lines: list[str], first_line: int) -> list[Code]:
    if not _MAY_SPELL_A_KEY.search("\n".join(lines)):
        return []
    from onemind_daemon.store.lenient_yaml import is_mapping

    entries = list(_entries(lines))
    wanted = [(_KEYS[key], at, own) for key, at, own in entries if key in _KEYS]
    # A quoted key, a merge key or an alias can make any other line part of the hooks.
    if not (all(key for key, _, _ in entries) and all(is_mapping(own) for _, _, own in wanted)):
        theirs = [line for line in lines if not _OUR_MARK.fullmatch(line)]
        return [_code(path, first_line, CodeKind.FRONTMATTER, theirs)]
    filled = (entry for entry in wanted if not _EMPTY.fullmatch("\n".join(entry[2]).strip()))
    return [_code(path, first_line + at, kind, own) for kind, at, own in filled]


def _entries(lines: list[str]) -> Iterator[tuple[str, int, list[str]]]:
    """Each top-level key with its position and its lines. The key is empty unless it is spelt plainly."""
    first = next((at for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), len(lines))
    starts = [at for at in range(first, len(lines)) if at == first or not _CONTINUATION.match(lines[at])]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        key = _PLAIN_KEY.match(lines[start])
        yield key[1].lower() if key else "", start, lines[start:stop]


def _code(path: str, line: int, kind: CodeKind, lines: list[str]) -> Code:
    text = "\n".join(lines).rstrip()
    return Code(path, line, kind, text, digest_of(f"{path}\0{kind.name}\0{text}".encode(errors="surrogatepass")))
