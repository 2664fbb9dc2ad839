"""Marks the skills that an agent creates as `distilled`. The mark is one more edit in the journal, so it merges."""

from collections.abc import Iterable

from msgspec import Struct

from onemind_daemon.merge import verdicts
from onemind_daemon.store import layout
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.namesakes import may_belong_to_two
from onemind_daemon.sync.timers import SkillsOf
from onemind_daemon.text.encoding import decode

_BARE_MARK = 'metadata:\n  distilled: "true"'


class _Notes(Struct):
    inherited: set[str] = set()
    """What the workspace held at adoption. Some of it may join the store only later."""
    unmarked: set[str] = set()
    """The folders of those that the agent may have created, and that are not marked yet."""


class Distiller:
    def __init__(self, context: Context, workspace: Workspace) -> None:
        self._context, self._space = context, workspace
        self._key = f"origins of the skills of {workspace.name} in {workspace.folder}"
        self._subject = SkillsOf(workspace.name, "marks")
        self._notes = context.database.fact(self._key, _Notes, _Notes())

    def note_adoption(self, names: Iterable[str]) -> None:
        self._notes = _Notes(set(names))
        self._save()

    def note_arrival(self, name: str, stored_as: str) -> None:
        """Call it before the skill's files are captured."""
        is_new = not self._context.journal.document(layout.skill_file(stored_as)).history.records
        if is_new and name not in self._notes.inherited:
            self._notes.unmarked.add(name)
            self._save()

    def note_rename(self, old: str, new: str) -> None:
        self._notes.unmarked = {new if folder == old else folder for folder in self._notes.unmarked}
        self._save()

    def mark(self) -> list[str]:
        """Returns the skills that changed."""
        changed, book, waits = self._give_way(), self._space.skills, self._context.timers
        self._notes.unmarked.update(map(book.folder_of, changed))
        with waits.looking_at(self._subject):
            for folder in sorted(self._notes.unmarked):
                if not (name := book.skill_in(folder)):
                    self._notes.unmarked.remove(folder)
                elif name in changed or waits.over(self._subject, folder, timers.INSTALLER_NOTED):
                    changed += [name] * self._mark(name, folder)
        self._save()
        return changed

    def _give_way(self) -> list[str]:
        """An agent that never saw the mark may write a `metadata` of its own. That is no dispute: the mark moves in."""
        journal, settled = self._context.journal, []
        us = (journal.name, self._space.name)
        for path in {conflict.path for conflict in journal.conflicts()}:
            name = layout.skill_of(path) or ""
            if name not in self._space.skills.placed or path != layout.skill_file(name):
                continue
            for conflict in (document := journal.document(path)).conflicts():
                own = [side for side in conflict.sides if side.text != _BARE_MARK]
                all_ours = all((side.record.machine, side.record.agent) == us for side in conflict.sides)
                if conflict.kind == "edit" and all_ours and len(own) == 1 < len(conflict.sides):
                    verdicts.settle(document, conflict, own)
                    settled.append(name)
        return settled

    def _mark(self, name: str, folder: str) -> bool:
        from onemind_daemon.store import lenient_yaml, skill_header

        space, document = self._space, self._context.journal.document(layout.skill_file(name))
        if may_belong_to_two(self._context, document):
            return False  # an edit of both would make them one for good
        data = document.content(document.merged) or b""
        try:
            header = skill_header.read(decode(data)[0])
            is_agents_own = header.kind is skill_header.Kind.ROOT and not header.marker("distilled")
        except lenient_yaml.OverLimit:
            is_agents_own = False
        is_installed = folder in space.skills.originals or space.adapter.was_installed(space.folder, folder)
        if not is_agents_own or is_installed or space.adapter.ships_skill(space.folder, folder, data):
            self._notes.unmarked.remove(folder)
        elif edited := skill_header.with_metadata(data, {"distilled": "true"}):
            document.overwrite(edited, space.name)
            self._notes.unmarked.remove(folder)
            return True
        return False

    def _save(self) -> None:
        self._context.database.note(self._key, self._notes)
