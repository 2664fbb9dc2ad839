"""What one step has to look at."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

from onemind_daemon.store import layout
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.scan import Scanner
from onemind_daemon.sync.timers import SkillsOf


class Agenda:
    def __init__(self, placement: Placement, scanner: Scanner) -> None:
        self._placement, self._scanner = placement, scanner
        self.paths: set[str] = set()
        self.skills: dict[str, set[str] | None] = defaultdict(set)
        """By agent: the names of skills, or None for all."""
        self.is_full_pass = True

    def make_full_pass(self) -> None:
        """In this step or, if its files are under way already, in the next."""
        self.is_full_pass = True

    def skip_full_pass(self) -> None:
        self.is_full_pass = False

    def begin(self, due: Iterable[Hashable]) -> None:
        """`due` are the subjects whose wait is over."""
        self.paths, self.skills = set(), defaultdict(set)
        for subject in due:
            if isinstance(subject, str):
                self.paths.add(subject)
            elif isinstance(subject, SkillsOf):
                self.skills[subject.agent] = None

    def add_skills(self, agent: str, names: Iterable[str]) -> None:
        if (known := self.skills[agent]) is not None:
            known.update(names)

    def add_everything(self) -> None:
        self.paths |= self._scanner.everything()
        self.is_full_pass = False
        self.skills.update(dict.fromkeys(self._placement.workspaces))

    def add_hints(self, hints: set[Path]) -> None:
        scanner, placement = self._scanner, self._placement
        self.paths |= scanner.store(_inside(placement.store, hints))
        if any(share.is_relative_to(hint) for share in placement.shares for hint in hints):
            self.paths |= scanner.shares()
        for space in placement.workspaces.values():
            self._add_workspace_hints(space, _inside(space.folder, hints))

    def _add_workspace_hints(self, space: Workspace, hints: list[str]) -> None:
        adapter = space.adapter
        below = [area for area in adapter.areas if area.rpartition("/")[0] in hints]
        self.paths |= self._scanner.workspace(space, [*filter(adapter.path_at, hints), *below])
        for hint in hints:
            match hint.split("/"):
                case [layout.SKILLS]:
                    self.skills[space.name] = None
                case [layout.SKILLS, name] | [layout.SKILLS, name, layout.SKILL_FILE]:
                    self.add_skills(space.name, [name])
                case [adapter.switches_file]:
                    self.add_skills(space.name, ())


def _inside(root: Path, hints: set[Path]) -> list[str]:
    inside = (hint.relative_to(root) for hint in hints if root in hint.parents)
    return [hint.as_posix() for hint in inside if all(map(layout.is_content, hint.parts))]
