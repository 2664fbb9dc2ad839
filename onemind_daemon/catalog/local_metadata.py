"""Keys that were added to an installed skill's `metadata`, as `classify` adds tags, must outlast an update.

Lines merge without regard to YAML. The source may bring the same key, or move or indent the block around ours.
"""

from itertools import takewhile

from onemind_daemon.store import skill_header
from onemind_daemon.store.lenient_yaml import OverLimit, entries, has_content, indent_of
from onemind_daemon.store.skill_header import Header
from onemind_daemon.text.encoding import decode


def mended(merged: bytes, local: bytes, base: bytes, source: bytes) -> bytes:
    """`merged`, with each such key once and in its place. Tags are joined; otherwise the local value holds."""
    try:
        result, ours, before, theirs = (skill_header.read(decode(data)[0]) for data in (merged, local, base, source))
    except OverLimit:
        return merged
    text, style = decode(merged)
    lines, added = text.split("\n"), {}
    for key, line in _one_line_entries(local, ours).items():
        if key not in before.metadata and isinstance(value := ours.metadata.get(key), str) and line in lines:
            lines.remove(line)
            added[key] = value
    if "tags" in added and "tags" in theirs.metadata:
        added["tags"] = ", ".join(dict.fromkeys([*theirs.items("tags"), *ours.items("tags")]))
    is_sound = not result.remarks and all(result.metadata.get(key) == value for key, value in added.items())
    if is_sound or not added:
        return merged
    return skill_header.with_metadata(style.encode("\n".join(lines)), added) or merged


def _one_line_entries(data: bytes, header: Header) -> dict[str, str]:
    """The lines under `metadata`, by key."""
    if not (start := header.line_of.get("metadata")):
        return {}
    block = list(takewhile(lambda line: indent_of(line) or not has_content(line), decode(data)[0].split("\n")[start:]))
    return {entry.key: block[entry.lines.start] for entry in entries(block) if len(entry.lines) == 1}
