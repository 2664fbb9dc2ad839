"""Calls of a tool that would save something, and that wait on this machine for the user's yes.

A tool puts one here instead of carrying it out. `onemind review` lists it, and has `tools.requests.accept` carry it
out, or drops it. Each is a file of its own, since it is nowhere else, and the database is only a cache.
"""

import contextlib
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk import own_files
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.home import Home
from onemind_daemon.store.review_items import ItemKind, ReviewItem, ReviewLine
from onemind_daemon.store.secret_lines import with_masks

if TYPE_CHECKING:
    from onemind_daemon.store.phrases import Phrases


class WaitingSave(Struct, frozen=True, kw_only=True):
    kind: ItemKind = ItemKind.CHAT
    agent: str
    chat: str
    """As `Record.chat`."""
    time: float
    path: str
    """The file that it would change."""
    lines: list[str]
    """What the user is shown of the change."""
    tool: str
    arguments: dict[str, Any]
    version: int = 1

    @property
    def id(self) -> str:
        """A model that repeats its call adds nothing."""
        return short_id(self.agent, self.chat, self.tool, msgspec.json.encode(self.arguments, order="sorted"))

    def without(self, forgotten: "Phrases") -> "WaitingSave":
        from onemind_daemon.store.scrubbing import scrubbed_values  # each hook imports this module

        lines, arguments = scrubbed_values(forgotten, [self.lines, self.arguments])
        return replace(self, lines=lines, arguments=arguments)

    def as_item(self, id: str, machine: str) -> ReviewItem:
        shown = with_masks("\n".join(self.lines)).split("\n")
        lines = [ReviewLine(line, self.agent, machine, self.time) for line in shown]
        return ReviewItem(id, self.kind, self.path, self.agent, machine, self.time, lines, chat=self.chat, is_held=True)


class Waiting:
    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, home.waiting

    def add(self, save: WaitingSave) -> None:
        from onemind_daemon.store.forgotten import Forgotten

        save = save.without(Forgotten(self._home).phrases)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        own_files.write(self._folder / f"{save.id}.json", msgspec.json.encode(save), 0o600)

    def saves(self) -> dict[str, WaitingSave]:
        """By the names of their files, which stay when `forget` changes the text."""
        found = {}
        for file in self._folder.glob("[!.]*.json"):
            with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
                found[file.stem] = msgspec.json.decode(file.read_bytes(), type=WaitingSave)
        return found

    def remove(self, id: str) -> None:
        own_files.remove(self._folder / f"{id}.json")
