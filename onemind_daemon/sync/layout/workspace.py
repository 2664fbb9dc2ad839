"""One agent's folder on this machine, and which shared files belong in it."""

import json
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.adapters.base import Adapter, Settings
from onemind_daemon.adapters.distiller import Distiller, Sources
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.machine_files import Folders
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
    BUILT_IN = "built-in"
    """The framework's own copy stands in for the store's. Its switch is shared, and its files are not."""


class Noted(Struct, frozen=True, array_like=True):
    """What else was true of a skill when its switch was last set."""

    modified: int = 0
    """The time of its SKILL.md."""
    as_json: str | None = None
    """Its settings in the framework, if it had any. They may hold secrets, and never leave this machine."""
    gone_at: float = 0
    """When it was first missed, if it is no longer in that folder."""
    sample: tuple[int, ...] = ()
    """Checksums of some lines of its SKILL.md, to tell its next version from another skill in its folder."""
    was_deleted: bool = False
    """By the agent, or by an installer. Its settings wait in case it comes back, and follow no rename."""

    def with_settings(self, settings: Settings | None) -> "Noted":
        return replace(self, as_json=json.dumps(settings) if settings else None)

    @property
    def settings(self) -> Settings:
        return dict(json.loads(self.as_json or "{}"))


class Original(Struct):
    """What a skill's links led to before they became real files."""

    links: dict[str, str]
    """By their paths inside the skill. Its folder's own has the path ""."""
    taken: dict[str, str]
    """By path, the digest of each file there when it was last brought in."""
    stamp: str = ""
    skill: str = ""
    """Its name in the store, once it has one."""


class SkillBook(Struct):
    """What is remembered about one workspace's skills."""

    placed: dict[str, Placed] = {}
    folders: dict[str, str] = {}
    """Where a skill is, or last was, if not in the folder of its name."""
    asserted: dict[str, tuple[bool, int]] = {}
    """By folder: its switch as we last left it, with the change time of its SKILL.md then."""
    noted: dict[str, Noted] = {}
    identities: dict[str, str] = {}
    """By mirrored folder, what tells it from a new one of its name. Empty once all its files were made anew."""
    support: dict[str, Placed] = {}
    """The folders that are no skills, and that skills read."""
    originals: dict[str, Original] = {}
    """By folder."""
    adopted: bool = True
    """False from `agent add` until the first pass. A book that was merely lost is no new adoption."""

    def folder_of(self, skill: str) -> str:
        return self.folders.get(skill, skill)

    def skill_in(self, folder: str) -> str | None:
        placed = (name for name in (folder, *self.folders) if name in self.placed)
        return next((name for name in placed if self.folder_of(name) == folder), None)

    def shared_in(self, folder: str) -> str | None:
        """A skill, or a support folder."""
        return self.skill_in(folder) or (folder if folder in self.support else None)

    def how(self, name: str) -> Placed | None:
        return self.placed.get(name) or self.support.get(name)

    def place(self, skill: str, folder: str, how: Placed) -> None:
        self.placed[skill], self.folders[skill] = how, folder
        if folder == skill:
            del self.folders[skill]


def book_key(agent: Agent) -> str:
    return f"skills of {agent.name} in {agent.folder}"


def forget_skill_settings(database: Database, agent: Agent) -> None:
    """For a book that is no longer kept up, since they may hold secrets."""
    if (book := database.fact(book_key(agent), SkillBook, SkillBook())).noted:
        book.noted = {folder: noted.with_settings(None) for folder, noted in book.noted.items()}
        database.note(book_key(agent), book)


