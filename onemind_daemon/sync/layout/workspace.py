"""One agent's folder on this machine, and which shared files belong in it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adapters.base import Adapter
from onemind_daemon.store import layout
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.manifest import Access, Manifest
from onemind_daemon.store.settings import Agent, Attach
from onemind_daemon.sync.layout.views import Private
from onemind_daemon.sync.replica import Replica, Role


class Placed(StrEnum):
    FILES = "files"
    LINK = "link"
    LEAVING = "leaving"
    UNLINKING = "unlinking"
    """Its link is being replaced by a mirror."""


class SkillBook(Struct):
    """What is remembered about one workspace's skills."""

    placed: dict[str, Placed] = {}
    asserted: dict[str, tuple[bool, int]] = {}
    """Each skill's switch as we last left it, with the change time of its SKILL.md then."""
    adopted: bool = True
    """False from `agent add` until the first pass. A book that was merely lost is no new adoption."""


def book_key(agent: Agent) -> str:
    return f"skills of {agent.name} in {agent.folder}"


@dataclass
class Workspace:
    agent: Agent
    adapter: Adapter
    manifest: Manifest
    journal: Journal
    skills: SkillBook
    reachable: bool = True

    def __post_init__(self) -> None:
        self.note_skills_in_step()

    def note_skills_in_step(self) -> None:
        self._in_step = self.enabled

    def switched_skills(self) -> set[str]:
        """Those that the manifest has enabled or disabled since they were last in step."""
        return set() if self.enabled is self._in_step else set(self.enabled) ^ set(self._in_step)

    @property
    def enabled(self) -> tuple[str, ...]:
        return self.manifest.entry(self.name).skills

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def folder(self) -> Path:
        return self.agent.folder

    @property
    def access(self) -> Access:
        return self.manifest.entry(self.name).access

    @property
    def file_attach(self) -> Attach:
        """Only a mirror can keep an edit to itself, or say who made it."""
        forced = self.agent.fallback or self.access is Access.READ_ONLY
        return Attach.MIRROR if forced or self.agent.attach is Attach.AUTO else self.agent.attach

    @property
    def links_skills(self) -> bool:
        """Not if anything in a skill may be ignored: through a link, it would be written straight into the store."""
        elsewhere = tuple(f"{folder}/" for folder in layout.FOLDERS if folder != layout.SKILLS)
        ignores_no_skill = all(pattern.lstrip("!/").startswith(elsewhere) for pattern in self.manifest.ignore)
        return self.file_attach is Attach.SYMLINK and ignores_no_skill

    def path_at(self, relative: str) -> str | None:
        """The shared file that this place in the workspace stands for."""
        path = self.adapter.path_at(relative)
        if not path or not layout.is_shared(path) or self.manifest.ignores(path):
            return None
        area = path.partition("/")[0]
        if area == layout.SKILLS:
            return relative if self.skills.placed.get(layout.skill_of(relative) or "") is Placed.FILES else None
        if self.access is Access.SKILLS_ONLY or (self.access is Access.READ_ONLY and self._is_partial(relative)):
            return None
        own = layout.own_version(self.name, path)
        return own if area in layout.TOP_FILES and self.journal.has(own) and not self._is_partial(relative) else path

    def _is_partial(self, relative: str) -> bool:
        view = self.adapter.view(relative, self.name)
        return bool(view and view.is_partial)

    def replica_of(self, path: str) -> Replica | None:
        relative = self._relative(path)
        if not relative or self.path_at(relative) != path or self.manifest.ignores(path):
            return None
        return self._replica(path, relative, Role.WORKSPACE, private=self.access is Access.READ_ONLY)

    def departure(self, path: str, location: Path) -> Replica | None:
        """What becomes of a file that was a replica of `path`, and is not one any more."""
        relative = self._relative(path)
        if not relative or location != self.folder / relative:
            return None
        skill = layout.skill_of(path)
        ignored = self.manifest.ignores(path) or self.manifest.ignores(self._common(path))
        keeps_persona = self.access is Access.SKILLS_ONLY and self._common(path) in layout.CHARACTER_FILES
        keeps_its_part = self.access is not Access.FULL and self._is_partial(relative)
        if (
            ignored
            or keeps_persona
            or keeps_its_part
            or (skill and self.skills.placed.get(skill) is not Placed.LEAVING)
        ):
            return self._replica(path, relative, Role.RELEASED, private=True)
        private = self.access is Access.READ_ONLY or (self.access is Access.SKILLS_ONLY and not skill)
        return self._replica(path, relative, Role.WITHDRAWN, private)

    def _relative(self, path: str) -> str | None:
        return self.adapter.place_of(self._common(path))

    def _common(self, path: str) -> str:
        """For this agent's own version, the file that it stands in for."""
        name = path.removeprefix(layout.own_version(self.name, ""))
        return name if name in layout.TOP_FILES else path

    def _replica(self, path: str, relative: str, role: Role, private: bool) -> Replica:
        view = (
            Private(layout.is_markdown(path) and self._common(path) not in layout.PERSONA_FILES)
            if private
            else self.adapter.view(relative, self.name)
        )
        skill = layout.skill_of(path)
        anchor = self.folder / layout.skill_file(skill) if skill else None
        attach = Attach.MIRROR if view or relative != self._common(path) else self.file_attach
        return Replica(path, self.folder / relative, self.folder, role, attach, self.name, self.adapter, view, anchor)
