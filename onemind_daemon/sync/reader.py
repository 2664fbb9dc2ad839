"""A quick look at the shared mind. It takes no lock and syncs nothing, so an agent never waits for it."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.journal import OpenConflict, claimed_by, open_conflicts
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.setup import Setup
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable


class Reader:
    def __init__(self, home: Home, setup: Setup, database: Database) -> None:
        self.home, self.setup, self.store = home, setup, setup.identity.store
        self._database = database

    @cached_property
    def manifest(self) -> Manifest:
        """The plain file, so that a stricter `access` holds even before the next pass."""
        if isinstance(found := reading.look(self.store / layout.MANIFEST), Found):
            with contextlib.suppress(Unparsable):
                return parse_manifest(found.data)
        return parse_manifest(self._database.fact("manifest", str, "{}").encode())

    @property
    def machine_id(self) -> str:
        return self._database.fact("card", str, "")

    def text(self, path: str) -> str:
        """Empty if it is missing, ignored or unreadable."""
        location = self.store / path
        found = None if self.manifest.ignores(path) or reading.leaves(self.store, location) else reading.look(location)
        return decode(found.data)[0] if isinstance(found, Found) else ""

    def markdown_in(self, folder: str) -> list[str]:
        paths = (path for path, _ in reading.walk(self.store, folder, layout.is_content, lambda *_: None))
        shared = (path for path in paths if layout.is_markdown(path) and layout.is_shared(path))
        return sorted(path for path in shared if not conflict_names.suspect(path) and not self.manifest.ignores(path))

    def version_for(self, agent: str, name: str) -> str:
        own = layout.own_version(agent, name)
        return own if (self.store / own).is_file() else name

    def owners(self, path: str) -> list[str]:
        return claimed_by(self._database, path) or list(filter(None, [self.manifest.owner_of(path)]))

    def conflicts(self) -> list[OpenConflict]:
        return open_conflicts(self._database)

    def local(self, name: str) -> Agent | None:
        return next((agent for agent in self.setup.agents if agent.name == name), None)

    def agent_in(self, workspace: str) -> Agent:
        if agent := next((agent for agent in self.setup.agents if agent.folder == absolute(workspace)), None):
            return agent
        raise Refusal("This agent is not attached to OneMind.", "The user can attach it with `onemind up`.")

    def path_at(self, location: Path) -> str | None:
        """The shared file that a place on this machine stands for."""
        location = Path(os.path.realpath(location))
        paths = [location.relative_to(self.store).as_posix()] if self.store in location.parents else []
        for agent in (agent for agent in self.setup.agents if agent.folder in location.parents):
            paths.append(ADAPTERS[agent.framework].path_at(location.relative_to(agent.folder).as_posix()) or "")
        return next((path for path in paths if layout.is_shared(path) and not self.manifest.ignores(path)), None)


@contextlib.contextmanager
def reader_for(home: Home) -> Iterator[Reader]:
    setup = Setup(home)
    with contextlib.closing(Database(home.database)) as database:
        yield Reader(home, setup, database)
