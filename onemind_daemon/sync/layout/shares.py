"""Where the manifest's `shares` lead. The manifest comes from the store, so it is not trusted."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.manifest import Access, Manifest, Share
from onemind_daemon.store.placeholders import PLACEHOLDER, how_to_set, values_of
from onemind_daemon.store.settings import Agent, Attach, Identity
from onemind_daemon.sync.layout.views import Private, Rendered
from onemind_daemon.sync.replica import Replica, Role

_PER_AGENT = {"WORKSPACE", "AGENT"}
_REMEDY = "Correct it in manifest.json, or declare the folder with `onemind placeholder set`."
_REMEDY_FOR_AN_AGENT = _REMEDY + ' To leave {} out, list the share\'s "agents".'


class _Refused(Exception):
    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy


class Shares(Struct, frozen=True):
    identity: Identity
    agents: list[Agent]
    manifest: Manifest
    home: Path

    def resolve(self) -> tuple[dict[Path, Replica], list[Problem]]:
        replicas: dict[Path, Replica] = {}
        problems = []
        for share in self.manifest.shares:
            for agent in self._recipients(share):
                try:
                    replica = self._replica(share, agent)
                    if replicas.setdefault(replica.location, replica).path != replica.path:
                        raise _Refused("another share has the same target")
                except _Refused as reason:
                    message = f"The share of {share.source} to {share.to} is not placed: {reason}."
                    remedy = _REMEDY_FOR_AN_AGENT.format(agent.name) if agent else _REMEDY
                    problems.append(Problem(layout.MANIFEST, message, reason.remedy or remedy))
        return replicas, list(dict.fromkeys(problems))

    def _recipients(self, share: Share) -> Iterator[Agent | None]:
        if self.manifest.ignores(share.source):
            return
        if _PER_AGENT.isdisjoint(PLACEHOLDER.findall(share.to)):
            yield None
            return
        for agent in self.agents:
            goes_with_memory = share.agents is None or agent.name in share.carried_for
            if (goes_with_memory and self._access(agent).gets_memory) or agent.name in (share.agents or ()):
                yield agent

    def _access(self, agent: Agent | None) -> Access:
        return self.manifest.entry(agent.name).access if agent else Access.FULL

    def _replica(self, share: Share, agent: Agent | None) -> Replica:
        if not layout.is_shared(share.source) or share.source == layout.MANIFEST or layout.project_in(share.source):
            raise _Refused('"from" must be a file in the store, such as config/tools.json')
        values = values_of(self.identity, agent)
        if unknown := [name for name in PLACEHOLDER.findall(share.to) if name not in values]:
            raise _Refused(f"this machine has no placeholder {{{unknown[0]}}}", how_to_set(unknown))
        target = Path(PLACEHOLDER.sub(lambda match: values[match[1]], share.to.replace("\\", "/")))
        if not target.is_absolute() or ".." in target.parts or not layout.is_spellable(share.to.replace("\\", "/")):
            raise _Refused('"to" must begin with a placeholder for a folder, and stay inside it')
        location = absolute(target.parent) / target.name
        root, owner = self._permitted_root(location)
        if owner and owner != agent:
            raise _Refused("a file in a workspace must be named by {WORKSPACE}")
        private = self._access(agent) is not Access.FULL
        plain_view = Private(layout.is_markdown(share.source)) if private else None
        view = Rendered(values, location.suffix, private) if share.render else plain_view
        return Replica(share.source, location, root, Role.SHARE, Attach.MIRROR, agent.name if agent else "", view=view)

    def _permitted_root(self, location: Path) -> tuple[Path, Agent | None]:
        if location.is_relative_to(self.identity.store) or location.is_relative_to(self.home):
            raise _Refused("it leads into OneMind's own folders")
        for agent in sorted(self.agents, key=lambda agent: agent.folder, reverse=True):  # the innermost first
            if agent.folder in location.parents:
                relative = location.relative_to(agent.folder)
                adapter = ADAPTERS[agent.framework]
                shared = relative.parts[0].casefold() in {area.split("/")[0].casefold() for area in adapter.areas}
                if shared or _is_hidden(relative) or adapter.is_private(relative.as_posix()):
                    raise _Refused("that path belongs to the framework, or to the shared memory and skills")
                return agent.folder, agent
        if any(location.is_relative_to(folder) for a in ADAPTERS.values() for folder in a.private_folders()):
            raise _Refused("that path belongs to a framework")
        declared = [
            absolute(v) for v in map(os.path.expanduser, self.identity.placeholders.values()) if Path(v).is_absolute()
        ]
        for folder in sorted(declared, reverse=True):
            if folder in location.parents and not _is_hidden(location.relative_to(folder)):
                return folder, None
        raise _Refused("it leads outside the workspaces and the declared folders, or to a hidden file in them")


def _is_hidden(relative: Path) -> bool:
    """Hidden folders hold hooks, keys and settings that run code."""
    return any(part.startswith(".") for part in relative.parts)
