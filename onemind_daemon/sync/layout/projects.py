"""The coding agents' memory folders, as mirrors of one folder in the store for each shared project."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.adapters.base import View
from onemind_daemon.adapters.terminal.note_view import NoteView
from onemind_daemon.adapters.terminal.project_notes import PROJECT_NOTES
from onemind_daemon.local.projects import Survey, is_note, notes_in
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.project_book import Use
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout import pauses
from onemind_daemon.sync.layout.views import Private
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.replica import Replica, Role

_MIRRORS, _PAUSES, _INODE = "mirrors of projects", "pauses of projects", "inode of the memory folder "
_ASK_AGAIN_S = 0.5


class Mirror(Struct, frozen=True, array_like=True):
    folder: str
    agent: str
    project: str

    def path_of(self, inner: str) -> str | None:
        path = f"{layout.project_folder(self.project)}/{inner}"
        return path if is_note(inner) and layout.is_shared(path) else None


class ProjectMirrors:
    def __init__(self, setup: Setup, context: Context) -> None:
        self._setup, self._context, self._manifest = setup, context, Manifest()
        self._spaces: Mapping[str, Workspace] = {}
        self._mirrors: list[Mirror] = []
        self._programs = [PROJECT_NOTES[a.framework](a.folder) for a in setup.agents if a.framework in PROJECT_NOTES]
        self._bases = tuple(os.path.join(program.base, "") for program in self._programs)
        self._is_starting = False
        self._surveyed: set[str] = set()
        """The projects whose clones have been looked at in this step."""
        self._written: set[str] = set()
        self.moved_folders: list[Path] = []
        """The mirrors that lie outside the `bases`."""

    def follow(self, manifest: Manifest, spaces: Mapping[str, Workspace]) -> None:
        self._manifest, self._spaces = manifest, spaces

    @property
    def bases(self) -> list[Path]:
        """The folders that hold the others, if anything in them can travel."""
        return list(map(Path, self._bases)) if self._manifest.shared_projects else []

    def look_afresh(self) -> None:
        self._surveyed.clear()

    def everything(self) -> tuple[set[str], list[Mirror]]:
        """The files that now belong elsewhere, and the mirrors to scan."""
        paths = self._survey(None)
        self._surveyed.update(mirror.project for mirror in self._mirrors)
        return paths, list(filter(self._is_served, self._mirrors))

    def at(self, hints: set[Path]) -> tuple[set[str], list[Mirror]]:
        """The same, as far as these hints go."""
        if not self._manifest.shared_projects:
            return set(), []
        others = (self._setup.home.visits, *(program.registry for program in self._programs), *self.moved_folders)
        places = (*self._bases, *(os.path.join(place, "") for place in others if place))
        hinted = {hint for hint in hints if os.path.join(hint, "").startswith(places)}
        if not (hinted or self._is_starting):
            return set(), []
        named, around = set(map(str, hinted)), {str(each) for hint in hinted for each in (hint, *hint.parents)}

        def is_hinted(folder: str) -> bool:
            return folder in around or folder.rpartition(os.sep)[0] in named

        paths = self._survey(lambda use: not use.memory or is_hinted(use.memory))
        return paths, [mirror for mirror in self._mirrors if is_hinted(mirror.folder) and self._is_served(mirror)]

    def _survey(self, concerns: Callable[[Use], bool] | None) -> set[str]:
        context, manifest = self._context, self._manifest
        before, now = set(context.database.fact(_MIRRORS, list[Mirror], [])), set[Mirror]()
        found: list[Mirror] = []
        if self._programs:
            survey = Survey(self._setup, manifest, concerns or (lambda _: True))
            if not context.door.is_idle:
                survey.save()
            found = [Mirror(folder.location, folder.agent.name, folder.project) for folder in survey.folders()]
            now = {mirror for mirror in found if mirror.project and manifest.shares_project(mirror.project)}
            self._follow_pauses(found, before, now)
            now.update(mirror for mirror in before if concerns and mirror.folder not in survey.touched)
            self._is_starting = survey.is_starting and bool(manifest.shared_projects) and not context.timers.hurry
            if self._is_starting:
                context.timers.wake(None, _ASK_AGAIN_S)
        if not concerns:
            self._drop_pauses_except({mirror.folder for mirror in found})
        self._mirrors = sorted(now, key=lambda mirror: mirror.folder)
        self.moved_folders = [Path(each.folder) for each in self._mirrors if not each.folder.startswith(self._bases)]
        context.database.note(_MIRRORS, self._mirrors)
        paths = {path for mirror in before - now for path in context.states.paths_below(Path(mirror.folder).as_posix())}
        for mirror in now - before:
            context.open_files.close_below(Path(mirror.folder))
            paths.update(self._files_of(mirror))
        for path in paths:
            context.journal.unsettle(path)  # they get their look, even after a crash
        return paths

    def _pauses(self) -> dict[str, pauses.Pause]:
        return self._context.database.fact(_PAUSES, dict[str, pauses.Pause], {})

    def _follow_pauses(self, found: list[Mirror], before: set[Mirror], now: set[Mirror]) -> None:
        """A missing note is no deletion if its folder has gone to another project, or its agent may not write."""
        context, paused = self._context, self._pauses()
        for mirror in found:
            space, folder = self._spaces.get(mirror.agent), Path(mirror.folder)
            has_memory = bool(space and space.gets(layout.PROJECTS))
            if has_memory and mirror in before and mirror not in now:
                paused[mirror.folder] = pauses.begin(context, folder, mirror.project)
            if pause := paused.get(mirror.folder):
                may_write = space and has_memory and space.access.gives(layout.PROJECTS)
                if not may_write or pause.project != mirror.project:
                    pause.may_delete = False
                if mirror in now:
                    pauses.end(context, folder, paused.pop(mirror.folder))
        context.database.note(_PAUSES, paused)

    def note_return(self, space: Workspace) -> None:
        """It was away, and may have come back in part."""
        for folder, pause in (paused := self._pauses()).items():
            if Path(folder).is_relative_to(space.folder):
                pause.may_delete = False
        self._context.database.note(_PAUSES, paused)

    def _drop_pauses_except(self, folders: set[str]) -> None:
        """No agent uses the other folders any more."""
        paused = self._pauses()
        for folder in paused.keys() - folders:
            self._context.states.forget_below(Path(folder))
            del paused[folder]
        self._context.database.note(_PAUSES, paused)

    def _files_of(self, mirror: Mirror) -> Iterator[str]:
        if self._is_served(mirror):
            yield from self._context.journal.files_ever_at(layout.project_folder(mirror.project))
            notes = (inner for inner in notes_in(mirror.folder) if not conflict_names.suspect(inner))
            yield from filter(None, (self.path_in(mirror, inner) for inner in notes))

    def _is_served(self, mirror: Mirror) -> bool:
        space = self._spaces.get(mirror.agent)
        return bool(space and space.reachable and space.gets(layout.PROJECTS))

    def path_in(self, mirror: Mirror, inner: str) -> str | None:
        return path if (path := mirror.path_of(inner)) and not self._manifest.ignores(path) else None

    def check(self, path: str) -> None:
        """Before a look at a project's file. Since the last one, a clone may have given way to another."""
        if not (project := layout.project_in(path)):
            return
        if project not in self._surveyed:
            self._surveyed.add(project)
            self._wake(self._survey(lambda use: use.project == project))
        for mirror in (each for each in self._mirrors if each.project == project and self._is_served(each)):
            self._refill_if_lost(mirror.folder)
            self._written.add(mirror.folder)

    def _refill_if_lost(self, folder: str) -> None:
        """Whoever removes the whole folder is clearing out a clone. Its program may have made it anew since."""
        states, inode = self._context.states, _inode_of(folder)
        if inode and inode == self._context.database.fact(_INODE + folder, int, inode):
            return
        if not all(map(os.path.lexists, states.digests(Path(folder)))):
            paths = states.paths_below(Path(folder).as_posix())
            states.forget_below(Path(folder))
            self._context.open_files.close_below(Path(folder))
            for path in paths:
                self._context.journal.unsettle(path)
            self._wake(paths)
        self._context.database.forget(_INODE + folder)

    def note_folders(self) -> None:
        """After the files' looks, which may have made them."""
        database = self._context.database
        while self._written:
            if (inode := _inode_of(folder := self._written.pop())) and not database.has_fact(_INODE + folder):
                database.note(_INODE + folder, inode)

    def _wake(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._context.timers.wake(path, 0)

    def replicas(self, path: str, known: dict[Path, ReplicaState]) -> list[Replica]:
        """Also those that are leaving. Only an agent that loses the memory gives its copy back."""
        project, inner, found = layout.project_in(path), path.split("/", 2)[2], dict[Path, Replica]()
        for mirror in (each for each in self._mirrors if each.project == project and self.path_in(each, inner)):
            if (space := self._spaces.get(mirror.agent)) and space.gets(path):
                replica = _replica(space, path, Path(mirror.folder, inner), Role.WORKSPACE)
                found[replica.location] = replica
        for location in filter(os.path.lexists, known.keys() - found.keys()):
            if space := self._spaces.get(known[location].agent):
                replica = _replica(space, path, location, Role.RELEASED if space.gets(path) else Role.WITHDRAWN)
                found[location] = replace(replica, keeps_own_part=replica.role is Role.WITHDRAWN)
        return list(found.values())

    def reachable(self, replica: Replica) -> bool:
        """A folder that the user has chosen may be on a volume that is away."""
        is_usual = str(replica.location).startswith(self._bases)
        return self._spaces[replica.agent].reachable and (is_usual or os.path.isdir(replica.root))


def _replica(space: Workspace, path: str, location: Path, role: Role) -> Replica:
    """Its root is just above the memory folder, so that the guards weigh each folder by itself."""
    is_loaded = PROJECT_NOTES[space.agent.framework].follows_imports and location.name in ("MEMORY.md", "GEMINI.md")
    view: View = NoteView(
        space.adapter.view(space.adapter.place_of("MEMORY.md") or "", space.name) if is_loaded else None
    )
    if role is not Role.WORKSPACE or not space.access.gives(path):
        view = Private(mergeable=True, shown_by=view)
    return Replica(path, location, location.parents[path.count("/") - 1], role, agent=space.name, view=view)


def _inode_of(folder: str) -> int:
    try:
        return os.stat(folder).st_ino % 2**63 or 1
    except OSError:
        return 0
