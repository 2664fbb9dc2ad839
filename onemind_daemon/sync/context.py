"""What every step of syncing works with."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Log, Problem
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.machines import Machine
from onemind_daemon.store.replicas import ReplicaStates
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.sync.open_files import OpenFiles
from onemind_daemon.sync.timers import Timers


@dataclass
class Context:
    database: Database
    journal: Journal
    door: Door
    rescue: Rescue
    clock: Clock
    log: Log
    online: bool = False
    """The store is there, and in a format that we may write."""
    machines: list[Machine] = field(default_factory=list)
    problems: dict[Hashable, list[Problem]] = field(default_factory=dict)
    """By subject, such as a path. Each look at a subject reports its problems afresh."""
    wipes: dict[Path, tuple[bool, float]] = field(default_factory=dict)
    """For each folder that lately lost files: whether it was a mass deletion, and until when that answer holds."""

    def __post_init__(self) -> None:
        self.states = ReplicaStates(self.database)
        self.open_files, self.timers = OpenFiles(self.clock), Timers(self.clock)

    @property
    def others(self) -> list[Machine]:
        return [machine for machine in self.machines if machine.id != self.journal.machine.id]

    @property
    def shares_mount(self) -> bool:
        return any(machine.same_mount for machine in self.others)

    def report(self, subject: Hashable, path: object, message: str, remedy: str) -> None:
        self.problems.setdefault(subject, []).append(Problem(str(path), message, remedy))
