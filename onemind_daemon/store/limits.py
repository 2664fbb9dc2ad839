"""limits.json: the most that this machine has been allowed to share. It outlasts the database and the store."""

import contextlib
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk import own_files
from onemind_daemon.store import layout
from onemind_daemon.store.grants import Grant, grants_between
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest


class Limits(Struct, frozen=True):
    manifest: Manifest
    """Those parts of the last manifest in force that say who gets what."""
    heads: tuple[str, ...] = ()
    """The records that it was made from. Only a later one can give more."""
    given_notes: frozenset[str] = frozenset()
    """The workspaces that may hold other agents' notes. For one that got only team context, that folder in it."""
    history_since: float = 0
    """When this machine came to its present store from one with another history."""
    distilled: dict[str, frozenset[str]] = {}
    """By workspace, the notes that are not shared and that its digest may repeat."""
    version: int = 1

    @classmethod
    def load(cls, home: Home) -> "Limits | None":
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(home.limits.read_bytes(), type=cls)
        return None

    def save(self, home: Home) -> None:
        own_files.write(home.limits, msgspec.json.encode(self, order="deterministic"), 0o600)

    def has_given(self, workspace: Path, path: str) -> bool:
        """Whether the workspace may hold others' text at this path."""
        return not self.given_notes.isdisjoint((str(workspace), given_with(workspace, path)))

    def distilled_in(self, workspace: Path) -> frozenset[str]:
        return self.distilled.get(str(workspace), frozenset())

    def is_from_an_earlier_store(self, mtime_ns: int) -> bool:
        return bool(self.history_since) and mtime_ns < self.history_since * 1e9

    def exceeded_by(self, manifest: Manifest, agents_here: Collection[str]) -> list[Grant]:
        """An agent that neither this machine nor the manifest has can get nothing."""
        grants = grants_between(self.manifest, manifest)
        return [grant for grant in grants if grant.agent in ("", *manifest.agents, *agents_here)]


def present_name(home: Home, agent: str) -> str:
    """As of the last pass."""
    return limits.manifest.name_of(agent) if (limits := Limits.load(home)) else agent


def given_with(workspace: Path, path: str) -> str:
    """The entry of `given_notes` for a workspace that gets this path."""
    return str(workspace / layout.TEAM if layout.is_team_context(path) else workspace)


def limiting_parts(manifest: Manifest) -> Manifest:
    """Most changes only switch a skill of an agent that may have any, and so leave these as they are."""
    agents = {
        name: replace(entry, listed_skills=None) if entry.access.gets_memory else entry
        for name, entry in manifest.agents.items()
    }
    return replace(manifest, agents=agents, owners={}, trusted_sources=(), tag_vocabulary={})
