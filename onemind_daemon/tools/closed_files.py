"""Keeps a framework's own prompt and file tools from the shared files, where a chat has a scope."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import layout
from onemind_daemon.store.settings import Agent
from onemind_daemon.tools.scope import Scope

_WORD = re.compile(r"""[^\s'"`;|&<>()=,\x00]+""")
_NO_COMMANDS = (
    "Nothing was run. Others may be in this chat, and any command or script could read the user's shared memory. "
    "The user can ask in a direct chat, or say that this chat is theirs with `onemind bridge own`. "
    "An agent that they make skills-only keeps its shell in every chat."
)


class ClosedFiles:
    def __init__(self, reader: Reader, agent: Agent, scope: Scope) -> None:
        self._reader, self._agent, self._scope = reader, agent, scope

    def hidden_from_prompt(self, locations: Iterable[str]) -> list[str]:
        """The persona stays: without it the agent would lose its manners and its rules too."""
        persona = {self._agent.folder / name for name in layout.CHARACTER_FILES}
        return [each for each in locations if _spellings(each).isdisjoint(persona) and self._is_closed(each)]

    def objection_to_reading(self, locations: Iterable[str]) -> str:
        """A folder counts as all that is in it, since a tool may search it."""
        is_refused = any(self._is_closed(each) or self._holds_closed(each) for each in locations)
        return str(self._scope.refusal()) if is_refused else ""

    def objection_to_command(self, command: str, directory: str) -> str:
        """Its words cannot tell what it will read, so none runs beside the memory. Elsewhere they stop accidents."""
        if self._scope.closes_workspace:
            return _NO_COMMANDS
        words = map(os.path.expanduser, set(_WORD.findall(command)))
        named = (os.path.join(directory, name) for word in words for name in glob.iglob(word, root_dir=directory))
        return str(self._scope.refusal()) if any(map(self._is_closed, named)) else ""

    def objection_to_writing(self, locations: Iterable[str]) -> str:
        if not any(any(self._shared_paths(location)) for location in locations):
            return ""
        if not self._scope.closes_workspace:
            return str(self._scope.refusal())
        return (
            "Nothing was written. Others may be in this chat, so it cannot change the user's shared files. "
            "Call remember or memory_write instead: what you save there waits for the user's yes."
        )

    def _is_closed(self, location: str) -> bool:
        return not all(self._allows(path) for path in self._shared_paths(location))

    def _allows(self, path: str) -> bool:
        return self._scope.allows(path) or (layout.is_skill_folder(path) and self._scope.allows(f"{path}/"))

    def _holds_closed(self, location: str) -> bool:
        roots = [self._reader.store, self._reader.home.root, *self._chats_elsewhere]
        roots += (agent.folder / area for agent in self._guarded() for area in ADAPTERS[agent.framework].areas)
        return any(folder in root.parents for folder in _spellings(location) for root in roots)

    def _guarded(self) -> list[Agent]:
        """An agent's own workspace is its own business, unless it holds more than this chat may have."""
        return [each for each in self._reader.setup.agents if each != self._agent or self._scope.closes_workspace]

    @cached_property
    def _chats_elsewhere(self) -> list[Path]:
        return [place for agent in self._guarded() for place in ADAPTERS[agent.framework].chats_elsewhere(agent.folder)]

    def _shared_paths(self, location: str) -> Iterator[str]:
        """What a location stands for. Chats and OneMind's own folder stand for `_onemind`, which none may see."""
        reader = self._reader
        for spelt in _spellings(location):
            around = [agent for agent in reader.setup.agents if agent.folder in spelt.parents]
            if spelt.is_relative_to(reader.store):
                yield spelt.relative_to(reader.store).as_posix()
            elif agent := max(around, key=lambda each: len(each.folder.parts), default=None):
                yield from self._in_workspace(agent, spelt) if agent in self._guarded() else ()
            elif any(map(spelt.is_relative_to, (reader.home.root, *self._chats_elsewhere))):
                yield layout.OWN

    def _in_workspace(self, agent: Agent, location: Path) -> Iterator[str]:
        adapter, relative = ADAPTERS[agent.framework], location.relative_to(agent.folder).as_posix()
        if path := self._reader.replica_at(location) or adapter.path_at(relative):
            yield path
            return
        # `memories` holds Hermes's lists, and on macOS and Windows `memory.md` opens MEMORY.md.
        top, *patterns = (layout.folded(x).partition("/")[0] for x in (relative, *adapter.areas, *adapter.chat_records))
        if any(fnmatchcase(top, pattern) for pattern in patterns):
            yield layout.OWN


def _spellings(location: str) -> set[Path]:
    """As it is given, and where its links lead."""
    expanded = os.path.expanduser(location)
    return {Path(os.path.abspath(expanded)), Path(os.path.realpath(expanded))}
