"""What one step has to look at."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path

from onemind_daemon.store import layout
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.scan import Scanner
from onemind_daemon.sync.policy.floods import FEW, apart_from_floods
from onemind_daemon.sync.timers import SkillsOf

_MOST_SERVED = 32
_MOST_HINTS = 2000
"""Past this, it is quicker to compare everything than to follow each."""


class Agenda:
    def __init__(self, placement: Placement, scanner: Scanner) -> None:
        self._placement, self._scanner = placement, scanner
        self.paths: set[str] = set()
        self.skills: dict[str, set[str] | None] = defaultdict(set)
        """By agent: the names of skills, or None for all."""
        self.is_full_pass = True
        self._due: set[Hashable] = set()
        self._put_off: set[Hashable] = set()
        self._hints_put_off: set[Path] = set()

    def make_full_pass(self) -> None:
        """In this step or, if its files are under way already, in the next."""
        self.is_full_pass = True

    def skip_full_pass(self) -> None:
        self.is_full_pass = False

    def begin(self, due: Iterable[Hashable]) -> None:
        """`due` are the subjects whose wait is over."""
        self.paths, self.skills = set(), defaultdict(set)
        self._due, self._put_off = {*due, *self._put_off}, set()
        for subject in self._due:
            if isinstance(subject, str):
                self.paths.add(subject)
            elif isinstance(subject, SkillsOf):
                self.skills[subject.agent] = None

    def begin_again(self) -> None:
        """In the next step, since this one was interrupted."""
        self._put_off |= self._due
        self.make_full_pass()

    def leave_backlog(self) -> None:
        """Only what was due is looked at. The rest stays unsettled, or changed, for some later full pass."""
        self.paths = {subject for subject in self._due if isinstance(subject, str)}
        self.skip_full_pass()

    def thinned(self, hints: Iterable[Path]) -> set[Path]:
        """A full pass takes the place of very many."""
        if len(hints := set(hints)) + len(self._hints_put_off) <= _MOST_HINTS:
            return hints
        self.make_full_pass()
        self._hints_put_off = set()
        return _uncrowded(hints)

    def add_skills(self, agent: str, names: Iterable[str]) -> None:
        if (known := self.skills[agent]) is not None:
            known.update(names)

    @property
    def has_backlog(self) -> bool:
        return bool(self._put_off or self._hints_put_off)

    def add_everything(self, at_most: float) -> None:
        """Raises TooMany."""
        self._hints_put_off = set()
        self.paths |= self._scanner.everything(at_most)
        self.is_full_pass = False
        self.skills.update(dict.fromkeys(self._placement.workspaces))

    def add_hints(self, hints: set[Path]) -> None:
        hints, self._hints_put_off = hints | self._hints_put_off, set()
        self.paths |= self._changed_at(hints)
        for space in self._placement.workspaces.values():
            self._add_skill_hints(space, _inside(space.folder, hints))
            if any(place in hints or _inside(place, hints) for place in space.original_places()):
                self.add_skills(space.name, ())

    def small_edits(self, hints: set[Path], due: Collection[Hashable], with_skills: bool) -> list[str]:
        """What is worth interrupting a long pass for. The next step gets all the rest."""
        self._hints_put_off |= hints
        files = {hint for hint in _uncrowded(hints) if not os.path.isdir(hint)}
        paths = self._changed_at(files) | {subject for subject in due if isinstance(subject, str)}
        few = (path for path in apart_from_floods(paths) if with_skills or not layout.skill_of(path))
        served = sorted(few, key=lambda path: (path.count("/"), path))[:_MOST_SERVED]
        self._put_off |= {*paths, *due}.difference(served)
        return served

    def _changed_at(self, hints: set[Path]) -> set[str]:
        scanner, placement = self._scanner, self._placement
        paths = scanner.store({*_inside(placement.store, hints), *scanner.lookalikes.waiting()})
        if any(share.is_relative_to(hint) for share in placement.shares for hint in hints):
            paths |= scanner.shares()
        paths |= scanner.projects(hints)
        for space in placement.workspaces.values():
            adapter, inside = space.adapter, _inside(space.folder, hints)
            below = [area for area in adapter.areas if area.rpartition("/")[0] in inside]
            paths |= scanner.workspace(space, [*filter(adapter.path_at, inside), *below])
        return paths

    def _add_skill_hints(self, space: Workspace, hints: list[str]) -> None:
        adapter = space.adapter
        for hint in hints:
            match hint.split("/"):
                case [layout.SKILLS]:
                    self.skills[space.name] = None
                case [layout.SKILLS, name] | [layout.SKILLS, name, layout.SKILL_FILE]:
                    self.add_skills(space.name, [name])
                case [layout.SKILLS, name, *_] if not space.skills.shared_in(name):
                    self.add_skills(space.name, ())  # in a category, or in a folder that some skill may read
                case [adapter.switches_file]:
                    self.add_skills(space.name, ())


def _uncrowded(hints: set[Path]) -> set[Path]:
    crowd = Counter(map(os.path.dirname, hints))
    return {hint for hint in hints if crowd[os.path.dirname(hint)] <= FEW}


def _inside(root: Path, hints: set[Path]) -> list[str]:
    prefix = f"{root.as_posix()}/"
    inside = (name.removeprefix(prefix) for name in map(Path.as_posix, hints) if name.startswith(prefix))
    return [hint for hint in inside if all(map(layout.may_travel, hint.split("/")))]
