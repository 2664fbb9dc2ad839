"""This machine's settings."""

import contextlib
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Refusal, Standstill
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, overlap
from onemind_daemon.store.machines import all_machines, require_known_format
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.settings import Agent, Agents, Attach, Identity, SettingsFile
from onemind_daemon.text.lenient_json import Unparsable


class Setup:
    def __init__(self, home: Home) -> None:
        identity_file, agents_file = SettingsFile(home.identity, Identity), SettingsFile(home.agents, Agents)
        if not home.root.is_dir() or (identity := identity_file.load()) is None:
            raise Refusal("OneMind is not set up on this machine.", "Run `onemind up`, or `onemind init STORE`.")
        self.home, self.identity = home, identity
        self.agents: list[Agent] = []
        listed = (agents_file.load() or Agents()).agents
        self.problems = [file.problem for file in (identity_file, agents_file) if file.problem]
        for agent in listed:
            if fault := self.fault_of(agent):
                message, remedy = f"{fault} It is left out.", f"Correct {home.agents}."
                self.problems.append(Standstill(str(agent.folder), message, remedy, f"workspace/{agent.name}"))
            else:
                self.agents.append(with_links_that_load(agent))

    def remember(self) -> None:
        """Keeps a copy of the settings, which stays in force if someone breaks them."""
        SettingsFile(self.home.identity, Identity).remember()
        SettingsFile(self.home.agents, Agents).remember()

    def fault_of(self, agent: Agent) -> str | None:
        if agent.framework not in ADAPTERS:
            return f"This version does not know the framework {agent.framework!r} of {agent.name}."
        if overlap(agent.folder, self.identity.store):
            return f"The workspace of {agent.name}, {agent.folder}, overlaps the store, {self.identity.store}."
        if agent.folder.is_relative_to(self.home.root):
            return f"The workspace of {agent.name} lies in OneMind's own folder."
        for other in self.agents:
            if other.name.casefold() == agent.name.casefold() and other.name != agent.name:
                return f"The name {agent.name} differs from {other.name} only by case."
            if other.name != agent.name and in_each_others_way(other, agent):
                return f"The workspace of {agent.name} overlaps that of {other.name}."
        return None


def with_links_that_load(agent: Agent) -> Agent:
    objection = ADAPTERS[agent.framework].objection(agent.attach) if agent.attach is not Attach.AUTO else None
    return replace(agent, fallback=objection) if objection else agent


def in_each_others_way(one: Agent, other: Agent) -> bool:
    outer, inner = sorted((one, other), key=lambda agent: agent.folder)
    if not inner.folder.is_relative_to(outer.folder):
        return False
    return not ADAPTERS[outer.framework].may_hold_workspace(inner.folder.relative_to(outer.folder).as_posix())


def check_format(store: Path) -> None:
    """Raises NewerFormat."""
    require_known_format(all_machines(store))
    if isinstance(found := look(store / layout.MANIFEST), Found):
        with contextlib.suppress(Unparsable):
            parse_manifest(found.data)
