"""The agent that calls a tool, and what the tool may need."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from onemind_daemon.bridge.channels import Bridge, bridge_for
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest

if TYPE_CHECKING:
    from onemind_daemon.catalog.tool import SkillCatalog


@dataclass
class Caller:
    home: Home
    chat: Chat
    directory: Path = field(default_factory=Path.cwd)
    origin: str = ""
    """For a save that the user has accepted, the chat that it came from."""

    @property
    def agent(self) -> str:
        return self.chat.agent

    def under_present_name(self, manifest: Manifest) -> "Caller":
        """An MCP server may outlast the name that it was started with."""
        name = manifest.name_of(self.agent)
        return self if name == self.agent else replace(self, chat=replace(self.chat, agent=name))

    @cached_property
    def catalog(self) -> "SkillCatalog":
        from onemind_daemon.catalog.tool import SkillCatalog

        return SkillCatalog(self.home, self.agent)

    @contextlib.contextmanager
    def bridge(self) -> Iterator[Bridge]:
        with reader_for(self.home) as reader, bridge_for(reader) as bridge:
            yield bridge
