"""Where a YAML header and its keys stand in a text, so that one value can change and all else stay as it was typed."""

import re
from functools import lru_cache
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.merge.diff.grammar import MARKDOWN

_FENCED = re.compile(r"(---[ \t]*\n)((?:.*\n)*?)(?:---|\.\.\.)[ \t]*\n")
_PLAIN_LINES = re.compile(r"(?:\w+: [\w .:+-]*\w\n)+")
"""Most headers are such, and are spared the import of a parser."""
_LONGEST, _DEEPEST = 20_000, 50
"""The parser is slow on more."""


class Entry(Struct, frozen=True):
    key: str
    value: str
    """Empty for a list or a mapping."""
    start: int
    stop: int
    anchor: str = ""


class Frontmatter(Struct, frozen=True):
    entries: tuple[Entry, ...]
    stop: int
    """Where the body begins."""
    opening: int
    """Where a new entry goes."""
    around: tuple[str, str] = ("", "\n")
    """What stands before a new entry, and after it."""


@lru_cache(maxsize=8)
def frontmatter_of(text: str) -> Frontmatter | None:
    """A header that is not valid YAML counts if its lines look like one's."""
    if not (fenced := _FENCED.match(text)):
        return None
    needs_parser = not _PLAIN_LINES.fullmatch(fenced[2]) and len(fenced[2]) <= _LONGEST
    return (_parsed(fenced) if needs_parser else None) or _by_lines(text)


def with_entry(text: str, key: str, value: str) -> str:
    """`value` is YAML."""
    if not (found := frontmatter_of(text)):
        return f"---\n{key}: {value}\n---\n{text}"
    if not (entries := [entry for entry in found.entries if entry.key == key]):
        return f"{text[: found.opening]}{found.around[0]}{key}: {value}{found.around[1]}{text[found.opening :]}"
    for entry in reversed(entries):
        text = f"{text[: entry.start]}{key}: {entry.anchor and f'&{entry.anchor} '}{value}{text[entry.stop :]}"
    return text


def _by_lines(text: str) -> Frontmatter | None:
    if not (end := MARKDOWN.frontmatter_end(lines := MARKDOWN.split(text))):
        return None
    starts, entries = [0, *accumulate(len(line) + 1 for line in lines[: end + 1])], []
    for key, rows in MARKDOWN.entries(lines):
        line, start = lines[rows.start], starts[rows.start]
        value = re.sub(r"\s#.*", "", line.partition(":")[2]).strip().strip("'\"")
        entries.append(Entry(key, value, start, start + len(line)))
    return Frontmatter(tuple(entries), starts[end + 1], starts[end])


def _parsed(fenced: re.Match[str]) -> Frontmatter | None:
    import yaml

    source, offset = fenced[2], fenced.start(2)
    root, depth, end, anchored = None, 0, 0, dict[str | None, str]()
    nodes: list[Entry] = []  # the keys and values of the outermost mapping, in turns
    try:
        for event in yaml.parse(source, yaml.SafeLoader):
            start, stop = (mark.index if mark else 0 for mark in (event.start_mark, event.end_mark))
            if stop > start or isinstance(event, yaml.ScalarEvent):  # a block's end lies at the next key
                end = len(source[:stop].rstrip())
            if isinstance(event, yaml.NodeEvent):
                is_alias, root = isinstance(event, yaml.AliasEvent), root or event
                value = anchored.get(event.anchor, "") if is_alias else getattr(event, "value", "").strip()
                anchored[event.anchor] = value
                if depth == 1:
                    nodes.append(Entry("", value, start, end, "" if is_alias else event.anchor or ""))
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth == 1 and nodes and isinstance(event, yaml.CollectionEndEvent):
                nodes[-1] = replace(nodes[-1], stop=end)
            if depth > _DEEPEST:
                return None
    except (yaml.YAMLError, ValueError, OverflowError):
        return None
    if root and not isinstance(root, yaml.MappingStartEvent):
        return None
    entries = tuple(
        Entry(key.value, value.value, offset + key.start, offset + value.stop, value.anchor)
        for key, value in zip(nodes[::2], nodes[1::2], strict=True)
    )
    if isinstance(root, yaml.MappingStartEvent) and root.flow_style and root.end_mark:
        return Frontmatter(entries, fenced.end(), offset + root.end_mark.index, ("", ", "))
    first_line = source[source.rfind("\n", 0, nodes[0].start) + 1 :] if nodes else ""
    indent = first_line[: len(first_line) - len(first_line.lstrip(" "))]
    return Frontmatter(entries, fenced.end(), fenced.end(2), (indent, "\n"))
