"""The frontmatter of a team-context file. The journal's claims say who owns it; the header only shows that."""

import json
import re
from datetime import UTC, datetime

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.disputes import Conflict
from onemind_daemon.store import layout
from onemind_daemon.text.encoding import decode

OWNER, LAST_UPDATED = "owner", "last_updated"

_NEEDS_NO_QUOTES = r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w.-]*"


def _lines(data: bytes | None) -> list[str]:
    return MARKDOWN.split(decode(data or b"")[0])


def value_of(data: bytes | None, key: str) -> str:
    """As it was typed, even where the rest of the header is not valid YAML."""
    lines = _lines(data)
    entry = dict(MARKDOWN.entries(lines)).get(key)
    return re.sub(r"\s+#.*", "", lines[entry.start].partition(":")[2]).strip().strip("'\"") if entry else ""


def substance(data: bytes | None) -> list[str]:
    """The lines, without the two keys that OneMind keeps."""
    lines = _lines(data)
    kept = {i for key, entry in MARKDOWN.entries(lines) if key in (OWNER, LAST_UPDATED) for i in entry}
    return [line for i, line in enumerate(lines) if i not in kept]


def has_header(data: bytes) -> bool:
    return bool(MARKDOWN.frontmatter_end(_lines(data)))


def header(data: bytes | None) -> bytes:
    lines = _lines(data)
    return MARKDOWN.join(lines[: end + 1]).encode() if (end := MARKDOWN.frontmatter_end(lines)) else b""


def with_values(data: bytes, owner: str, updated_at: float | None) -> bytes:
    lines = _lines(data)
    values = {}
    if value_of(data, OWNER) != owner:
        values[OWNER] = owner if re.fullmatch(_NEEDS_NO_QUOTES, owner) else json.dumps(owner, ensure_ascii=False)
    if updated_at is not None:
        values[LAST_UPDATED] = datetime.fromtimestamp(updated_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if not MARKDOWN.frontmatter_end(lines):
        return MARKDOWN.join(["---", *(f"{key}: {value}" for key, value in values.items()), "---", *lines]).encode()
    for key, value in values.items():
        if entry := dict(MARKDOWN.entries(lines)).get(key):
            lines[entry.start] = f"{key}: {value}"
        else:
            lines.insert(MARKDOWN.frontmatter_end(lines), f"{key}: {value}")
    return MARKDOWN.join(lines).encode()


def is_bookkeeping(path: str, conflict: Conflict) -> bool:
    """Two machines setting these keys at once is no disagreement between people."""
    ours = (f"{OWNER}:", f"{LAST_UPDATED}:")
    is_about_header = all((side.text or "").startswith(ours) for side in conflict.sides)
    return conflict.kind == "edit" and layout.is_team_file(path) and is_about_header
