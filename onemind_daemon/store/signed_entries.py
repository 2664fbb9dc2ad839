"""Bullets that one agent keeps in a shared file, each signed with its name and a hash of its text.

Once someone else edits such a bullet, the hash no longer fits, and it is everybody's text.
An entry is one line, so that a merge can never tear it apart.
"""

import re

from onemind_daemon.merge.records import short_id

_SIGNED = re.compile(r"(.*) (<!-- (.+):[0-9a-f]{8} -->)\s*")
_HEADING = "## Noted by "


def normalised(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))


def heading(agent: str) -> str:
    return _HEADING + agent


def is_heading(line: str) -> bool:
    return line.startswith(_HEADING)


def signature(text: str, agent: str) -> str:
    return f"<!-- {agent}:{short_id(text)[:8]} -->"


def signature_on(line: str) -> str | None:
    """Whether or not it still fits."""
    return match[2] if (match := _parts(line)) else None


def _parts(line: str) -> re.Match[str] | None:
    return _SIGNED.fullmatch(line) if line.rstrip().endswith("-->") else None


def signed(text: str, agent: str) -> str:
    """A line break becomes <br>, and a <br> that was meant as text gets one more slash."""
    line = re.sub("<br(/*)>", r"<br\1/>", text).replace("\n", "<br>")
    return f"- {line} {signature(text, agent)}"


def text_of(line: str, *names: str) -> str | None:
    """None unless the line is an entry that is signed with one of these names or, without them, with any."""
    if not (match := _parts(line)):
        return None
    text = _unescaped(match[1])
    return text if match[2] == signature(text, match[3]) and (not names or match[3] in names) else None


def signed_anew(line: str, changed: str) -> str:
    """For an entry from which `forget` has taken something. It stays its agent's. The old hash would be a clue."""
    if line == changed or not (before := _parts(line)) or not (after := _parts(changed)):
        return changed
    rest = changed[after.end(2) :]
    if text_of(line) is None or before[2] != after[2]:
        return after[1] + rest
    return f"{after[1]} {signature(_unescaped(after[1]), before[3])}{rest}"


def _unescaped(bullet: str) -> str:
    return re.sub("<br(/*)/>", r"<br\1>", bullet.removeprefix("- ").replace("<br>", "\n"))


def are_only_entries(markdown: str) -> bool:
    rest = [line for line in markdown.split("\n") if line.strip() and text_of(line) is None]
    return bool(rest) and all(map(is_heading, rest))
