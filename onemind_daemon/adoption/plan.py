"""What adopting some agents would do, worked out from the plain files and without writing anything."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Discovered, Stock
from onemind_daemon.adoption import connections, links, team_context
from onemind_daemon.adoption.machine import usable_name
from onemind_daemon.adoption.personas import Fate, Persona, read_personas
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import in_each_others_way
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.home import Home, overlap, portable
from onemind_daemon.store.machines import read_machines
from onemind_daemon.store.manifest import Access, Manifest, parse_manifest
from onemind_daemon.store.settings import Agent, Agents, Identity, SettingsFile
from onemind_daemon.text.lenient_json import Unparsable


@dataclass
class AgentPlan:
    agent: Agent
    access: Access
    listed: bool
    """The manifest already says which skills it has."""
    renamed_from: str = ""
    moved_from: Path | None = None
    memory: list[str] = field(default_factory=list)
    personas: list[Persona] = field(default_factory=list)
    new_skills: list[str] = field(default_factory=list)
    clashing_skills: list[str] = field(default_factory=list)
    nested_skills: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    fitted: list[Path] = field(default_factory=list)


@dataclass
class Plan:
    identity: Identity
    machines: list[str]
    readers: list[str]
    """The agents that will read the shared memory."""
    agents: list[AgentPlan]
    team_context: list[Path]
    absent: dict[str, str]
    """The agents that the store knows and this machine lacks, with their frameworks."""

    @property
    def is_empty(self) -> bool:
        return not (self.agents or self.team_context)


class Planner:
    def __init__(self, home: Home, identity: Identity, are_one_agent: Callable[[str], bool]) -> None:
        """`are_one_agent` is asked where the store has an agent of that name with another persona."""
        self._identity, self._store, self._are_one_agent = identity, identity.store, are_one_agent
        self._home = home
        listed = (SettingsFile(home.agents, Agents).load() or Agents()).agents
        self._attached = [agent for agent in listed if agent.framework in ADAPTERS]
        self._manifest_fault = ""
        self._manifest = self._read_manifest()
        self._planned: dict[str, bytes] = {}

    def _read_manifest(self) -> Manifest:
        if isinstance(found := reading.look(self._store / layout.MANIFEST), Found):
            try:
                return parse_manifest(found.data)
            except Unparsable as error:
                self._manifest_fault = f"{layout.MANIFEST}, {error}."
        return Manifest()

    def _shelf(self, path: str) -> list[bytes]:
        if path in self._planned:
            return [self._planned[path]]
        return [found.data] if isinstance(found := reading.look(self._store / path), Found) else []

    def plan(self) -> Plan:
        plans = []
        for found in (found for adapter in ADAPTERS.values() for found in adapter.discover()):
            if overlap(found.workspace, self._store):
                cause = f"The store, {self._store}, overlaps the workspace of {found.name}, {found.workspace}."
                raise Refusal(cause, "Choose a folder of its own for the store.")
            unnamed = Agent(found.framework, str(found.workspace), found.framework)
            if not any(in_each_others_way(agent, unnamed) for agent in self._attached):
                plans.append(self._plan_move(found) or self._plan_agent(found))
                self._attached.append(plans[-1].agent)
        if plans and self._manifest_fault:
            raise Refusal(self._manifest_fault, "Correct it first: it says who may see what. Nothing was changed.")
        names = {*self._manifest.agents, *(agent.name for agent in self._attached)}
        readers = sorted(name for name in names if self._manifest.entry(name).access is not Access.SKILLS_ONLY)
        machines = sorted({machine.card.name for machine in read_machines(self._store)} - {self._identity.machine})
        here = {agent.name for agent in self._attached}
        absent = {name: entry.framework for name, entry in self._manifest.agents.items() if name not in here}
        waiting = team_context.waiting_files(self._home, self._store)
        return Plan(self._identity, machines, readers, plans, waiting, absent)

    def _plan_move(self, found: Discovered) -> AgentPlan | None:
        """An attached agent whose folder is gone, and whom its framework has elsewhere now, is still that agent."""
        name = usable_name(found.name)
        for old in self._attached:
            is_named = old.name in (name, self._name_on_this_machine(name))
            if is_named and old.framework == found.framework and not old.folder.exists():
                self._attached.remove(old)
                agent, entry = replace(old, workspace=portable(found.workspace)), self._manifest.entry(old.name)
                return AgentPlan(agent, entry.access, entry.listed_skills is not None, moved_from=old.folder)
        return None

    def _name_on_this_machine(self, name: str) -> str:
        return usable_name(f"{name[:24]}-{self._identity.machine}")

    def _plan_agent(self, found: Discovered) -> AgentPlan:
        name = wanted = usable_name(found.name) or found.framework
        access = self._manifest.entry(name).access
        taken = {agent.name.casefold() for agent in self._attached}
        rivalled = access is Access.FULL and self._has_rival(found, name)
        if name.casefold() in taken or (rivalled and not self._are_one_agent(name)):
            stem = self._name_on_this_machine(wanted)
            options = chain([stem], (f"{stem}-{number}" for number in count(2)))
            name = next(o for o in options if o.casefold() not in taken and not self._has_rival(found, o))
        entry = self._manifest.entry(name)
        agent = Agent(name, portable(found.workspace), found.framework)
        plan = AgentPlan(agent, entry.access, entry.listed_skills is not None, wanted if name != wanted else "")
        plan.links = links.hand_made(agent, self._store, self._manifest)
        plan.nested_skills = [folder.name for folder in ADAPTERS[found.framework].nested_skills(found.workspace)]
        plan.fitted = connections.touched_by(self._home, agent)
        if entry.access is Access.FULL:
            self._plan_mind(plan, found)
        if entry.access is not Access.READ_ONLY:
            self._plan_skills(plan, found.workspace)
        return plan

    def _personas(self, found: Discovered, name: str) -> list[Persona]:
        known = self._manifest.entry(name).listed_skills is not None
        personas = read_personas(found.workspace, ADAPTERS[found.framework], name, known, self._shelf)
        return [persona for persona in personas if not self._manifest.ignores(persona.name)]

    def _has_rival(self, found: Discovered, name: str) -> bool:
        return any(persona.edited and persona.fate is Fate.OUTVOTED for persona in self._personas(found, name))

    def _plan_mind(self, plan: AgentPlan, found: Discovered) -> None:
        plan.personas = self._personas(found, plan.agent.name)
        for persona in plan.personas:
            if persona.fate is Fate.SHARED and not self._shelf(persona.name):
                self._planned[persona.name] = persona.data
        adapter = ADAPTERS[found.framework]
        for name in ("MEMORY.md", "PROFILE.md"):
            file = found.workspace / (adapter.place_of(name) or "")
            is_persona = any(persona.name == name for persona in plan.personas)
            if not is_persona and file.is_file() and adapter.stock(name, file.read_bytes()) is not Stock.TEMPLATE:
                plan.memory.append(name)
        for folder in filter(None, map(adapter.place_of, layout.MIND_FOLDERS)):
            # With the dot, a folder that is a hand-made link is followed.
            files = reading.walk(found.workspace, f"{folder}/.", layout.is_content, lambda *_: None)
            plan.memory += sorted(adapter.path_at(relative.replace("/./", "/", 1)) or "" for relative, _ in files)
        plan.memory = [path for path in plan.memory if not self._manifest.ignores(path)]

    def _plan_skills(self, plan: AgentPlan, workspace: Path) -> None:
        for name in skill_folders.skills_in(workspace):
            if self._manifest.ignores(layout.skill_file(name)):
                continue
            files = skill_folders.read_skill(workspace, name) or {}
            paths = {f"{layout.SKILLS}/{name}/{inner}": data for inner, data in files.items()}
            if paths and not self._shelf(layout.skill_file(name)):
                plan.new_skills.append(name)
                self._planned |= paths
            elif any(self._shelf(path) != [data] for path, data in paths.items()):
                plan.clashing_skills.append(name)
