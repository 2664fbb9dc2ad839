"""A skill that goes while another like it comes has been renamed. It stays one skill, and keeps its agents.

Its files join the store as any new skill's do. What is added here is the link between the two names.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from onemind_daemon.disk import reading, system
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Kind, Record
from onemind_daemon.store import layout, record_index, skill_folders
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace
from onemind_daemon.sync.observe.namesakes import likeness, share_in_common, telling_lines
from onemind_daemon.sync.policy import following, moves
from onemind_daemon.sync.skills.plan import Skill

_TAKES_S = 300
"""Between its two halves: QwenPaw, and many an agent, copies the folder first and deletes the old one then."""

Change = Callable[[dict[str, Any]], None]


class Renames:
    def __init__(self, context: Context, space: Workspace, store: Path) -> None:
        self._context, self._journal, self._space, self._book = context, context.journal, space, space.skills
        self._folder, self._store = space.folder / layout.SKILLS, store / layout.SKILLS

    def in_workspace(self, skills: Iterable[Skill]) -> dict[str, str]:
        """By the name of each skill that the agent has renamed, its new folder."""
        gone = [skill.name for skill in skills if skill.was_deleted and skill.in_store and self._may_rename(skill)]
        if not gone:
            return {}
        now = self._context.clock.now()
        texts, linked = dict[str, bytes](), dict[str, str]()
        for folder in skill_folders.skills_in(self._space.folder):
            placed = self._book.skill_in(folder)
            if target := system.link_target(self._folder / folder):
                if target.parent == self._store and target.name in gone and self._is_free(folder):
                    linked[target.name] = folder
            elif skill_folders.is_backup(folder, self._journal.has):
                continue
            elif not placed or (
                self.is_agents_latest(placed) and any(self._came_for(placed, old, now) for old in gone)
            ):
                found = reading.look(self._space.folder / layout.skill_file(folder))
                texts |= {folder: found.data} if isinstance(found, reading.Found) else {}
        return _pairs({name: self._text(name) for name in gone}, texts) | linked

    def _may_rename(self, skill: Skill) -> bool:
        """Only an agent that could edit all of it for everyone, and once all of it has left the old folder."""
        space, files = self._space, self._journal.files(f"{layout.SKILLS}/{skill.name}")
        has_a_say = space.access is Access.FULL and all(space.manifest.owner_of(f) in (None, space.name) for f in files)
        is_empty = not any(map(os.path.lexists, self._context.states.signatures(self._folder / skill.folder)))
        return has_a_say and is_empty and self._context.online and skill.placed in (Placed.FILES, Placed.LINK)

    def _is_free(self, name: str) -> bool:
        is_ignored = self._space.manifest.ignores(layout.skill_file(name))
        return not (is_ignored or self._journal.files(f"{layout.SKILLS}/{name}"))

    def is_agents_latest(self, name: str) -> bool:
        """Whether this agent has just brought the skill into the store."""
        start = _beginning(self._document(name)) if self._journal.has(layout.skill_file(name)) else None
        if not start or (start.machine, start.agent) != (self._journal.name, self._space.name):
            return False
        return abs(self._context.clock.now() - start.time) < _TAKES_S

    def _came_for(self, new: str, old: str, gone_at: float) -> bool:
        """It came about when the old one went. Two that came together, as at adoption, were always two."""
        start = _beginning(self._document(new))
        old_since = min(record.time for record in self._document(old).history.records.values())
        return start is not None and abs(gone_at - start.time) < min(_TAKES_S, start.time - old_since)

    def revive(self, name: str) -> None:
        """Under a name that they have had before, its files would pass for old copies of deleted ones."""
        for path in self._journal.files_ever_at(f"{layout.SKILLS}/{name}"):
            if not self._journal.has(path) and (replica := self._space.replica_of(path)):
                state = ReplicaState(self._space.name)
                state.received(self._journal.document(path).merged, self._context.clock.now())
                self._context.states.put(replica.location, path, None, state)

    def record(self, old: str, new: str) -> None:
        """Removes the old files as of the versions that the agent had. So an edit that it never saw follows them."""
        context, agent, folder = self._context, self._space.name, self._book.folder_of(old)
        for path in self._journal.files(f"{layout.SKILLS}/{old}"):
            document, target = self._journal.document(path), layout.in_skill(new, path)
            if self._space.manifest.ignores(path):
                continue
            _, state = context.states.at(self._space.folder / layout.in_skill(folder, path)) or (path, None)
            had = state.version if state and state.digest and state.version.heads else None
            # One that came with the skill although its .gitignore names it. As the agent's, it would not be shared.
            place = layout.in_skill(self._book.folder_of(new), path)
            is_shipped = self._space.is_machine_file(target, place) and not self._space.is_machine_file(path, place)
            if not self._journal.has(target) and (not had or (is_shipped and (self._space.folder / place).exists())):
                self._copy(document, target, "" if is_shipped else agent)
            if has_moved := not had or self._journal.has(target):
                moves.note_origin(context, path, target, agent)
            with document.marking(moved_to=target if has_moved else ""):
                document.remove(had if had and not document.same(had, document.merged) else document.merged, agent)
        context.states.forget_below(self._folder / folder)

    def _copy(self, document: Document, target: str, agent: str) -> None:
        with (moved := self._journal.document(target)).marking(moved_from=document.path):
            moved.overwrite(document.content(document.merged), agent)
        moved.set_executable(document.executable, agent)
        self._context.timers.wake(target, 0)

    def take_along(self, old: str, new: str) -> None:
        """The files that this agent added to the skill before it heard of the new name."""
        space, journal = self._space, self._journal
        for path in journal.files(f"{layout.SKILLS}/{old}") if self._context.online else ():
            document, target = journal.document(path), layout.in_skill(new, path)
            start = _beginning(document)
            is_ours = start and start.machine == journal.name and start.agent in space.manifest.names_of(space.name)
            is_free = not (journal.document(target).history.records or any(map(space.manifest.ignores, (path, target))))
            if is_ours and is_free and space.manifest.owner_of(target) in (None, space.name):
                self._copy(document, target, space.name)
                with document.marking(moved_to=target):
                    document.overwrite(None, space.name)
                self._context.timers.wake(path, 0)

    def in_store(self, skills: Iterable[Skill]) -> dict[str, str]:
        """By old name, the new one of each that the store lacks. Records the renames that a person has made there."""
        missing = [
            s.name for s in skills if s.is_shared and not s.in_store and (s.placed or s.name in self._space.enabled)
        ]
        return self._new_names(missing)

    def with_rules(self) -> dict[str, str]:
        """The same for those that `ignore` or `owners` spells out. No agent need have them."""
        manifest = self._space.manifest
        parts = {part for pattern in (*manifest.ignore, *manifest.owners) for part in pattern.split("/")}
        had = (name for name in sorted(parts) if self._journal.count_records(layout.skill_file(name)))
        return self._new_names(name for name in had if not self._journal.has(layout.skill_file(name)))

    def _new_names(self, missing: Iterable[str]) -> dict[str, str]:
        found = {}
        for old in missing:
            if new := self.successor(old) or self._find_in_store(old):
                found[old] = new
        return found

    def _find_in_store(self, old: str) -> str:
        document = self._document(old)
        if not (removal := _removal(document)) or removal.agent or removal.moved_to:
            return ""
        arrivals = record_index.latest_arrivals(self._context.database, layout.SKILLS)
        near = {record.path for record in arrivals if abs(record.time - removal.time) < _TAKES_S}
        paths = near | document.disputes.old_names  # it may have its old name again
        names = (name for path in paths if path == layout.skill_file(name := layout.skill_of(path) or ""))
        starts = {
            name: _beginning(self._document(name)) for name in names if self._journal.has(layout.skill_file(name))
        }
        found = (name for name, start in starts.items() if start and not start.agent)
        texts = {name: self._text(name) for name in found if self._came_for(name, old, removal.time)}
        new = _pairs({old: document.content(removal.base) or b""}, texts).get(old, "")
        for path in self._journal.files_ever_at(f"{layout.SKILLS}/{old}") if new else ():
            if not self._journal.has(path) and self._journal.has(target := layout.in_skill(new, path)):
                moves.note_origin(self._context, path, target, "")
                moves.finish_late(self._context, path, target)
        return new

    def successor(self, old: str) -> str:
        """The name that a renamed skill has now."""
        removal = None if self._journal.has(layout.skill_file(old)) else _removal(self._document(old))
        home = following.home_of(self._context, self._document(old)) if removal and removal.moved_to else None
        return (home and self._journal.has(home.path) and layout.skill_of(home.path)) or ""

    def originals(self, names: Iterable[str], among: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Each copy or fork, with the skill that it is most like. A copy may yet turn out to be half of a rename."""
        olds = {old: telling_lines(self._last_text(old)) for old in among}
        for name in names if olds else ():
            lines = telling_lines(self._text(name))
            share, old = max((share_in_common(lines, had), old) for old, had in olds.items())
            if share > 0.5:
                yield name, old

    def _last_text(self, name: str) -> bytes:
        removal = _removal(document := self._document(name))
        return self._text(name) or (removal and document.content(removal.base)) or b""

    def predecessor(self, new: str) -> str:
        names = (layout.skill_of(path) for path in sorted(self._document(new).disputes.old_names))
        return next((old for old in names if old and self.successor(old) == new), "")

    def _document(self, name: str) -> Document:
        return self._journal.document(layout.skill_file(name))

    def _text(self, name: str) -> bytes:
        return self._document(name).content(self._document(name).merged) or b""


