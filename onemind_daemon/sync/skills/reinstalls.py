"""An installer removes a skill, downloads, and unpacks. What comes is a save on the versions that the folder had."""

import os
from pathlib import Path

from msgspec import Struct

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.replicas import UNREAD, ReplicaState
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace
from onemind_daemon.sync.observe.namesakes import is_one_skill

_TAKES_S = 900
"""What comes within this long is the same skill, whatever it says. Later, its text has to show that."""


class Departed(Struct, frozen=True):
    name: str
    removed_at: float | None
    """None if OneMind took it out."""
    was_on: bool
    files: dict[str, ReplicaState]
    """By their paths in the store."""


class Reinstalls:
    def __init__(self, context: Context, space: Workspace) -> None:
        self._context, self._space, self._book = context, space, space.skills

    def note_departure(self, name: str, was_removed: bool) -> None:
        """Before its files are let go of."""
        context, folder = self._context, self._book.folder_of(name)
        if self._book.placed.get(name) is Placed.LINK:
            files = {path: self._as_linked(path) for path in context.journal.files(f"{layout.SKILLS}/{name}")}
        else:
            files = {path: state for _, path, state in self._replicas_in(folder)}
        at = context.clock.now() if was_removed else None
        context.database.note(self._key(folder), Departed(name, at, was_removed and name in self._space.enabled, files))

    def _as_linked(self, path: str) -> ReplicaState:
        state = ReplicaState(self._space.name, UNREAD)
        state.received(self._context.journal.document(path).merged, self._context.clock.now())
        return state

    def departed_from(self, folder: str) -> Departed | None:
        database, key = self._context.database, self._key(folder)
        return database.fact(key, Departed, Departed("", None, False, {})) if database.has_fact(key) else None

    def continued_by(self, folder: str, name: str, skill_file: bytes) -> Departed | None:
        """The skill that was in this folder, if the one that is there now is a version of it."""
        departed, path = self.departed_from(folder), layout.skill_file(name)
        if not (departed and self._book.adopted and self._context.journal.has(path)):
            return None
        if not (state := departed.files.get(path)) or not self._is_in_history(path, state):
            return None
        if self._is_prompt(departed, self._space.folder / layout.skill_file(folder)):
            return departed
        had = self._context.journal.document(path).content(state.version)
        return departed if had and is_one_skill(had, skill_file) else None

    def _is_prompt(self, departed: Departed, arrival: Path) -> bool:
        """By when it came, since the daemon may have been stopped then."""
        if departed.removed_at is None or not arrival.exists():
            return False
        return min(self._context.clock.now(), arrival.stat().st_ctime) - departed.removed_at < _TAKES_S

    def _is_in_history(self, path: str, state: ReplicaState) -> bool:
        document, heads = self._context.journal.document(path), state.version.heads
        is_known = bool(heads) and all(head in document.history.records for head in heads)
        return is_known and not document.has_expired(state.version)

    def resume(self, folder: str) -> None:
        """Call it once the skill is placed again, and before its files are looked at."""
        if departed := self.departed_from(folder):
            for path, state in departed.files.items():
                if self._is_in_history(path, state):
                    self._context.states.put(self._space.folder / layout.in_skill(folder, path), path, None, state)
            self.note_unpacked(folder, is_whole=self._is_prompt(departed, self._space.folder / layout.SKILLS / folder))
        self.forget(folder)

    def note_unpacked(self, folder: str, is_whole: bool = True) -> None:
        """An installer reads nothing that it replaces, so it takes back nothing that others have added."""
        self._spare_missing_files(folder, is_whole)
        self.rebase_changed_files(folder)
        self._book.identities.pop(folder, None)

    def rebase_changed_files(self, folder: str) -> None:
        """Each counts as made from what this agent last saved there."""
        for location, path, state in self._replicas_in(folder):
            self._context.journal.unsettle(path)
            if isinstance(found := look(location), Found) and digest_of(found.data) != state.digest and state.trail:
                state.version, state.trail = state.trail[0].version, state.trail[:1]
                if self._is_in_history(path, state):
                    self._context.states.put(location, path, None, state)

    def _spare_missing_files(self, folder: str, is_whole: bool) -> None:
        """They are placed again. Only a whole new version deletes a file, and only one that came from here alone."""
        context, ours = self._context, {(self._context.journal.name, name) for name in self._space.names}
        for location, path, state in self._replicas_in(folder):
            writes = (record for record in context.journal.document(path).history.records.values() if record.is_write)
            if not os.path.lexists(location) and not (is_whole and all((w.machine, w.agent) in ours for w in writes)):
                if opened := context.open_files.take(location):  # it would show that the file was there
                    context.open_files.linger(path, location, opened, state)
                context.states.forget(location)
                context.journal.unsettle(path)

    def forget(self, folder: str) -> None:
        self._context.database.forget(self._key(folder))
        self._book.identities.pop(folder, None)

    def _replicas_in(self, folder: str) -> list[tuple[Path, str, ReplicaState]]:
        states = self._context.states
        known = ((at, states.at(at)) for at in states.digests(self._space.folder / layout.SKILLS / folder))
        return [(at, *found) for at, found in known if found and not found[1].pending]

    def _key(self, folder: str) -> str:
        return f"skill that left {self._space.folder}/{folder}"
