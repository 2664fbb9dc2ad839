"""Which replicas each shared file has on this machine."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.layout import MANIFEST, TOP_FILES, project_in
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.digests import adapter_for
from onemind_daemon.sync.layout.projects import ProjectMirrors
from onemind_daemon.sync.layout.shares import Shares
from onemind_daemon.sync.layout.workspace import SkillBook, Workspace, book_key
from onemind_daemon.sync.replica import Replica, Role

UNREAD = Manifest()
"""Stands for the manifest until the first step."""


class Placement:
    def __init__(self, setup: Setup, context: Context) -> None:
        self._setup = setup
        self.store = setup.identity.store
        self.manifest = UNREAD
        self.workspaces: dict[str, Workspace] = {}
        self.shares: dict[Path, Replica] = {}
        self.projects = ProjectMirrors(setup, context)
        self._places: dict[str, tuple[tuple[str, str], ...]] = {}
        self._has_manifest = False

    def adopt(self, manifest: Manifest, context: Context) -> bool:
        """Returns True if files now belong elsewhere, so that all of them need a look."""
        if context.problems.get(MANIFEST) and isinstance(broken := look(self.store / MANIFEST), Found):
            manifest = manifest.with_ignores_in(broken.data)
        adapters = {agent.name: adapter_for(context, manifest, agent) for agent in self._setup.agents}
        places = {name: adapter.places for name, adapter in adapters.items()}
        if self._has_manifest and (manifest, places) == (self.manifest, self._places):
            return False
        setup, self.manifest, self._places, self._has_manifest = self._setup, manifest, places, True
        for agent in setup.agents:
            if agent.name not in self.workspaces:
                book = context.database.fact(book_key(agent), SkillBook, SkillBook())
                distilled = context.limits.distilled_in(agent.folder) if context.limits else frozenset()
                self.workspaces[agent.name] = Workspace(
                    agent, adapters[agent.name], manifest, context.journal, book, self.store, distilled=distilled
                )
            self.workspaces[agent.name].follow(manifest, adapters[agent.name])
        self.projects.follow(manifest, self.workspaces)
        shares = Shares(setup.identity, setup.agents, manifest, setup.home.root)
        self.shares, context.problems["shares"] = shares.resolve()
        context.problems["patterns"] = list(manifest.bad_patterns())
        return self._note_rules(context)

    def forget_workspaces_of_earlier_names(self) -> None:
        self.workspaces = {name: space for name, space in self.workspaces.items() if space.agent in self._setup.agents}
        self._has_manifest = False

    def forget_workspaces(self) -> None:
        """The next `adopt` reads their books of skills from the database again."""
        self.workspaces, self._has_manifest = {}, False

    def _note_rules(self, context: Context) -> bool:
        setup, manifest = self._setup, self.manifest
        access = {a.name: (manifest.entry(a.name).access, manifest.entry(a.name).sees) for a in setup.agents}
        rules = [setup.identity, setup.agents, access, manifest.ignore, manifest.shares, manifest.owners, self._places]
        digest = digest_of(msgspec.json.encode([*rules, manifest.shared_projects]))
        if changed := digest != context.database.fact("rules", str, ""):
            context.states.doubt_all()
            context.database.note("rules", digest)
        return changed

    def resized(self, context: Context) -> Iterator[str]:
        """The files of which a framework now loads more, or less, than it did."""
        for space in self.workspaces.values():
            for place in filter(None, map(space.adapter.place_of, TOP_FILES)):
                room, key = space.adapter.room_for(space.folder, place), f"room for {space.folder / place}"
                if room is not None and room != context.database.fact(key, int, -1):
                    context.database.note(key, room)
                    yield from filter(None, [space.path_at(place)])

    def plain(self, path: str) -> Replica:
        return Replica(path, self.store / path, self.store, Role.PLAIN)

    def replicas(self, path: str, known: dict[Path, ReplicaState]) -> tuple[list[Replica], list[Path]]:
        """The replicas outside the store, and the known locations that are of no further concern."""
        if project_in(path):
            replicas = self.projects.replicas(path, known)
            return replicas, list(known.keys() - {self.store / path, *(each.location for each in replicas)})
        replicas = [replica for workspace in self.workspaces.values() if (replica := workspace.replica_of(path))]
        replicas += [share for share in self.shares.values() if share.path == path]
        wanted = {self.store / path, *(replica.location for replica in replicas)}
        strays = []
        for location in known.keys() - wanted:
            workspace = self.workspaces.get(known[location].agent)
            if workspace and (departing := workspace.departure(path, location)):
                replicas.append(departing)
            else:
                strays.append(location)
        return replicas, strays

    def reachable(self, replica: Replica) -> bool:
        if project_in(replica.path):
            return self.projects.reachable(replica)
        workspace = self.workspaces.get(replica.agent)
        return workspace.reachable if workspace and workspace.folder == replica.root else os.path.isdir(replica.root)