def _removal(document: Document) -> Record | None:
    """The latest. Several machines may each have recorded it, and not all of them knew where the file went."""
    history = document.history
    removals = [record for record in history.records.values() if record.kind == Kind.REMOVE]
    writes = [record for record in history.records.values() if record.is_write]
    latest = [removal for removal in removals if not any(history.knows(write, removal) for write in writes)]
    return max(latest, key=lambda removal: (bool(removal.moved_to), removal.order), default=None)


def _beginning(document: Document) -> Record | None:
    """The first write since the file was last deleted."""
    history = document.history
    removals = [record for record in history.records.values() if record.kind == Kind.REMOVE]
    writes = (r for r in history.records.values() if r.is_write and all(history.knows(r, x) for x in removals))
    return min(writes, key=lambda record: record.order, default=None)


def _pairs(gone: dict[str, bytes], come: dict[str, bytes]) -> dict[str, str]:
    """Those that share most of their lines, and are more like each other than like any third."""
    scores = {(old, new): likeness(gone[old], come[new]) for old in gone for new in come}
    alike = {pair: score for pair, score in scores.items() if score > 0.5}

    def is_best(old: str, new: str) -> bool:
        return all(score < alike[old, new] for (o, n), score in alike.items() if (o == old) != (n == new))

    return {old: new for old, new in alike if is_best(old, new)}


