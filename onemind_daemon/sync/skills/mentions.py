"""What each shared skill mentions beside its own folder, such as `../_shared/hosts.md`."""

from msgspec import Struct

from onemind_daemon.store import layout
from onemind_daemon.store.skill_support import mentions_in
from onemind_daemon.sync.context import Context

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
        if skill not in self._known.by_skill:
            self._known.by_skill[skill] = sorted(self._read(f"{layout.SKILLS}/{skill}"))
        return self._known.by_skill[skill]

    def save(self) -> None:
        self._database.note(_KEY, self._known)

    def _read(self, folder: str) -> set[str]:
        def content(inner: str) -> bytes:
            document = self._journal.document(f"{folder}/{inner}")
            return document.past_content(document.merged) or b""

        return mentions_in([path.removeprefix(f"{folder}/") for path in self._journal.files(folder)], content)
