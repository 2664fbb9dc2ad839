"""Two machines in one folder, with the real engine. Only the sync client is pretended."""

import shutil
from pathlib import Path

from onemind_daemon.adoption.agents import attach
from onemind_daemon.adoption.machine import join_store
from onemind_daemon.bridge.upkeep import keep_up
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Agent, Attach, Identity
from onemind_daemon.store.summaries import OpenConflict
from onemind_daemon.sync.session import engine_for

_MOST_ROUNDS = 10


class StageClock(Clock):
    """It can be set back, so that a story takes days."""

    hours_ago = 0.0

    def now(self) -> float:
        return super().now() - 3600 * self.hours_ago


class Machine:
    def __init__(self, root: Path, name: str, agent: str, clock: Clock | None = None) -> None:
        self.name, self.agent, self.clock = name, agent, clock or Clock()
        self.home, self.store, self.workspace = Home(root / name / "home"), root / name / "store", root / name / agent

    def set_up(self, kind: Attach) -> None:
        join_store(self.home, Identity(self.name, {"CLOUD": str(self.store)}), self.clock)
        attach(self.home, Agent(self.agent, str(self.workspace), attach=kind), clock=self.clock)

    def sync(self) -> list[OpenConflict]:
        with engine_for(self.home, clock=self.clock) as engine:
            engine.sync()
            keep_up(engine.reader())
            return engine.history.conflicts()

    def read(self, path: str) -> str:
        return (self.workspace / path).read_text(encoding="utf-8")

    def save(self, path: str, text: str) -> None:
        """As most editors do: a new file takes the old one's name, which breaks any link."""
        (draft := self.workspace / ".draft").write_bytes(text.encode())
        (self.workspace / path).parent.mkdir(exist_ok=True)
        draft.replace(self.workspace / path)


class Cloud:
    """Like Syncthing: where both sides changed a file, one keeps the name and the other becomes a conflict copy."""

    def __init__(self, one: Machine, other: Machine) -> None:
        self._machines = one, other
        self._agreed: dict[Path, bytes | None] = {}

    def settle(self) -> list[OpenConflict]:
        for _ in range(_MOST_ROUNDS):
            conflicts = [machine.sync() for machine in self._machines]
            if not self.deliver():
                break
        return conflicts[0]

    def deliver(self) -> bool:
        """Returns whether anything had to be carried."""
        stores, carried = [machine.store for machine in self._machines], False
        for path in {file.relative_to(store) for store in stores for file in store.rglob("*") if file.is_file()}:
            here, there = (store / path for store in stores)
            if _content(here) != _content(there):
                source, target = (there, here) if _content(here) == self._agreed.get(path) else (here, there)
                if _content(target) not in (None, self._agreed.get(path)):
                    target.replace(target.with_stem(f"{target.stem}.sync-conflict-20260102-030405-DEMO234"))
                target.unlink(missing_ok=True)
                if source.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(source, target)
                carried = True
            self._agreed[path] = _content(here)
        return carried


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None
