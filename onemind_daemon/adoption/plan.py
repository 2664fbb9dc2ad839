"""What adopting some agents would do, worked out without writing anything."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Literal, Protocol

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS, built_in_skills
from onemind_daemon.adapters.base import Discovered, Stock
from onemind_daemon.adapters.built_in_skills import BuiltIn
from onemind_daemon.adapters.distiller import Distiller, Sources
from onemind_daemon.adapters.personas import describes_the_agent
from onemind_daemon.adoption import connections, links, team_context
from onemind_daemon.adoption.access import Level, access_at
from onemind_daemon.adoption.agents import Terms
from onemind_daemon.adoption.old_tools import newest_context
from onemind_daemon.adoption.past import Belongings, shelf_of, was_adopted
from onemind_daemon.adoption.personas import Fate, Persona, read_personas
from onemind_daemon.adoption.strays import Stray, find_strays, others_in
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.local.newcomers import usable_name
from onemind_daemon.local.other_homes import why_taken
from onemind_daemon.local.reader import open_channel_of
from onemind_daemon.local.setup import in_each_others_way
from onemind_daemon.store import layout, names, skill_folders, skill_links, skill_support
from onemind_daemon.store.bridge_rules import BridgeRules
from onemind_daemon.store.history import History
from onemind_daemon.store.home import Home, absolute, overlap, portable
from onemind_daemon.store.limits import Limits
from onemind_daemon.store.machines import read_machines
from onemind_daemon.store.manifest import Access, Manifest, parse_manifest
from onemind_daemon.store.online_only import manifest_out_of_reach
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.secret_lines import as_it_travels
from onemind_daemon.store.settings import Agent, Agents, Identity, SettingsFile
from onemind_daemon.sync.session import history_in
from onemind_daemon.text.lenient_json import Unparsable
from onemind_daemon.text.spelling import read_alike


@dataclass
class AgentPlan:
    agent: Agent
    access: Access
    listed: bool
    """The manifest already says which skills it has."""
    terms: Terms = field(default_factory=Terms)
    open_channel: str = ""
    """The reason why it is skills-only, if nobody has decided."""
    sees: tuple[str, ...] = ()
    is_attached: bool = False
    """Only its access changes."""
    is_known: bool = False
    """The store has it from another machine, or from before."""
    renamed_from: str = ""
    moved_from: Path | None = None
    memory: list[str] = field(default_factory=list)
    personas: list[Persona] = field(default_factory=list)
    new_skills: list[str] = field(default_factory=list)
    support_folders: list[str] = field(default_factory=list)
    """Those beside its skills that the skills read."""
    clashing_skills: list[str] = field(default_factory=list)
    built_in_skills: list[str] = field(default_factory=list)
    """Those that the store has from another release of the framework, or in another language."""
    nested_skills: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    outside: dict[str, Path] = field(default_factory=dict)
    """The links to folders of notes that are left alone."""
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
    skipped: dict[str, Path]
    taken: list[str]
    """For each agent that another of the user's stores has, why it stays out."""
    persona: str | None
    """The user's pick, if they have just made one."""
    chats_to_coding_agents: bool
    changes_chat_rule: bool
    bridge: BridgeRules
    shared_persona: list[str]
    """The persona files that will be shared."""
    strays: list[Stray]
    left_in_store: list[str]
    """What else lies at the top of a store that was kept by hand."""
    old_plugins: list[Path]
    context: Path | None
    """The current_context.md that becomes the topic."""

    @property
    def is_empty(self) -> bool:
        return not (self.agents or self.team_context or self.skipped or self.changes_chat_rule)


class Answers(Protocol):
    """The user's, from flags or from a terminal. None is no answer."""

    def meant(self, found: list[Discovered], attached: list[Agent]) -> list[Discovered]:
        """Those of the agents found that the user means, under the names that they are to have."""

    def are_one_agent(self, name: str) -> bool:
        """Asked where the store has an agent of that name which may well be another."""

    def flag_for(self, name: str) -> Level | Literal["skip"] | None: ...

    def who_talks_to(self, agent: Agent, may_skip: bool) -> Level | Literal["skip"] | None: ...

    def follows_links(self, agent: Agent, links: dict[str, Path]) -> bool: ...

    def carries(self, stray: Stray) -> bool: ...

    def persona(self, candidates: list[str]) -> str | None:
        """Whose is to be shared. Empty for nobody's."""

    def chats_to_coding_agents(self, is_worth_asking: bool) -> bool | None: ...


