"""A skill's settings in the framework, such as its channels and its keys, follow it to a new folder.

The framework drops them as soon as it finds a SKILL.md missing. That may be before OneMind hears where the skill went.
"""

from msgspec.structs import replace

from onemind_daemon.adapters.base import Switches
from onemind_daemon.sync.layout.workspace import Noted, SkillBook
from onemind_daemon.sync.skills.toggles import Times

_REMEMBERED_S = 86_400
"""After a skill has left. They may hold secrets, so not for ever."""


class SkillSettings:
    """For one pass over one workspace, under the framework's lock."""

    def __init__(self, book: SkillBook, switches: Switches | None) -> None:
        self._book, self._switches = book, switches
        self._carried: set[str] = set()

    def folders(self) -> set[str]:
        """Those that have settings, or lately had."""
        remembered = {folder for folder, noted in self._book.noted.items() if noted.settings}
        return (remembered - self._carried).union(self._switches.settings) if self._switches else set()

    def carry_over(self, old: str, new: str) -> None:
        if self._switches and old != new:
            noted = Noted() if old in self._carried else self._book.noted.get(old, Noted())
            self._switches.carry_over(old, new, noted.settings or {})
            self._carried.add(old)

    def note(self, present: dict[str, Times], now: float) -> None:
        """Call it once the framework's record is saved."""
        settings = self._switches.settings if self._switches else {}
        left = {at: noted for at, noted in self._book.noted.items() if noted.settings and at not in self._carried}
        self._book.noted = {
            folder: replace(noted, gone_at=noted.gone_at or now)
            for folder, noted in left.items()
            if now - (noted.gone_at or now) < _REMEMBERED_S
        } | {folder: Noted(at.modified, settings.get(folder)) for folder, at in present.items()}
