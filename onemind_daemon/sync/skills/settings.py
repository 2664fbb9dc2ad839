"""A skill's settings in the framework, such as its channels and its keys, outlast its absence and follow its renames.

The framework drops them as soon as it finds a SKILL.md missing. That may be before OneMind hears where the skill went.
"""

from collections.abc import Iterable
from zlib import crc32

from msgspec.structs import replace

from onemind_daemon.adapters.base import Settings, Switches
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store import layout
from onemind_daemon.sync.layout.workspace import Noted, Workspace
from onemind_daemon.sync.observe.namesakes import telling_lines
from onemind_daemon.sync.skills.toggles import Times

_KEYS_REMEMBERED_S = 86_400
"""After a skill has left. Only its limit, which is no secret, is kept for longer."""
_SAMPLE_SIZE = 32


def is_another_skill(space: Workspace, folder: str) -> bool:
    """Than the one whose switch was last set in this folder: most of that one's lines are gone."""
    sample = space.skills.noted.get(folder, Noted()).sample
    return bool(sample) and 2 * len(_checksums(space, folder).intersection(sample)) < len(sample)


def _checksums(space: Workspace, folder: str) -> set[int]:
    found = look(space.folder / layout.skill_file(folder))
    lines = telling_lines(found.data) if isinstance(found, Found) else ()
    return {crc32(line.encode(errors="replace")) & 0xFFFF for line in lines}


class SkillSettings:
    """For one pass over one workspace, under the framework's lock."""

    def __init__(self, space: Workspace, switches: Switches) -> None:
        self._space, self._book, self._switches = space, space.skills, switches
        self._carried: set[str] = set()

    def by_folder(self) -> dict[str, Settings]:
        """Of those that have any, or lately had."""
        return {folder: noted.settings for folder, noted in self._remembered().items()} | self._switches.settings

    def _noted(self) -> dict[str, Noted]:
        return {folder: noted for folder, noted in self._book.noted.items() if folder not in self._carried}

    def _remembered(self) -> dict[str, Noted]:
        return {folder: noted for folder, noted in self._noted().items() if noted.as_json and not noted.was_deleted}

    def limits(self) -> dict[str, Settings]:
        return {at: limit for at, settings in self.by_folder().items() if (limit := self._switches.limit_in(settings))}

    def give_back(self, folders: Iterable[str], with_keys: bool) -> None:
        """What the skill in each folder last had, unless it has settings of its own. A limit does no harm."""
        own, noted = self._switches.settings, self._noted()
        for folder in (folder for folder in folders if folder in noted and folder not in own):
            settings = noted[folder].settings
            self._switches.give(folder, settings if with_keys else self._switches.limit_in(settings))

    def note_deletion(self, folder: str) -> None:
        self._book.asserted.pop(folder, None)
        if noted := self._book.noted.get(folder):
            self._book.noted[folder] = replace(noted, was_deleted=True)

    def move(self, old: str, new: str) -> None:
        """The next skill in the old folder has lost nothing, and must not be given this one's keys."""
        self.carry_over(old, new)
        self._switches.save({})
        self._book.asserted.pop(old, None)
        self._book.noted.pop(old, None)

    def carry_over(self, old: str, new: str) -> None:
        if old != new:
            self._switches.carry_over(old, new, self._remembered().get(old, Noted()).settings)
            self._carried.add(old)

    def note(self, present: dict[str, Times], now: float) -> None:
        """Call it once the framework's record is saved."""
        settings, before, after = self._switches.settings, self._noted(), {}
        for folder, noted in before.items():
            if now - (gone_at := noted.gone_at or now) < _KEYS_REMEMBERED_S:
                after[folder] = replace(noted, gone_at=gone_at)
            elif limit := self._switches.limit_in(noted.settings):
                after[folder] = noted.with_settings(limit)
        for folder, times in present.items():
            sample = before[folder].sample if folder in before and before[folder].modified == times.modified else ()
            sample = sample or tuple(sorted(_checksums(self._space, folder))[:_SAMPLE_SIZE])
            after[folder] = Noted(times.modified, sample=sample).with_settings(settings.get(folder))
        self._book.noted = after