def with_rules_for(old: str, new: str) -> Change:
    """What `ignore` and `owners` say of the old name, they say of the new one."""
    name = re.compile(rf"(?:(?<={layout.SKILLS}/)|(?<=\*/)){re.escape(old)}(?=/|$)")

    def renamed(pattern: str) -> str:
        return name.sub(lambda _: new, pattern)

    def change(content: dict[str, Any]) -> None:
        if ignore := content.get("ignore"):
            content["ignore"] = list(dict.fromkeys(each for pattern in ignore for each in (pattern, renamed(pattern))))
        for pattern, owner in list(content.get("owners", {}).items()):
            content["owners"].setdefault(renamed(pattern), owner)

    return change


def under_new_name(old: str, new: str) -> Change:
    """An agent that had it in a folder of another name keeps that folder."""

    def change(content: dict[str, Any]) -> None:
        with_rules_for(old, new)(content)
        for entry in content.get("agents", {}).values():
            if old in (entry.get("skills") or ()):
                entry["skills"] = list(dict.fromkeys(new if name == old else name for name in entry["skills"]))
            if old in (folders := entry.get("skill_folders", {})):
                folders.setdefault(new, folders.pop(old))
        if old in (accepted := content.get("accepted_findings", {})):
            accepted.setdefault(new, accepted.pop(old))

    return change
