"""The frontmatter of a team-context file. The journal's claims say who owns it; the header only shows that."""

import json
import re
from datetime import UTC, datetime

from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.disputes import Conflict
from onemind_daemon.store import layout
from onemind_daemon.store.frontmatter import frontmatter_of, with_entry
from onemind_daemon.text.encoding import decode, with_line_end

OWNER, LAST_UPDATED = "owner", "last_updated"

_NEEDS_NO_QUOTES = r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w.-]*"


def _text(data: bytes | None) -> str:
    return with_line_end(decode(data or b"")[0])


def value_of(data: bytes | None, key: str) -> str:
    """As it was typed, even where the rest of the header is not valid YAML."""
    found = frontmatter_of(_text(data))
    return next((entry.value for entry in reversed(found.entries if found else ()) if entry.key == key), "")


def substance(data: bytes | None) -> list[str]:
    """The lines, without the values of the two keys that OneMind keeps."""
    return MARKDOWN.split(_with(_text(data), dict.fromkeys((OWNER, LAST_UPDATED), "x")))


def header(data: bytes | None) -> bytes:
    found = frontmatter_of(text := _text(data))
    return text[: found.stop].encode(errors="replace") if found else b""


def body(data: bytes | None) -> str:
    found = frontmatter_of(text := _text(data))
    return text[found.stop :] if found else text


def with_values(data: bytes, owner: str, updated_at: float | None) -> bytes:
    values = {}
    if value_of(data, OWNER) != owner:
        values[OWNER] = owner if re.fullmatch(_NEEDS_NO_QUOTES, owner) else json.dumps(owner, ensure_ascii=False)
    if updated_at is not None:
        values[LAST_UPDATED] = datetime.fromtimestamp(updated_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return _with(_text(data), values).encode()


def _with(text: str, values: dict[str, str]) -> str:
    for key, value in values.items():
        text = with_entry(text, key, value)
    return text


def is_bookkeeping(path: str, conflict: Conflict) -> bool:
    """Two machines setting these keys at once is no disagreement between people."""
    ours = (f"{OWNER}:", f"{LAST_UPDATED}:")
    is_about_header = all((side.text or "").startswith(ours) for side in conflict.sides)
    return conflict.kind == "edit" and layout.is_team_file(path) and is_about_header
