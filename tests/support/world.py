"""Simulated machines in one process: real files and the real engine, with time and delivery in the test's hands."""

import os
import random
from pathlib import Path

from onemind_daemon.adoption import agents, machine
from onemind_daemon.adoption.access import Level
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Agent, Agents, Attach, Identity, SettingsFile
from onemind_daemon.sync.session import open_engine

EPOCH = 1_700_000_000.25


class SimulatedClock(Clock):
    def __init__(self, world, skew):
        self.world, self.skew = world, skew

    def now(self):
        self.world.time += 0.002  # no two things happen at the same instant
        return EPOCH + self.world.time + self.skew

    def elapsed(self):
        return self.world.time

    def sleep(self, seconds):
        self.world.time += seconds + 1e-6

    def new_id(self):
        return f"{self.world.ids.getrandbits(56):014x}"


def read(path):
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None


def files_in(folder):
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path[len(str(folder)) + 1 :].replace(os.sep, "/") for path in paths if os.path.isfile(path))


def idle(world, seconds):
    """The daemons run for that long, with their delays. Nothing is delivered."""
    end = world.time + seconds
    while world.time < end:
        for each in world.machines:
            each.step(full=False)
        pauses = (pause for each in world.machines if (pause := each.engine.due_in()) is not None)
        world.time = min(end, world.time + min(pauses, default=seconds) + 0.01)