class Planner:
    def __init__(self, home: Home, identity: Identity, answers: Answers) -> None:
        self._home, self._identity, self._store, self._answers = home, identity, identity.store, answers
        known = SettingsFile(home.agents, Agents).load() or Agents()
        self._attached = [agent for agent in known.agents if agent.framework in ADAPTERS]
        self._kept_out = {*known.skipped, *map(absolute, known.skipped.values())}
        self._skipped: dict[str, Path] = {}
        self._taken: dict[str, str] = {}
        self._manifest_fault: Refusal | None = None
        self._manifest = self._read_manifest()
        self._planned: dict[str, bytes] = {}
        self._open = ExitStack()

    @cached_property
    def _history(self) -> History:
        return self._open.enter_context(history_in(self._home, self._identity))

    def _read_manifest(self) -> Manifest:
        if isinstance(found := reading.look(self._store / layout.MANIFEST), Found):
            try:
                return parse_manifest(found.data)
            except Unparsable as error:
                remedy = "Correct it first: it says who may see what. Nothing was changed."
                self._manifest_fault = Refusal(f"{layout.MANIFEST}, {error}.", remedy)
        elif reading.is_out_of_reach(found):
            self._manifest_fault = manifest_out_of_reach(found)
        return Manifest()

    def _shelf(self, path: str) -> list[bytes]:
        if path in self._planned:
            return [self._planned[path]]
        return [found.data] if isinstance(found := reading.look(self._store / path), Found) else []

    def plan(self) -> Plan:
        with self._open:
            return self._plan()

    def _plan(self) -> Plan:
        plans = [*self._decisions(), *self._newcomers()]
        if plans and self._manifest_fault:
            raise self._manifest_fault
        new = [plan for plan in plans if not plan.moved_from]
        picked = self._answers.persona([plan.agent.name for plan in new if self._has_persona_to_share(plan)])
        self._manifest = self._manifest if picked is None else replace(self._manifest, persona=picked)
        for plan in new:
            self._plan_files(plan)
        access = {name: self._manifest.entry(name).access for name in (*self._manifest.agents, *self._names)}
        access |= {plan.agent.name: plan.access for plan in new}
        readers = sorted(name for name in access if access[name].gets_memory)
        chats = self._answers.chats_to_coding_agents(self._has_new_coder_beside_a_talker(new, readers))
        is_allowed = self._manifest.bridge.to_coding_agents
        sharing = [plan.agent for plan in new if plan.access is Access.FULL and not plan.is_attached]
        strays = find_strays(self._store, self._manifest, sharing)
        for stray in strays:
            stray.is_carried = self._answers.carries(stray)
        plugins = (each for plan in new for each in ADAPTERS[plan.agent.framework].old_plugins(plan.agent.folder))
        first_timers = {plan.agent.folder for plan in new if not (plan.is_attached or plan.is_known)}
        in_use = {agent.folder for agent in self._attached} - first_timers
        return Plan(
            strays=strays,
            left_in_store=others_in(self._store, strays) if sharing else [],
            old_plugins=list(dict.fromkeys(plugins)),
            context=newest_context(self._home, self._store, sharing),
            identity=self._identity,
            machines=sorted({machine.card.name for machine in read_machines(self._store)} - {self._identity.machine}),
            readers=readers,
            agents=plans,
            team_context=team_context.waiting_files(self._home, self._store, in_use),
            absent={name: entry.framework for name, entry in self._manifest.agents.items() if self._is_absent(name)},
            skipped=self._skipped,
            taken=list(self._taken.values()),
            persona=picked,
            chats_to_coding_agents=is_allowed if chats is None else chats,
            changes_chat_rule=chats not in (None, is_allowed),
            bridge=self._manifest.bridge,
            shared_persona=[name for name in layout.CHARACTER_FILES if self._shelf(name)],
        )

    @property
    def _names(self) -> list[str]:
        return [agent.name for agent in self._attached]

    def _is_absent(self, name: str) -> bool:
        return name not in (*self._names, *self._kept_out, *self._skipped, *self._taken)

    def _has_new_coder_beside_a_talker(self, new: list[AgentPlan], readers: list[str]) -> bool:
        frameworks = {name: entry.framework for name, entry in self._manifest.agents.items()}
        frameworks |= {agent.name: agent.framework for agent in self._attached}
        coders = {name for name in readers if frameworks[name] in ADAPTERS and ADAPTERS[frameworks[name]].is_coding}
        is_new = any(plan.agent.name in coders for plan in new)
        return is_new and len(coders) < len(readers) and not self._manifest.bridge.to_coding_agents

    def _decisions(self) -> Iterator[AgentPlan]:
        for agent in self._attached:
            entry, level = self._manifest.entry(agent.name), self._flag_for(agent.name)
            if level == "skip":
                remedy = f"Run `onemind agent skip {agent.name}`."
                raise Refusal(f"{agent.name} is attached. Nothing was changed.", remedy)
            is_pending = self._closing_channel(agent) and not level
            if isinstance(level := self._answers.who_talks_to(agent, may_skip=False) if is_pending else level, Level):
                yield AgentPlan(agent, access_at(level), True, Terms(level), sees=entry.sees, is_attached=True)

    def _closing_channel(self, agent: Agent) -> str:
        """The one for which it is skills-only, or will be, until the user decides."""
        entry = self._manifest.entry(agent.name)
        return entry.open_channel if entry.is_closed_unasked else open_channel_of(agent) if entry.is_undecided else ""

    def _newcomers(self) -> Iterator[AgentPlan]:
        discovered = [found for adapter in ADAPTERS.values() for found in adapter.discover()]
        for found in self._answers.meant(discovered, self._attached):
            unnamed, name = Agent(found.framework, str(found.workspace), found.framework), usable_name(found.name)
            if name == found.framework == names.QWENPAW and names.DEFAULT not in self._names:
                self._manifest = self._manifest.with_qwenpaw()
            if not self._kept_out.isdisjoint((name, found.workspace)) and self._flag_for(name) in (None, "skip"):
                continue
            if overlap(found.workspace, self._store):
                cause = f"The store, {self._store}, overlaps the workspace of {found.name}, {found.workspace}."
                raise Refusal(cause, "Choose a folder of its own for the store.")
            is_new = not any(in_each_others_way(agent, unnamed) for agent in self._attached)
            if is_new and (refusal := why_taken(self._home, replace(unnamed, name=name or found.framework))):
                self._taken[name] = refusal.cause
            elif is_new and (plan := self._plan_move(found) or self._plan_agent(found)):
                self._attached.append(plan.agent)
                yield plan

    def _plan_move(self, found: Discovered) -> AgentPlan | None:
        """An attached agent whose folder is gone, and whom its framework has elsewhere now, is still that agent."""
        name = usable_name(found.name)
        for old in self._attached:
            is_named = old.name in map(self._manifest.name_of, (name, self._name_on_this_machine(name)))
            if is_named and old.framework == found.framework and not old.folder.exists():
                self._attached.remove(old)
                agent, entry = replace(old, workspace=portable(found.workspace)), self._manifest.entry(old.name)
                return AgentPlan(agent, entry.access, entry.listed_skills is not None, moved_from=old.folder)
        return None

    def _name_on_this_machine(self, name: str) -> str:
        return usable_name(f"{name[:24]}-{self._identity.machine}")

    def _plan_agent(self, found: Discovered) -> AgentPlan | None:
        """None if it is to stay out."""
        wanted = usable_name(found.name) or found.framework
        agent = Agent(self._name_in_store(wanted), portable(found.workspace), found.framework)
        is_taken, limit = agent.name.casefold() in map(str.casefold, self._names), None
        level = None if is_taken else self._flag_for(agent.name) or self._flag_for(wanted)
        if is_taken:
            agent = self._named_apart(agent, wanted, level)
        elif level != "skip" and self._may_be_another(agent, wanted, level) and not self._is_confirmed(agent):
            namesake, agent = self._manifest.entry(agent.name), self._named_apart(agent, wanted, level)
            limit = None if namesake.access is Access.FULL else Level(namesake.access.value)
        entry, level = self._manifest.entry(agent.name), self._flag_for(agent.name) or level
        if not level and (entry.is_undecided or entry.is_closed_unasked):
            level = self._answers.who_talks_to(agent, may_skip=True)
        if level == "skip":
            self._skipped[agent.name] = found.workspace
            return None
        # Opening a name opens it on every machine, and there it may be a bot for strangers.
        is_opened = level is Level.ONLY_YOU and not entry.access.gets_memory and self._is_known(agent.name)
        if is_opened and not self._is_confirmed(agent):
            entry = self._manifest.entry((agent := self._named_apart(agent, wanted, level)).name)
        if not level and entry.is_undecided and not open_channel_of(agent):
            level = limit  # it may be the same agent after all, so it gets no more than its namesake
        plan = AgentPlan(agent, access_at(level) if level else entry.access, entry.listed_skills is not None)
        plan.renamed_from = "" if agent.name == self._manifest.name_of(wanted) else wanted
        plan.is_known, plan.sees = self._is_known(agent.name), entry.sees
        if not level and (channel := self._closing_channel(agent)):
            plan.access, plan.open_channel = Access.SKILLS_ONLY, channel
        outside = ADAPTERS[agent.framework].outside_folders(agent.folder, self._store)
        follows = plan.access is Access.FULL and bool(outside) and self._answers.follows_links(agent, outside)
        plan.terms, plan.outside = Terms(level, follows_links=follows), {} if follows else outside
        return plan

    def _flag_for(self, name: str) -> Level | Literal["skip"] | None:
        return next(filter(None, [self._answers.flag_for(each) for each in self._manifest.names_of(name)]), None)

    def _is_confirmed(self, agent: Agent) -> bool:
        return self._answers.are_one_agent(agent.name)

    def _is_known(self, name: str) -> bool:
        is_listed = self._manifest.entry(name).listed_skills is not None
        return is_listed and was_adopted(self._history, self._manifest, name)

    def _name_in_store(self, wanted: str) -> str:
        """A machine that had an agent apart from its namesake has that one again after a rebuild."""
        apart = self._manifest.name_of(self._name_on_this_machine(wanted))
        return apart if self._is_known(apart) and apart not in self._names else self._manifest.name_of(wanted)

    def _may_be_another(self, agent: Agent, wanted: str, level: object) -> bool:
        """It is the store's agent of that name if it brings nothing of its own, or files that history knows.

        Bringing nothing proves nothing, so that is not enough where a mistake would give much away.
        """
        entry = self._manifest.entry(agent.name)
        if not self._is_known(agent.name) or entry.access is Access.SKILLS_ONLY:
            return False  # an agent that shares nothing has no files in history, and is given none
        files = Belongings(self._history, self._manifest, agent)
        if files.unknown and not Originals(self._home.originals).was_detached(agent.name):
            return True
        if level is not Level.ONLY_YOU and open_channel_of(agent):
            return not any(each.edited and each.name in files.known for each in self._personas(agent))
        # Containers all begin with their framework's name. One that was renamed since is not the next one too.
        is_renamed = wanted == agent.framework and self._manifest.name_of(wanted) == agent.name != wanted
        neighbours = (each for each in read_machines(self._store) if each.card.name != self._identity.machine)
        return is_renamed and not files.known and any(each.same_mount for each in neighbours)

    def _named_apart(self, agent: Agent, wanted: str, level: object) -> Agent:
        stem, taken = self._name_on_this_machine(wanted), (*self._names, *self._manifest.renamed, agent.name)
        for name in chain([stem], (f"{stem}-{n}" for n in count(2))):
            other = replace(agent, name=name)
            if name.casefold() not in map(str.casefold, taken) and not self._may_be_another(other, name, level):
                break
        return other

    def _plan_files(self, plan: AgentPlan) -> None:
        agent = plan.agent
        plan.links = links.hand_made(agent, self._store, self._manifest, plan.terms.follows_links)
        plan.fitted = [] if plan.is_attached else connections.touched_by(self._home, agent)
        if plan.access is Access.FULL:
            plan.nested_skills = [folder.name for folder in ADAPTERS[agent.framework].nested_skills(agent.folder)]
            self._plan_mind(plan)
            self._plan_skills(plan, agent.folder)

    def _personas(self, agent: Agent) -> list[Persona]:
        known, adapter = self._is_known(agent.name), ADAPTERS[agent.framework]

        def shelf(path: str) -> list[bytes]:
            return [*(now := self._shelf(path)), *(shelf_of(self._history, path) if known and now else ())]

        may_share = self._manifest.may_share_persona(agent.name)
        personas = read_personas(agent.folder, adapter, agent.name, known, shelf, may_share)
        return [persona for persona in personas if not self._manifest.ignores(persona.name)]

    def _has_persona_to_share(self, plan: AgentPlan) -> bool:
        personas = self._personas(plan.agent) if plan.access is Access.FULL else ()
        first = (each for each in personas if each.fate is Fate.SHARED and not self._shelf(each.name))
        return any(describes_the_agent(each.name, each.data) for each in first)

    def _plan_mind(self, plan: AgentPlan) -> None:
        workspace, adapter = plan.agent.folder, ADAPTERS[plan.agent.framework]
        plan.personas = self._personas(plan.agent)
        if plan.is_attached:  # the engine settles any but a first persona, by what it knows of its past
            plan.personas = [each for each in plan.personas if not self._shelf(each.name)]
        for persona in plan.personas:
            if persona.fate is Fate.SHARED and not self._shelf(persona.name):
                self._planned[persona.name] = persona.data
        for name in ("MEMORY.md", "PROFILE.md"):
            file = workspace / (adapter.place_of(name) or "")
            is_persona = any(persona.name == name for persona in plan.personas)
            if not is_persona and file.is_file() and adapter.stock(name, file.read_bytes()) is not Stock.TEMPLATE:
                plan.memory.append(name)
        plan.memory = [path for path in (*plan.memory, *self._notes(plan)) if not self._manifest.ignores(path)]

    def _notes(self, plan: AgentPlan) -> Iterator[str]:
        workspace, adapter, sources = plan.agent.folder, ADAPTERS[plan.agent.framework], None
        if isinstance(adapter, Distiller):
            adapter = adapter.with_digest_in(layout.digest_folder(plan.agent.name, self._identity.machine))
            distilled = limits.distilled_in(workspace) if (limits := Limits.load(self._home)) else frozenset()
            sources = Sources(adapter, workspace, self._manifest, plan.outside, distilled)
        for folder in (folder for folder in adapter.note_folders if folder not in plan.outside):
            # With the dot, a folder that is a hand-made link is followed.
            walked = reading.walk(workspace, f"{folder}/.", layout.is_content, lambda *_: None)
            for relative in sorted(relative.replace("/./", "/", 1) for relative, _ in walked):
                if not (path := adapter.path_at(relative)) or adapter.machine_file(path, workspace / relative):
                    continue
                if not (sources and sources.keep_in(path, relative)):
                    yield path

    def _is_on_shelf(self, path: str, data: bytes) -> bool:
        forms = (data, as_it_travels(path, data))
        return any(read_alike(stored, form) for stored in self._shelf(path) for form in forms)

    def _plan_skills(self, plan: AgentPlan, workspace: Path) -> None:
        adapter, mentions = ADAPTERS[plan.agent.framework], set[str]()
        for name in skill_folders.skills_in(workspace):
            if self._manifest.ignores(layout.skill_file(name)):
                continue
            files = skill_links.read_skill(workspace, name, self._store) or {}
            mentions |= skill_support.mentions_in(files, files.__getitem__)
            paths = {f"{layout.SKILLS}/{name}/{inner}": data for inner, data in files.items()}
            if paths and not self._shelf(layout.skill_file(name)):
                plan.new_skills.append(name)
                self._planned |= paths
            elif not all(self._is_on_shelf(path, data) for path, data in paths.items()):
                stored = b"".join(self._shelf(layout.skill_file(name)))
                standing = built_in_skills.compare(adapter, workspace / layout.SKILLS / name, files, stored)
                if standing is BuiltIn.OTHER_EDITION:
                    plan.built_in_skills.append(name)
                elif standing is not BuiltIn.UNEDITED:
                    plan.clashing_skills.append(name)
        plan.support_folders = self._support_folders(workspace, mentions)

    def _support_folders(self, workspace: Path, mentions: set[str]) -> list[str]:
        def mentions_of(name: str) -> set[str]:
            files = skill_folders.read_files(workspace / layout.SKILLS / name) or {}
            return skill_support.mentions_in(files, files.__getitem__)

        found = skill_support.folders_read_in(workspace, mentions, mentions_of)
        return [name for name in found if not self._manifest.ignores(layout.skill_file(name))]
