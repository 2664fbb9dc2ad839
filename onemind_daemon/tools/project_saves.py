"""Saving in a project's memory: in the store if the project is shared, and otherwise in the agent's own folder."""

from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.door import Door, Overtaken
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.local.projects import is_note, notes_in
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import layout
from onemind_daemon.store.access import require_writer
from onemind_daemon.store.home import Home
from onemind_daemon.store.layout import HERE
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import decode
from onemind_daemon.tools.facts import UNCHANGED
from onemind_daemon.tools.memory_files import NEW, READ_AGAIN, checked_text
from onemind_daemon.tools.project_memory import INDEX
from onemind_daemon.tools.remember import Memory

KEPT_HERE = "This project is not shared, so that stays on this machine."


class OwnNotes:
    """No merge stands behind these, so a write must be made from the newest version."""

    def __init__(self, home: Home, folder: Path) -> None:
        self._home, self.folder = home, folder

    def read(self, path: str) -> dict[str, object]:
        found = self._look(path)
        return {"path": path, "version": _version_of(found), "text": decode(found.data)[0] if found else ""}

    def write(self, path: str, text: str, version: str) -> dict[str, object]:
        self.put(path, checked_text(text), version.strip() or NEW)
        return {"path": path, "version": self.read(path)["version"], "note": KEPT_HERE}

    def put(self, path: str, data: bytes, version: str) -> None:
        stale = Refusal(f"{path} has changed since that version. {UNCHANGED}", READ_AGAIN)
        if version != _version_of(found := self._look(path)):
            raise stale
        try:
            Door().edit(self.folder / path.removeprefix(HERE), found, data, Rescue(self._home).keep_recent)
        except Overtaken:
            raise stale from None

    def _look(self, path: str) -> Found | None:
        inner = path.removeprefix(HERE)
        is_named_well = layout.is_spellable(inner) and all(map(layout.is_content, inner.split("/"))) and is_note(inner)
        if is_named_well and not reading.leaves(self.folder, self.folder / inner):  # noqa: SIM102
            if (found := reading.look(self.folder / inner)) is None or isinstance(found, Found):
                return found
        raise Refusal(f"{path!r} is no note of this project. {UNCHANGED}", f"Give a path such as {HERE}{INDEX}.")


def _version_of(found: Found | None) -> str:
    return f"v{short_id(found.data.hex())}" if found else NEW


class SharedFacts(Memory):
    def __init__(self, engine: Engine, agent: str, folder: str) -> None:
        super().__init__(engine, agent)
        self._folder = folder

    def notes(self) -> list[str]:
        return [path for path in self._engine.history.files(self._folder) if path != f"{self._folder}/{INDEX}"]

    def _catch_up(self, notes: list[str]) -> list[str]:
        self._engine.catch_up([index := f"{self._folder}/{INDEX}", *notes])
        require_writer(self._engine.manifest, self._agent)
        return [index]


class OwnFacts(Memory):
    """The engine is only there so that two saves take turns."""

    def __init__(self, engine: Engine, agent: str, folder: Path) -> None:
        super().__init__(engine, agent)
        self._notes = OwnNotes(engine.home, folder)
        self._versions: dict[str, str] = {}

    def notes(self) -> list[str]:
        return [HERE + inner for inner in notes_in(str(self._notes.folder)) if inner != INDEX]

    def _catch_up(self, notes: list[str]) -> list[str]:
        return [HERE + INDEX]

    def _lines(self, path: str) -> list[str]:
        self._versions[path] = str((found := self._notes.read(path))["version"])
        return MARKDOWN.split(str(found["text"]))

    def _require_right_to(self, path: str) -> None:
        pass

    def _write(self, path: str, lines: list[str]) -> None:
        self._notes.put(path, MARKDOWN.join(lines).encode(), self._versions[path])