@dataclass
class Workspace:
    agent: Agent
    adapter: Adapter
    manifest: Manifest
    journal: Journal
    skills: SkillBook
    store: Path
    reachable: bool = True
    is_detaching: bool = False
    """It is about to be detached, and gives the shared notes back."""
    distilled: frozenset[str] = frozenset()
    """As in `Limits`."""

    def __post_init__(self) -> None:
        self.note_skills_in_step()
        self.look_afresh()

    def look_afresh(self) -> None:
        self._folders = Folders(self.folder, shared=self._gitignore), Folders(self.store)
        vars(self).pop("_outside", None)
        vars(self).pop("sources", None)
        self._upgraded: dict[str, bool] = {}

    def follow(self, manifest: Manifest, adapter: Adapter) -> None:
        self.manifest, self.adapter = manifest, adapter
        vars(self).pop("sources", None)

    def _gitignore(self, relative: str) -> bytes | None:
        """The shared one counts while it is yet to be placed, since the files that it names may be there already."""
        skill = self.skills.shared_in(layout.skill_of(relative) or "")
        if skill and self.journal.has(path := layout.in_skill(skill, relative)):
            return self.journal.document(path).content(self.journal.document(path).merged)
        return None

    @cached_property
    def _outside(self) -> tuple[str, ...]:
        return tuple(f"{place}/" for place in self.adapter.outside_folders(self.folder, self.store))

    @cached_property
    def sources(self) -> Sources | None:
        """Those of its own digest, if its framework makes one."""
        if not isinstance(self.adapter, Distiller):
            return None
        outside = self.adapter.outside_folders(self.folder, self.store)
        return Sources(self.adapter, self.folder, self.manifest, outside, self.distilled)

    def _stays_here(self, path: str, relative: str) -> bool:
        return self.is_machine_file(path, relative) or bool(self.sources and self.sources.keep_in(path, relative))

    def note_skills_in_step(self) -> None:
        self._in_step = self.manifest.entry(self.name)

    def switched_skills(self) -> set[str]:
        """Those that the manifest has enabled, disabled or moved since they were last in step."""
        now, then = self.manifest.entry(self.name), self._in_step
        if now is then:
            return set()
        return (set(now.skills) ^ set(then.skills)) | {
            n for n, _ in now.skill_folders.items() ^ then.skill_folders.items()
        }

    def original_places(self) -> list[Path]:
        return [Path(target) for each in self.skills.originals.values() for target in each.links.values()]

    def is_upgraded(self, skill: str) -> bool:
        """Whether the framework has put another release of a built-in skill over its mirror. That is no edit."""
        if skill not in self._upgraded and self.adapter.skill_pool(self.folder):
            found = look(self.folder / layout.skill_file(self.skills.folder_of(skill)))
            ours = self.adapter.release_of_skill(found.data) if isinstance(found, Found) else ""
            document = self.journal.document(layout.skill_file(skill)) if ours else None
            stored = document and self.adapter.release_of_skill(document.content(document.merged) or b"")
            self._upgraded[skill] = bool(stored) and stored != ours
        return self._upgraded.get(skill, False)

    def upgraded_skills(self) -> set[str]:
        """As far as their files have been looked at."""
        return {skill for skill, is_upgraded in self._upgraded.items() if is_upgraded}

    @property
    def enabled(self) -> tuple[str, ...]:
        return self.manifest.entry(self.name).skills

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def names(self) -> list[str]:
        """With its earlier ones."""
        return self.manifest.names_of(self.name)

    @property
    def folder(self) -> Path:
        return self.agent.folder

    @property
    def access(self) -> Access:
        return self.manifest.entry(self.name).access

    def gets(self, path: str) -> bool:
        """Otherwise what it has at that path is its own, unless `sees` names it."""
        return not self.is_detaching and self.access.gets(path)

    @property
    def file_attach(self) -> Attach:
        """Only a mirror can keep an edit to itself, say who made it, or make a skill's new hook wait for a yes."""
        forced = self.agent.fallback or self.adapter.is_coding or self.access is not Access.FULL
        return Attach.MIRROR if forced or self.agent.attach is Attach.AUTO else self.agent.attach

    @property
    def links_skills(self) -> bool:
        """Not if anything in a skill may be ignored: through a link, it would be written straight into the store."""
        elsewhere = tuple(f"{folder}/" for folder in layout.FOLDERS if folder != layout.SKILLS)
        ignores_no_skill = all(pattern.lstrip("!/").startswith(elsewhere) for pattern in self.manifest.ignored)
        return self.file_attach is Attach.SYMLINK and ignores_no_skill

    def path_at(self, relative: str) -> str | None:
        """The shared file that this place in the workspace stands for."""
        path = self.adapter.path_at(relative)
        if path and (folder := layout.skill_of(path)) and (skill := self.skills.shared_in(folder)) != folder:
            path = layout.in_skill(skill, path) if skill and not self.manifest.ignores(path) else None
        if not path or not layout.is_shared(path) or not self._receives(path, relative):
            return None
        if self.manifest.ignores(path) or self._stays_here(path, relative):
            return None
        if path not in layout.TOP_FILES or self._is_partial(relative):
            return path
        # The news of a rename can arrive ahead of the persona's move.
        owns = [layout.own_version(name, path) for name in self.names]
        usual = owns[0] if self.adapter.is_coding and path in layout.CHARACTER_FILES else path
        return next(filter(self._stands_in, owns), usual)

    def _stands_in(self, own: str) -> bool:
        """An ignored version that was erased from history is still the agent's own, and no save of the shared file."""
        return self.journal.has(own) or (self.manifest.ignores(own) and bool(self.journal.document(own).forgets))

    def _receives(self, path: str, relative: str) -> bool:
        if path.startswith(f"{layout.SKILLS}/"):
            skill = layout.skill_of(path) or ""
            if skill not in self.skills.placed:
                return self.skills.support.get(skill) is Placed.FILES and path != layout.skill_file(skill)
            return self.skills.placed[skill] is Placed.FILES and not self.is_upgraded(skill)
        if self.is_detaching or relative in self.adapter.note_folders or relative.startswith(self._outside):
            return False
        if not self.access.gives(path) and self._is_partial(relative):
            return False
        return self.access.gets(path) or self.manifest.lets_see(self.name, path)

    def is_machine_file(self, path: str, relative: str) -> bool:
        """By its place or its framework. Those that are known by their names the manifest ignores."""
        if path in layout.TOP_FILES or path == layout.skill_file(layout.skill_of(path) or ""):
            return False
        here, in_store = self._folders
        is_one = (
            here.is_in_environment(relative)
            or in_store.is_in_environment(path)
            or self.adapter.machine_file(path, self.folder / relative)
            or (here.is_gitignored(relative) and not self._came_with_its_skill(path))
            or (here.may_be_gitignored(relative) and not self.journal.has(path))
        )
        return is_one and not self.manifest.asks_for(path)

    def _came_with_its_skill(self, path: str) -> bool:
        """An author may ship a file that the .gitignore names. It was installed, and no agent made it."""
        records = self.journal.document(path).history.records.values() if self.journal.has(path) else ()
        return bool(records) and not any(record.agent and not record.base.heads for record in records)

    def _is_partial(self, relative: str) -> bool:
        view = self.adapter.view(relative, self.name)
        return bool(view and view.is_partial)

    def replica_of(self, path: str) -> Replica | None:
        relative = self._relative(path)
        if not relative or self.path_at(relative) != path or self.manifest.ignores(path):
            return None
        return self._replica(path, relative, Role.WORKSPACE, private=not self.access.gives(path))

    def departure(self, path: str, location: Path) -> Replica | None:
        """What becomes of a file that was a replica of `path`, and is not one any more."""
        relative, skill = self._relative(path), layout.skill_of(path)
        if not relative or location != self.folder / relative:
            return self._departure_of_share(path, location)
        is_ignored = self.manifest.ignores(path) or self.manifest.ignores(self._common(path))
        is_closed = not self.gets(path)
        is_all_its_own = (
            ((is_closed or not self.access.gives(path)) and self._is_partial(relative))
            or (is_closed and path != self._common(path))
            or relative.startswith(self._outside)
        )
        if is_closed and not skill and not is_all_its_own:
            return replace(self._replica(path, relative, Role.WITHDRAWN, private=True), keeps_own_part=True)
        is_let_go = bool(skill) and self.skills.how(skill or "") is not Placed.LEAVING
        if is_all_its_own or is_ignored or is_let_go or self._stays_here(self._common(path), relative):
            return self._replica(path, relative, Role.RELEASED, private=True)
        return self._replica(path, relative, Role.WITHDRAWN, private=not self.access.gives(path))

    def _departure_of_share(self, path: str, location: Path) -> Replica | None:
        """Any other agent keeps what a share has given it."""
        if self.access.gets_memory or self.folder not in location.parents:
            return None
        return Replica(path, location, self.folder, Role.WITHDRAWN, agent=self.name, view=Private(mergeable=False))

    def _relative(self, path: str) -> str | None:
        if skill := layout.skill_of(path):
            path = layout.in_skill(self.skills.folder_of(skill), path)
        return self.adapter.place_of(self._common(path))

    def _common(self, path: str) -> str:
        """For this agent's own version, the file that it stands in for."""
        name = path.rpartition("/")[2]
        owns = (layout.own_version(agent, name) for agent in self.names)
        return name if name in layout.TOP_FILES and path in owns else path

    def _replica(self, path: str, relative: str, role: Role, private: bool) -> Replica:
        view = self.adapter.view(relative, self.name)
        if view and view.is_partial:
            view = view.fitted(self.names, self.adapter.room_for(self.folder, relative))
        if private:
            is_mergeable = layout.is_markdown(path) and self._common(path) not in layout.PERSONA_FILES
            view = Private(is_mergeable, shown_by=None if self._is_partial(relative) else view)
        anchor = self._anchor(layout.skill_of(path))
        attach = Attach.MIRROR if view or relative != self._common(path) else self.file_attach
        return Replica(path, self.folder / relative, self.folder, role, attach, self.name, self.adapter, view, anchor)

    def _anchor(self, skill: str | None) -> Path | None:
        if not skill:
            return None
        folder = self.folder / layout.SKILLS / self.skills.folder_of(skill)
        is_support = skill in self.skills.support and skill not in self.skills.placed
        return folder if is_support else folder / layout.SKILL_FILE
