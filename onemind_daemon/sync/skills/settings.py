"""A skill's settings in the framework, such as its channels and its keys, follow it to a new folder.

The framework drops them as soon as it finds a SKILL.md missing. That may be before OneMind hears where the skill went.
"""

from msgspec.structs import replace

from onemind_daemon.adapters.base import Settings, Switches
from onemind_daemon.sync.layout.workspace import Noted, SkillBook
from onemind_daemon.sync.skills.toggles import Times, limit_in

_REMEMBERED_S = 86_400
"""After a skill has left. They may hold secrets, so not for ever."""


class SkillSettings:
    """For one pass over one workspace, under the framework's lock."""

    def __init__(self, book: SkillBook, switches: Switches | None) -> None:
        self._book, self._switches = book, switches
        self._carried: set[str] = set()

    def by_folder(self) -> dict[str, Settings]:
        """Of those that have any, or lately had."""
        if not self._switches:
            return {}
        return {folder: noted.settings for folder, noted in self._remembered().items()} | self._switches.settings

    def _remembered(self) -> dict[str, Noted]:
        return {at: noted for at, noted in self._book.noted.items() if noted.as_json and at not in self._carried}

    def limits(self) -> dict[str, Settings]:
        return {folder: limit for folder, settings in self.by_folder().items() if (limit := limit_in(settings))}

    def start_with(self, folder: str, settings: Settings) -> None:
        """Unless it has settings of its own."""
        if self._switches and folder not in self._switches.settings:
            self._switches.give(folder, settings)

    def forget(self, folder: str) -> None:
        """The next skill in that folder has lost nothing, and must not be given this one's keys."""
        self._book.asserted.pop(folder, None)
        self._book.noted.pop(folder, None)

    def carry_over(self, old: str, new: str) -> None:
        if self._switches and old != new:
            self._switches.carry_over(old, new, self._remembered().get(old, Noted()).settings)
            self._carried.add(old)

    def note(self, present: dict[str, Times], now: float) -> None:
        """Call it once the framework's record is saved."""
        settings = self._switches.settings if self._switches else {}
        self._book.noted = {
            folder: replace(noted, gone_at=noted.gone_at or now)
            for folder, noted in self._remembered().items()
            if now - (noted.gone_at or now) < _REMEMBERED_S
        } | {folder: Noted.of(at.modified, settings.get(folder)) for folder, at in present.items()}
