"""A framework whose nightly job distils the daily notes into a digest.

Two such jobs read the same notes in the same minute, and each words the same facts in its own way. Merged, their files
would clash every night. So each workspace's digest has a folder of its own in the store, such as `digest/paw@desk/`,
and the others' digests lie where its job does not look.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from onemind_daemon.adapters.base import Adapter
from onemind_daemon.disk import reading
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.text.encoding import decode


class Distiller(Adapter, ABC):
    own_digest: str
    """The folder of the workspace in which the job writes."""

    @abstractmethod
    def daily_folder(self, workspace: Path) -> str | None:
        """The folder of the workspace in which the job reads. None if that cannot be told."""

    @abstractmethod
    def is_distilled(self, path: str) -> bool:
        """Whether the job reads this note."""

    @abstractmethod
    def links_in(self, text: str) -> list[str]:
        """The places in the workspace that a file of the digest refers to."""

    def with_digest_in(self, folder: str) -> Self:
        """For one workspace, whose own digest is that folder of the store."""
        adapter = copy(self)
        adapter.places = ((folder, self.own_digest), *type(self).places)
        return adapter

    @property
    def areas(self) -> list[str]:
        return list(dict.fromkeys([*super().areas, self.own_digest]))

    @property
    def note_folders(self) -> list[str]:
        return [*super().note_folders, self.own_digest]

    def path_at(self, relative: str) -> str | None:
        """Its own digest is in one place only, and not also among the others'."""
        path = super().path_at(relative)
        return path if path and self.place_of(path) == relative else None

    def is_in_own_digest(self, relative: str) -> bool:
        return relative.startswith(f"{self.own_digest}/")


@dataclass
class Sources:
    """What a workspace's digest is made from. It must not take to the store what the notes themselves do not."""

    adapter: Distiller
    workspace: Path
    manifest: Manifest
    outside: Collection[str]
    """The folders that are links to somewhere else."""
    earlier: Collection[str]
    """What `unshared_notes` last gave. The digest still repeats a note that has been deleted since."""

    def keep_in(self, path: str, relative: str) -> bool:
        """Whether this file stays in the workspace."""
        return self.adapter.is_in_own_digest(relative) and (self.may_reveal(path) or self._cites_ignored(relative))

    def may_reveal(self, path: str) -> bool:
        """Its links cannot clear a file: the job reads a night's notes together, and saves a fact before its link."""
        return (self._reads_elsewhere or bool(self.unshared_notes)) and not self.manifest.asks_for(path)

    @cached_property
    def unshared_notes(self) -> frozenset[str]:
        """Those that the job may have read, by the paths that they would be shared under."""
        if self._reads_elsewhere:
            return frozenset((*self.earlier, *self._notes()))
        notes = self._notes() if self.manifest.ignore or self.earlier else set()
        return frozenset((*filter(self.manifest.ignores, notes), *set(self.earlier).difference(notes)))

    @cached_property
    def _folder(self) -> str | None:
        return self.adapter.daily_folder(self.workspace)

    @property
    def _reads_elsewhere(self) -> bool:
        return self._folder != layout.MEMORY or self._folder in self.outside

    def _notes(self) -> set[str]:
        if self._folder is None:
            return set()
        # With the dot, a folder that is a link is followed.
        walked = reading.walk(self.workspace / self._folder, ".", layout.is_content, lambda *_: None)
        paths = (layout.MEMORY + relative.removeprefix(".") for relative, _ in walked)
        return {path for path in paths if self.adapter.is_distilled(path) and layout.is_spellable(path)}

    def _cites_ignored(self, relative: str) -> bool:
        """That note may have been deleted since."""
        found = reading.look(self.workspace / relative) if self.manifest.ignore else None
        links = self.adapter.links_in(decode(found.data)[0]) if isinstance(found, reading.Found) else ()
        return any(self.manifest.ignores(self.adapter.path_at(link) or link) for link in links)
