"""What every step of syncing works with."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Log, Problem, Standstill
from onemind_daemon.merge.infer.authors import Authors
from onemind_daemon.merge.infer.moved_notes import Notes
from onemind_daemon.merge.records import Version
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.layout import MANIFEST, skill_of
from onemind_daemon.store.limits import Limits
from onemind_daemon.store.machines import Machine
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.membership import Membership
from onemind_daemon.store.replicas import ReplicaStates
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Agent
from onemind_daemon.store.skill_code import Examined
from onemind_daemon.sync.open_files import OpenFiles
from onemind_daemon.sync.timers import Timers


@dataclass
class Survey:
    """What had changed in a workspace, or in the store, when an old version of a file turned up there."""

    files: dict[Path, str]
    """The digest of each old version, and "" for each missing file."""
    is_rollback: bool = False
    is_busy: bool = False
    until: float = 0
    skills: set[str] = field(default_factory=set)
    """Those that a rollback has taken out of the workspace."""


@dataclass
class Arrivals:
    notes: Notes
    targets: dict[str, str]
    """By old path, the new one. It is empty for a note that has not moved."""


@dataclass
class Round:
    """The files that are looked at together, and what has been worked out about moves among them."""

    paths: list[str] = field(default_factory=list)
    departures: dict[Path, Notes] = field(default_factory=dict)
    """By workspace or store."""
    arrivals: Arrivals | None = None
    authors: dict[str, Authors] = field(default_factory=dict)
    """For each agent that is giving the shared notes back."""
    spared: dict[Path, set[Path]] = field(default_factory=dict)
    """By folder: the files that were missing when it was found not to have been wiped."""
    set_back: set[Path] = field(default_factory=set)
    """The folders whose time seems to have been set back, once their files have been checked for a restore."""
    examined: dict[str, dict[tuple[str, Version | None], Examined | None]] = field(default_factory=dict)
    examined_until: int = 0
    """What the `CodeGate` has read of each file, and the journal's last row then."""

    @cached_property
    def has_skills(self) -> bool:
        return any(map(skill_of, self.paths))


@dataclass
class AtTheCodeGate:
    touched: set[str] = field(default_factory=set)
    """The skills that have had a look since `review` was last brought up to date."""
    held: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    """By agent and skill, the files whose changes wait for it."""


@dataclass
class Context:
    database: Database
    journal: Journal
    door: Door
    rescue: Rescue
    clock: Clock
    log: Log
    home: Home
    agents: list[Agent]
    online: bool = False
    """The store is there, and in a format that we may write."""
    is_store_private: bool = True
    """False where the user has opened its folder to other users, as on a NAS."""
    is_store_remote: bool = False
    """It lies on a network mount."""
    machines: list[Machine] = field(default_factory=list)
    problems: dict[Hashable, list[Problem]] = field(default_factory=dict)
    """By subject, such as a path. Each look at a subject reports its problems afresh."""
    held_open: dict[Path, str] = field(default_factory=dict)
    """By location, the shared path of each file that a program keeps us from reading or replacing."""
    unpacking: set[Path] = field(default_factory=set)
    """The folders of skills that an installer may still be filling."""
    wipes: dict[Path, tuple[bool, float]] = field(default_factory=dict)
    """For each folder that lately lost files: whether it was a mass deletion, and until when that answer holds."""
    cuts: dict[Path, tuple[str, str, float]] = field(default_factory=dict)
    """For each workspace or store in which a file was lately cut short: its path, its conflict, and when."""
    rewritten: dict[Path, float] = field(default_factory=dict)
    """For each workspace or store: when a file in it was last written anew with the same bytes, as a restore does."""
    surveys: dict[Path, Survey] = field(default_factory=dict)
    round: Round = field(default_factory=Round)
    code: AtTheCodeGate = field(default_factory=AtTheCodeGate)
    accepted: set[str] = field(default_factory=set)
    """The ids of the items of `review` that a person has just said yes to."""
    breathe: Callable[[], None] = lambda: None
    """Long work calls it for each file that it only reads, to let others have a turn. See `Pace`."""

    def __post_init__(self) -> None:
        self.states = ReplicaStates(self.database)
        self.open_files, self.timers = OpenFiles(self.clock), Timers(self.clock)
        self.limits = Limits.load(self.home)
        self.was_upgraded = not self.limits and bool(earlier := self._limits_of_release())
        if self.was_upgraded and earlier:
            self.keep_limits(earlier)

    def _limits_of_release(self) -> Limits | None:
        """Format 1 had its last manifest in the database alone."""
        if not (known := self.database.fact("manifest", str, "")) or not self.journal.count_records(MANIFEST):
            return None
        manifest = parse_manifest(known.encode())
        given = (str(agent.folder) for agent in self.agents if manifest.entry(agent.name).access.gets_memory)
        return Limits(manifest, self.journal.document(MANIFEST).history.heads, frozenset(given))

    def keep_limits(self, limits: Limits) -> None:
        if limits != self.limits and not self.door.is_idle:
            limits.save(self.home)
        self.limits = limits

    @property
    def members(self) -> Membership:
        return Membership(self.journal, self.database)

    @property
    def agent_names(self) -> tuple[str, ...]:
        return tuple(agent.name for agent in self.agents)

    @property
    def others(self) -> list[Machine]:
        return [machine for machine in self.machines if machine.id != self.journal.machine.id]

    @property
    def shares_mount(self) -> bool:
        """Whether another machine may write into this very folder, with no sync client in between."""
        return any(self.is_store_remote or machine.same_mount for machine in self.others)

    def tell(self, notice: Problem, for_s: float = 7 * 86_400) -> None:
        """For what needs no mending, but must not pass in silence. `status` shows it for a while."""
        self.journal.note_notice(notice, self.clock.now(), for_s)

    def report(self, subject: Hashable, path: object, message: str, remedy: str, standstill: str = "") -> None:
        """`standstill` is its kind, if edits do not travel because of it."""
        parts = str(path), message, remedy
        self.problems.setdefault(subject, []).append(Standstill(*parts, standstill) if standstill else Problem(*parts))