class Device:
    """A copy of the store with no daemon, such as a phone's."""

    def __init__(self, world, name, skew=0.0, store=None):
        self.world, self.name = world, name
        self.clock = SimulatedClock(world, skew)
        self.store = store or world.root / name / "store"
        self.store.mkdir(parents=True, exist_ok=True)
        self.events = set()
        """What a watcher would have reported since the last step."""

    def save(self, path, content, by_rename=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        target = path.with_name(f".{path.name}.tmp") if by_rename else path
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        now = int(self.clock.now() * 1e9)
        os.utime(target, ns=(target.stat().st_atime_ns, now))  # writing is no reading
        if by_rename:
            target.replace(path)
        self.events.add(path.resolve() if path.is_symlink() else path)

    def append(self, path, text):
        self.save(path, (read(path) or "") + text)

    def swap(self, path, old, new, by_rename=False):
        assert old in read(path)
        self.save(path, read(path).replace(old, new, 1), by_rename)


class Machine(Device):
    def __init__(self, world, name, skew=0.0, store=None, agents=()):
        """`agents` are names with kinds of link. They start with empty workspaces, and need no adoption."""
        super().__init__(world, name, skew, store)
        self.home = Home(world.root / name / "home")
        self.workspaces = {agent: world.root / name / agent for agent, _ in agents}
        self._engine = None
        if agents:
            self.home.create()
            for folder in self.workspaces.values():
                folder.mkdir()
            listed = (Agent(agent, str(self.workspaces[agent]), attach=Attach(attach)) for agent, attach in agents)
            SettingsFile(self.home.agents, Agents).save(Agents(tuple(listed)))
        machine.join_store(self.home, Identity(name, {"CLOUD": str(self.store)}), self.clock)

    def add(self, agent, attach="mirror", framework="generic", access=None, folder=None):
        self.stop()
        folder = self.workspaces[agent] = folder or self.world.root / self.name / agent
        terms = agents.Terms(Level(access) if access else None)
        agents.attach(self.home, Agent(agent, str(folder), framework, Attach(attach)), terms, clock=self.clock)
        return folder

    @property
    def engine(self):
        if self._engine and self._engine.is_outdated(self.events):
            self._engine = self._engine.renewed(self._open)
        self._engine = self._engine or self._open()
        return self._engine

    def _open(self):
        return open_engine(self.home, self._fail_loudly, self.clock)

    def _fail_loudly(self, event, **details):
        if event == "failed":
            raise  # the engine contains errors, and a test must see them

    def step(self, full=True):
        """What the daemon does when woken: with its delays."""
        self.engine.step(None if full else self.events)
        self.events.clear()

    def sync(self):
        self.engine.sync()

    def stop(self):
        """As after SIGKILL: nothing is committed or published on the way out."""
        if self._engine:
            self._engine.close()
        self._engine = None

    def conflicts(self):
        return self.engine.history.conflicts()

    def problems(self):
        return self.engine.problems()

    def replicas(self, path):
        return [self.store / path, *(folder / path for folder in self.workspaces.values())]


class World:
    def __init__(self, root: Path, seed=0):
        self.root, self.time = root, 0.0
        self.ids = random.Random(seed)
        self.devices = []
        self.keeps_conflict_copies = False
        self._synced = {}

    @property
    def machines(self):
        return [device for device in self.devices if isinstance(device, Machine)]

    def machine(self, name, **options):
        store = options.get("store") or self.root / name / "store"
        if self.devices and "store" not in options:
            self.deliver(self.devices[0], Device(self, name, store=store))
        self.devices.append(Machine(self, name, **options))
        return self.devices[-1]

    def phone(self, name="phone"):
        self.devices.append(Device(self, name))
        self.deliver(self.devices[0], self.devices[-1])
        return self.devices[-1]

    def close(self):
        for each in self.machines:
            each.stop()

    def put(self, device, path, data, mtime_ns, mode=0o644):
        """As a sync client does it: a new file with the sender's time, renamed into place."""
        target = device.store / path
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".syncthing.{target.name}.tmp")
        temporary.write_bytes(data)
        temporary.chmod(mode)
        os.utime(temporary, ns=(mtime_ns, mtime_ns))
        temporary.replace(target)
        device.events.add(target)

    def state(self, device, path):
        try:
            status = os.stat(f"{device.store}/{path}")
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_mode & 0o777

    def carry(self, source, target, path):
        """One file, one way. The later time wins. True if anything changed."""
        theirs, ours = self.state(source, path), self.state(target, path)
        key = (frozenset((source.name, target.name)), path)
        agreed = self._synced.get(key)
        if theirs in (ours, agreed):
            self._synced[key] = theirs
            return False
        if ours != agreed and ours is not None and (theirs is None or theirs < ours):
            return False
        if theirs is None:
            (target.store / path).unlink(missing_ok=True)
            target.events.add(target.store / path)
        else:
            try:
                data = (source.store / path).read_bytes()
            except FileNotFoundError:  # a real daemon has just renamed it, or packed it with others
                return False
            if self.keeps_conflict_copies and ours not in (None, agreed) and not path.startswith("_onemind"):
                stem, suffix = os.path.splitext(path)
                copy = f"{stem}.sync-conflict-20260101-{self.ids.randrange(10**6):06}-ABCDEFG{suffix}"
                self.put(target, copy, (target.store / path).read_bytes(), ours[0])
            self.put(target, path, data, theirs[0], theirs[2])
        self._synced[key] = theirs
        return True

    def differing(self, source, target):
        paths = {*files_in(source.store), *files_in(target.store)}
        return [path for path in sorted(paths) if not path.endswith(".tmp")]

    def deliver(self, source, target, only=None):
        """`only` is "journal" or "plain"."""
        paths = self.differing(source, target)
        wanted = [path for path in paths if only is None or path.startswith("_onemind") == (only == "journal")]
        return sum([self.carry(source, target, path) for path in wanted])

    def exchange(self, only=None):
        hub, *others = self.devices
        moved = sum(self.deliver(other, hub, only) for other in others)
        return moved + sum(self.deliver(hub, other, only) for other in others)

    def settle(self):
        """Syncs and delivers until nothing moves any more."""
        for _ in range(12):
            for each in self.machines:
                each.sync()
            self.time += 1
            if not self.exchange():
                return
        raise AssertionError("the store never went quiet")

    def agreed(self, path):
        """Settles, checks that every replica holds the same, and returns that."""
        self.settle()
        return self.held(path)

    def held(self, path):
        texts = {str(replica): read(replica) for each in self.machines for replica in each.replicas(path)}
        assert len(set(texts.values())) == 1, texts
        return texts.popitem()[1]

    def doubts(self, path):
        """Checks that all machines list the same ones."""
        first, *others = [each.engine.document(path).doubts() for each in self.machines]
        assert all([d.save.id for d in other] == [d.save.id for d in first] for other in others)
        return first

    def conflicts(self):
        """Checks that all machines list the same ones."""
        first, *others = [each.conflicts() for each in self.machines]
        assert all(other == first for other in others)
        return first
