"""The state of this machine. A running daemon has written it down; otherwise a dry run finds it out."""

import shlex
import time
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.adoption.sync_clients import carrier_of
from onemind_daemon.daemon import client_process
from onemind_daemon.daemon.lookout import look_out
from onemind_daemon.daemon.presence import STUCK, DaemonStatus, SyncthingStatus, daemon_status, pause_of_daemon
from onemind_daemon.daemon.to_do import to_do
from onemind_daemon.errors import Problem, Standstill
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store.clock import ago, iso_time, seconds_of
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import FORMAT, SILENT_AFTER_S, Machine, read_machines
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.store.progress import Progress
from onemind_daemon.store.review_items import DOUBT
from onemind_daemon.store.settings import Agent
from onemind_daemon.store.standstills import is_hidden, read_episodes
from onemind_daemon.store.summaries import OpenConflict
from onemind_daemon.store.usage import Usage


class StoreStatus(Struct, frozen=True):
    path: str
    reachable: bool
    files: int
    waiting: int
    """Files whose replicas are not all in step yet."""
    unsynced: bool
    """No daemon runs, and a pass would change something."""
    carrier: str | None
    size: Usage


class MachineStatus(Struct, frozen=True):
    name: str
    id: str
    last_heard: str
    this: bool
    version: str
    state: str
    """`active`, `silent`, `paused` until it is upgraded, or `retired`."""


class AgentStatus(Struct, frozen=True):
    name: str
    framework: str
    workspace: str
    attach: str
    fallback: str
    access: str
    files: int
    skills: list[str]
    links: str
    """`ok`, `behind` or `broken`."""
    only_you: bool

    @property
    def level(self) -> str:
        """Its access, in the word that the user gave."""
        return "only-you" if self.only_you and self.access == "full" else self.access


class Status(Struct, frozen=True):
    machine: str
    daemon: DaemonStatus
    store: StoreStatus
    machines: list[MachineStatus]
    agents: list[AgentStatus]
    problems: list[Problem]
    warnings: list[Problem]
    """What may be as it should, such as a machine that is switched off, and what is left to do."""
    syncthing: SyncthingStatus | None
    conflicts: list[OpenConflict]
    doubts: int
    to_review: dict[str, int]
    """How many other items of each kind `review` has."""
    progress: Progress | None = None
    """Of a long pass, the daemon's or a command's."""


class _Entries(Struct):
    """Of the manifest in force, which needs no second validation."""

    agents: dict[str, AgentEntry] = {}


def read_status(home: Home) -> Status:
    daemon, behind = daemon_status(home), Counter[object]()
    with reader_for(home) as reader:
        if daemon.running or home.daemon_alive() or reader.progress:
            return _status(reader, daemon, behind)

    from onemind_daemon.bridge.upkeep import problems_ahead
    from onemind_daemon.sync.session import dry_run

    def count_change(event: str, **details: object) -> None:
        behind[details.get("agent")] += 1

    with dry_run(home, count_change) as engine:
        engine.sync()
        engine.report("bridge", problems_ahead(engine.reader()))
        return _status(engine.reader(), daemon, behind)


def status_as_last_synced(home: Home) -> Status:
    with reader_for(home) as reader:
        return _status(reader, daemon_status(home), Counter())


def _status(reader: Reader, daemon: DaemonStatus, behind: Counter[object]) -> Status:
    home, setup, store, conflicts = reader.home, reader.setup, reader.store, reader.files.conflicts()
    problems = list(dict.fromkeys([*setup.problems, *reader.problems()]))
    if daemon.paused not in ("", reader.pause):
        problems.append(pause_of_daemon(home, daemon.paused))
    if daemon.outdated:
        remedy = "Run `onemind service restart`, or stop it and run `onemind run` again."
        problems.append(Problem(str(home.root), "The daemon is from before the last upgrade.", remedy))
    cards = read_machines(store)
    beyond = look_out(home, store, cards, reader.machine_id)
    problems += beyond.standstills
    problems += (
        _last_seen(home, beyond.standstills, [STUCK, client_process.KIND, *beyond.unknown]) if daemon.running else []
    )
    entries = msgspec.json.decode(reader.manifest_in_force, type=_Entries, strict=False).agents
    agents = [
        _agent_status(
            agent, entries.get(agent.name, AgentEntry()), reader.count_files_of(agent), problems, behind[agent.name] > 0
        )
        for agent in setup.agents
    ]
    problems += [Problem.of_conflict(conflict.path, conflict.kind) for conflict in conflicts]
    machines = machine_statuses(cards, reader.machine_id)
    warnings = [_silence_of(machine) for machine in machines if machine.state == "silent"]
    warnings += reader.forget_notices.warnings(time.time())
    warnings += reader.warnings_of_size()
    warnings += to_do(reader, entries)
    about_store = StoreStatus(
        str(store), not reader.store_is_away, *reader.files.counts(), bool(behind), carrier_of(store), reader.sizes()
    )
    kinds = Counter(item.kind for item in reader.review_items(time.time()))
    doubts, name, syncthing = kinds.pop(DOUBT, 0), setup.identity.machine, beyond.syncthing
    return Status(
        name,
        daemon,
        about_store,
        machines,
        agents,
        problems,
        warnings,
        syncthing,
        conflicts,
        doubts,
        kinds,
        reader.progress,
    )


def _last_seen(home: Home, found: list[Standstill], unknown: list[str]) -> list[Standstill]:
    """The daemon's word on what cannot be seen from here, as when a laptop that has paused its folder is off."""
    lasting = (episode.standstill for episode in read_episodes(home).values() if not episode.is_lifting)
    kinds = {standstill.kind for standstill in found}
    return [each for each in lasting if each.kind not in kinds and is_hidden(each.kind, (), unknown)]


def machine_statuses(machines: list[Machine], this_id: str) -> list[MachineStatus]:
    def state_of(machine: Machine) -> str:
        if machine.retired or machine.id == this_id:
            return "retired" if machine.retired else "active"
        if machine.card.format < FORMAT:
            return "paused"
        return "silent" if time.time() - machine.last_heard > SILENT_AFTER_S else "active"

    return [
        MachineStatus(
            each.card.name, each.id, iso_time(each.last_heard), each.id == this_id, each.card.onemind, state_of(each)
        )
        for each in sorted(machines, key=lambda machine: (machine.id != this_id, machine.card.name))
    ]


def _silence_of(machine: MachineStatus) -> Problem:
    message = f"{machine.name} has gone silent: it was last heard from {ago(seconds_of(machine.last_heard))}."
    retire = f"onemind machine retire {shlex.quote(machine.name)}"
    return Problem(machine.name, message, f"Check OneMind and the sync client there. If it is gone, run `{retire}`.")


def _agent_status(agent: Agent, entry: AgentEntry, files: int, problems: list[Problem], behind: bool) -> AgentStatus:
    broken = any(Path(problem.path).is_relative_to(agent.folder) for problem in problems)
    links = "broken" if broken else "behind" if behind else "ok"
    return AgentStatus(
        agent.name,
        agent.framework,
        str(agent.folder),
        "mirror" if agent.fallback else agent.attach.value,
        agent.fallback,
        entry.access.value,
        files,
        list(entry.skills),
        links,
        entry.only_you,
    )
