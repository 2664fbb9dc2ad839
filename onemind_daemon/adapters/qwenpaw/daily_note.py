"""QwenPaw regenerates part of each daily note. Shared, that part would have agents overwrite one another for ever."""

import re
from dataclasses import dataclass

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.text.encoding import decode

_BLOCK = re.compile(r"\n*(<!-- notes:auto -->.*?<!-- /notes:auto -->)\n?", re.DOTALL)
_COUNT = re.compile(r"""description: ['"]?(\d+ note\(s\)|No notes) today\.['"]?""")

Header = dict[str, list[str]]
"""The lines of each frontmatter key."""


@dataclass(frozen=True)
class _Note:
    header: Header
    body: str
    generated_header: Header
    block: str
    raw_header: str


class DailyNote(View):
    def __init__(self, date: str) -> None:
        self._name = re.compile(rf"""name: ['"]?{date}['"]?""")

    def _parse(self, data: bytes | None) -> _Note:
        lines = MARKDOWN.split(decode(data or b"")[0])
        end = MARKDOWN.frontmatter_end(lines)
        keys = {key: lines[entry.start : entry.stop] for key, entry in MARKDOWN.entries(lines)}
        generated = {key: v for key, v in keys.items() if self._name.fullmatch(v[0]) or _COUNT.fullmatch(v[0])}
        head = end + 1 if end else 0
        body = MARKDOWN.join(lines[head:])
        block = _BLOCK.search(body)
        if block:
            before, after = body[: block.start()], body[block.end() :]
            body = f"{before}\n{after}" if before else after.lstrip("\n")
        own = {key: value for key, value in keys.items() if key not in generated}
        return _Note(own, body, generated, block[1] if block else "", MARKDOWN.join(lines[:head]))

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        note, before = self._parse(local), self._parse(last.shared)
        if not note.block and not note.generated_header:
            return local
        # Where QwenPaw has overwritten a key, the shared value stands.
        header = note.header | {key: before.header[key] for key in note.generated_header if key in before.header}
        same_header = _values(header) == _values(before.header)
        if same_header and note.body.strip() == before.body.strip():
            return last.shared
        head = before.raw_header if same_header else _frontmatter(header)
        gap = "\n" if head and (not same_header or before.body.startswith("\n")) else ""
        return decode(local)[1].encode(head + gap + note.body.lstrip("\n"))

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        note, ours = self._parse(shared), self._parse(local)
        if not ours.block and not ours.generated_header:
            return shared
        head = _frontmatter(note.generated_header | note.header | ours.generated_header)
        parts = (head.rstrip("\n"), note.body.strip("\n"), ours.block)
        return decode(shared)[1].encode("\n\n".join(filter(None, parts)) + "\n")


def _frontmatter(header: Header) -> str:
    return MARKDOWN.join(["---", *(line for lines in header.values() for line in lines), "---"]) if header else ""


def _values(header: Header) -> object:
    """QwenPaw also sorts and requotes the keys that it keeps, which is no edit."""
    import frontmatter
    import yaml

    try:
        return frontmatter.parse(_frontmatter(header))[0] if header else {}
    except (yaml.YAMLError, ValueError, RecursionError):
        return header
