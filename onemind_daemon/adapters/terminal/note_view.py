"""A project's note, as one clone has it.

Claude Code stamps each note that it saves with its session and the time. Two machines would disagree about those lines
at every turn, so they stay in the file that has them.
"""

import re

from onemind_daemon.adapters.base import LastGiven, View
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.text.encoding import decode

_STAMP = re.compile(r"\s*(originSessionId|modified):\s+\S")


class NoteView(View):
    def __init__(self, inner: View | None = None) -> None:
        self._inner = inner or View()
        self.key = f"own stamps {self._inner.key}".strip()

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        return self._inner.to_shared(_parted(local)[0], last)

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        shown, (had, stamps) = self._inner.to_local(_parted(shared)[0], None, last), _parted(local or b"")
        text, style = decode(shown)
        if (lines := MARKDOWN.split(text)) == MARKDOWN.split(decode(had)[0]) and local is not None:
            return local
        if not stamps or not (end := MARKDOWN.frontmatter_end(lines)):
            return shown
        metadata = dict(MARKDOWN.entries(lines)).get("metadata")
        if metadata and len(metadata) > 1 and all(stamp[0].isspace() for stamp in stamps):
            below = lines[metadata.start + 1]
            indent, end = below[: len(below) - len(below.lstrip())], metadata.stop
        else:
            indent = ""
        lines[end:end] = (indent + stamp.lstrip() for stamp in stamps)
        return style.encode(MARKDOWN.join(lines))


def _parted(data: bytes) -> tuple[bytes, list[str]]:
    """The note without its stamps, and those."""
    text, style = decode(data)
    end = MARKDOWN.frontmatter_end(lines := MARKDOWN.split(text))
    if not (stamps := list(filter(_STAMP.match, lines[:end]))):
        return data, []
    return style.encode(MARKDOWN.join([*(x for x in lines[:end] if x not in stamps), *lines[end:]])), stamps
