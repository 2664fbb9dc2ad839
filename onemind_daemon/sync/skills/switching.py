"""A framework's own record of which skills are on. It is read before a pass moves any skill, and written afterwards."""

from onemind_daemon.adapters.base import Switches
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.skills.observe import SkillObserver
from onemind_daemon.sync.skills.renames import Renames
from onemind_daemon.sync.skills.settings import SkillSettings, is_another_skill
from onemind_daemon.sync.skills.toggles import toggles


class Switching:
    """For one pass over one workspace, under the framework's lock."""

    def __init__(
        self, context: Context, space: Workspace, switches: Switches, observer: SkillObserver, renames: Renames
    ) -> None:
        self._context, self._space, self._book = context, space, space.skills
        self.switches, self._observer, self._renames = switches, observer, renames
        self.settings = SkillSettings(space, switches)
        self._missed: set[str] = set()
        """The folders that had lost their SKILL.md when the switches were read."""

    def read(self) -> dict[str, bool]:
        """Returns what a person has switched, by skill. Putting another skill in one's place switches that one off."""
        book, switches = self._book, self.switches
        found = toggles(book, switches, times := self._observer.times(book.asserted))
        self._missed = {folder for folder, at in times.items() if not at.changed}
        swapped = {at for at in found.lost if (name := book.skill_in(at)) and self._observer.was_swapped(name)}
        intact = {folder for folder, is_sure in found.lost.items() if is_sure} - swapped
        self.settings.give_back(intact, with_keys=True)
        self.settings.give_back(found.lost.keys() - intact, with_keys=False)
        chosen = found.chosen | {folder: False for folder in swapped if book.asserted[folder][0]}
        return {name: on for folder, on in chosen.items() if (name := book.skill_in(folder))}

    def write(self) -> None:
        """Switches each skill as the manifest says. One that has just arrived gets its settings first."""
        switches = self.switches
        book, listed, before = self._book, set(self._space.enabled), switches.enabled
        skills = {book.folder_of(name): name for name in book.placed}
        times = {folder: at for folder, at in self._observer.times(skills).items() if at.changed}
        enabled = {folder: skills[folder] in listed and self._observer.is_shared(skills[folder]) for folder in times}
        arrived = [folder for folder in times if folder not in book.asserted or folder in self._missed]
        self.settings.give_back((at for at in arrived if not is_another_skill(self._space, at)), with_keys=True)
        self._limit_copies([skills[at] for at in arrived if enabled[at] and not before.get(at)])
        self._context.database.commit(durable=True)
        switches.save(enabled)
        for folder, on in enabled.items():
            if on != before.get(folder, False):
                self._context.log("enable" if on else "disable", skill=skills[folder], agent=self._space.name)
        missing = {folder: last for folder, last in book.asserted.items() if folder in skills and folder not in times}
        book.asserted = missing | {folder: (on, times[folder].changed) for folder, on in enabled.items()}
        self.settings.note(times, self._context.clock.now())

    def _limit_copies(self, names: list[str]) -> None:
        """A renamed skill can come before the old one goes. It must not be open to all channels meanwhile."""
        if names:
            book, switches, own = self._book, self.switches, self.switches.settings
            limits = {book.skill_in(at) or at: limit for at, limit in self.settings.limits().items()}
            for name, original in self._renames.originals((n for n in names if book.folder_of(n) not in own), limits):
                switches.give(book.folder_of(name), limits[original])
