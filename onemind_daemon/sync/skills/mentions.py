"""What a skill's text and scripts name beside its own folder, such as `../_shared/hosts.md`."""

import re
from collections.abc import Iterator

from msgspec import Struct

from onemind_daemon.store import layout
from onemind_daemon.sync.context import Context
from onemind_daemon.text.encoding import decode

SOURCES = (".md", ".markdown", ".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".ps1")

_PATH = re.compile(rf"(?:((?:\.\./)+)|\b{layout.SKILLS}/)(\w[\w.@/-]*)")
_BARE = re.compile(r"""(?<![\w/.-])(_[a-z][\w-]*)(?=[/"'])|\b(?:from|import) (_[a-z]\w*)""")
"""As in `parent.parent / "_shared"` and `from _shared import hosts`."""
_KEY = "what skills mention"


class _Known(Struct):
    row: int = 0
    """The last record that it takes into account."""
    by_skill: dict[str, list[str]] = {}


class Mentions:
    """A skill is read again only when it has changed."""

    def __init__(self, context: Context) -> None:
        self._journal, self._database = context.journal, context.database
        self._known = self._database.fact(_KEY, _Known, _Known())
        for path in self._journal.journalled_after(self._known.row) if self._known.by_skill else ():
            self._known.by_skill.pop(layout.skill_of(path) or "", None)
        self._known.row = self._journal.last_row

    def of(self, skill: str) -> list[str]:
        """As paths from `skills`."""
        if skill not in self._known.by_skill:
            self._known.by_skill[skill] = sorted(set(self._read(skill)))
        return self._known.by_skill[skill]

    def save(self) -> None:
        self._database.note(_KEY, self._known)

    def _read(self, skill: str) -> Iterator[str]:
        paths = self._journal.files(f"{layout.SKILLS}/{skill}")
        own = {path.split("/")[2] for path in paths}
        for path in (path for path in paths if path.lower().endswith(SOURCES)):
            document, depth = self._journal.document(path), path.count("/") - 2
            text = decode(document.past_content(document.merged) or b"")[0].replace("\\", "/")
            for up, named in _PATH.findall(text):
                # From `scripts`, `../references` is the skill's own.
                if not up or up.count("/") > depth or named.partition("/")[0] not in own:
                    yield named.rstrip("./")
            yield from (name for names in _BARE.findall(text) for name in names if name and name not in own)
