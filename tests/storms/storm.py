"""One storm, from setting the machines up to the verdict."""

import contextlib
import random
import time
from collections import Counter
from dataclasses import dataclass

from tests.storms.agents import START, Agent, Edits
from tests.storms.clients import CLIENTS, Unfit
from tests.storms.files import comes_true, have_same_files, read, stamps
from tests.storms.hosts import HOSTS
from tests.storms.judge import faults_in
from tests.support.command import write

QUIET_S = 10


@dataclass(frozen=True)
class Result:
    edits: Edits
    faults: Counter
    settled_in: float

    def __str__(self):
        kept, removed = len(self.edits.wanted), len(self.edits.removed)
        if self.faults:
            return f"of {kept} lines: " + ", ".join(f"{count} {name}" for name, count in self.faults.items())
        return f"{kept} lines kept and {removed} removals held; settled in {self.settled_in:.1f} s"


@dataclass(frozen=True)
class Storm:
    """`python -m tests.storms --help` explains the fields."""

    sync: str
    hosts: tuple[str, ...] = ("native", "native")
    attach: tuple[str, ...] = ("mirror", "hardlink")
    edits: int = 100
    seconds: int = 30
    settle: int = 60
    seed: int = 1
    partition: bool = False
    stale: bool = False
    kill: bool = False

    def run(self, root) -> Result:
        if self.kill and "symlink" in self.attach:
            raise Unfit("Nothing protects a symlink while its daemon is dead: attach by mirror or hardlink.")
        stores = [root / f"store{number}" for number in range(len(self.hosts))]
        with CLIENTS[self.sync](root, stores, self.seed) as client, contextlib.ExitStack() as stack:
            if self.partition and not (client.cut_off and len(stores) > 1):
                raise Unfit(f"No machine can be cut off with {self.sync} and {len(stores)} machines.")
            hosts = [HOSTS[kind](root, f"m{number}", client.stores[number]) for number, kind in enumerate(self.hosts)]
            for host in hosts:
                stack.callback(host.stop)
            agents = self._set_up(client, hosts)
            with contextlib.ExitStack() as mishaps:
                for number, host in enumerate(hosts):
                    mishaps.enter_context(host.mishaps(random.Random(f"{self.seed} {number}")))
                edits = self._rage(client, hosts, agents)
            return self._verdict(client, hosts, agents, edits)

    def _set_up(self, client, hosts):
        write(hosts[0].store / "MEMORY.md", START)
        agents, stores = [], [host.store for host in hosts]
        for host in hosts:
            host.init()
            for number, attach in enumerate(self.attach):
                folder = host.add(f"agent{number}", "--attach", attach)
                # Only a mirror can promise to survive a save that was made from an old reading.
                agents.append(Agent(folder / "MEMORY.md", self.stale and attach == "mirror"))
            host.start()
            is_delivered = comes_true(lambda: have_same_files(stores), 60, client.look_every_s)
            assert is_delivered, "the sync client never delivered the store"
        is_everywhere = comes_true(lambda: all(read(agent.path) == START for agent in agents), 20, 0.05)
        assert is_everywhere, "MEMORY.md never reached every workspace"
        return agents

    def _rage(self, client, hosts, agents):
        rng, began = random.Random(self.seed), time.monotonic()
        edits = Edits(rng)
        for number, at in enumerate(sorted(rng.uniform(0, self.seconds) for _ in range(self.edits))):
            time.sleep(max(0, began + at - time.monotonic()))
            if self.partition and number in (self.edits // 4, self.edits * 2 // 3):
                client.cut_off(1, number == self.edits // 4)
            if self.kill and number % 30 == 10:
                rng.choice(hosts).kill()
            if self.kill and number % 30 == 25:
                _revive(hosts)
            edits.make(rng.choice(agents), number)
        _revive(hosts)
        return edits

    def _verdict(self, client, hosts, agents, edits):
        def faults():
            return faults_in(hosts, agents, edits) + Counter(client.faults())

        def is_settled():
            if faults():
                return False
            before = [stamps(host.store) for host in hosts]
            time.sleep(QUIET_S)
            return before == [stamps(host.store) for host in hosts]

        stopped = time.monotonic()
        is_quiet = comes_true(is_settled, self.settle, client.look_every_s)
        took = time.monotonic() - stopped - QUIET_S
        found = faults() + Counter({"needless conflicts": sum(len(host.json("conflicts")) for host in hosts)})
        return Result(edits, found or +Counter({"store that never went quiet": int(not is_quiet)}), took)


def _revive(hosts):
    for host in hosts:
        if host.daemon is None:
            host.launch()
