"""What every step of syncing works with."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from onemind_daemon.disk import system
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.machines import Machine
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.settings import Identity
from onemind_daemon.sync.open_files import Pins
from onemind_daemon.sync.replica import ReplicaStates
from onemind_daemon.sync.timers import Waits


class Log(Protocol):
    def __call__(self, event: str, **details: object) -> object: ...


def silent(event: str, **details: object) -> None:
    pass


@dataclass
class Context:
    clock: Clock
    database: Database
    journal: Journal
    states: ReplicaStates
    originals: Originals
    pins: Pins
    waits: Waits
    log: Log
    tag: str
    """Keeps this machine's temporary files apart from those of others on the same mount."""
    online: bool = False
    machines: list[Machine] = field(default_factory=list)
    problems: dict[Hashable, list[Problem]] = field(default_factory=dict)
    """By subject. Each visit of a subject reports its problems afresh."""
    wipes: dict[Path, tuple[bool, float]] = field(default_factory=dict)
    """For each folder that lately lost files: whether it was a mass deletion, and until when that answer holds."""

    @classmethod
    def of(cls, home: Home, identity: Identity, database: Database, clock: Clock, log: Log) -> "Context":
        journal = Journal(identity.store, identity.machine, database, home.blobs, clock)
        states, originals = ReplicaStates(database), Originals(home.originals)
        tag = short_id(system.host_name(), home.root)
        return cls(clock, database, journal, states, originals, Pins(clock), Waits(clock), log, tag)

    @property
    def dry_run(self) -> bool:
        return self.database.rehearsing

    @property
    def others(self) -> list[Machine]:
        return [machine for machine in self.machines if machine.id != self.journal.machine.id]

    @property
    def shares_mount(self) -> bool:
        return any(machine.same_mount for machine in self.others)

    @property
    def rank(self) -> int:
        return sum(machine.id < self.journal.machine.id for machine in self.others)

    def report(self, subject: Hashable, path: object, message: str, remedy: str) -> None:
        self.problems.setdefault(subject, []).append(Problem(str(path), message, remedy))
