"""A seeded simulation of the whole engine, in which agents edit one memory.

    python -m tests.simulation.memory_simulation 0 500     runs seeds 0 to 499, on all cores
    python -m tests.simulation.memory_simulation 17        replays seed 17, telling each step

They add, correct, condense, move and restyle, from fresh and from stale buffers. Afterwards the three laws must hold.
Every third seed has an indexer that opens the files.
Odd seeds add an owned file, rival rewrites, verdicts, and months in which old text expires.
Every fourth adds a phone that has no daemon, and a sync client that keeps conflict copies.
"""

import sys
from collections import Counter

from onemind_daemon.history import resolve
from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.simulation.bad_days import MANIFEST, BadDays
from tests.simulation.laws import Laws
from tests.simulation.seeds import main
from tests.support.world import read

FILE = "MEMORY.md"
START = "# Memory\n\n## Facts\n\n- lives in Lisbon\n- done\n\n---\n\n## Log\n\n- started\n- done\n"
OWNED = "team-context/health.md"
DISPUTED = "memory/plans.md"
PLANS = [f"- plan {name}: undecided" for name in ("one", "two", "three")]


class Simulation(BadDays):
    def __init__(self, root, seed, tell=lambda *_: None):
        super().__init__(root, seed, tell)
        self.with_disputes, self.with_phone = seed % 2, seed % 4 == 2
        self.has_indexer = 4 * (seed % 3 == 0)
        self.owned = {}
        """Each line written to the owned file, and whether its writer was the owner."""
        self.accepted, self.rewrites, self.overruled = set(), set(), set()
        self.laws = Laws(self.random, START.splitlines())

    def set_up(self):
        files = {FILE: START, "manifest.json": MANIFEST}
        if self.with_disputes:
            files |= {OWNED: "---\nowner: agent0\n---\n- sleeps well\n", DISPUTED: "\n\n".join(PLANS) + "\n"}
        self.start_machines(files)
        if self.with_phone:
            self.phone = self.world.phone()
        self.world.exchange()
        self.world.keeps_conflict_copies = self.with_phone
        assert self.world.held(FILE) == START

    def actions(self):
        actions = {self.edit: 11, self.hold_buffer: 2, self.index: self.has_indexer, self.resolve: 0.5}
        actions |= self.background()
        if self.with_disputes:
            actions |= {self.write_owned: 3, self.rewrite_plan: 2, self.resolve: 2, self.season_passes: 0.3}
        if self.with_phone:
            actions |= {self.write_on_phone: 2, self.sync_phone: 2}
        return actions

    def edit(self):
        """From a buffer that the writer read earlier, or from the file as it is."""
        writer, by_rename = self.random.choice(self.writers), self.random.random() < 0.5
        if writer.attach != "mirror":
            self.step(writer.machine)
            self.world.time += 0.3  # an agent thinks between reading and saving
        before = writer.buffer or read(writer.workspace / FILE)
        changes = self.laws.edit(lines := before.splitlines())
        if lines != before.splitlines():
            self.tell(writer, "by rename" * by_rename, "stale" * bool(writer.buffer), changes, lines)
            writer.machine.save(writer.workspace / FILE, "".join(f"{line}\n" for line in lines), by_rename)
            writer.buffer = None
        if writer.attach == "symlink":
            self.step(writer.machine)  # only a running daemon protects a symlink

    def hold_buffer(self):
        writer = self.random.choice([writer for writer in self.writers if writer.attach == "mirror"])
        writer.buffer = read(writer.workspace / FILE)
        self.tell(writer, "reads")

    def index(self):
        machine = self.random.choice(self.world.machines)
        self.tell("an indexer opens the files of", machine.name)
        for file in machine.replicas(FILE):
            read(file)

    def write_on_phone(self):
        before = read(file := self.phone.store / FILE).splitlines()
        changes = self.laws.edit(lines := before.copy())
        if lines != before:
            self.tell("the phone", changes, lines)
            self.phone.save(file, "".join(f"{line}\n" for line in lines))

    def sync_phone(self):
        hub = self.world.machines[0]
        self.tell("deliver", "phone", hub.name, FILE)
        self.world.deliver(self.phone, hub, only="plain")
        self.world.deliver(hub, self.phone, only="plain")

    def some_mirror(self):
        writer = self.random.choice([writer for writer in self.writers if writer.attach == "mirror"])
        return writer.machine, writer.workspace

    def write_owned(self):
        (machine, workspace), line = self.some_mirror(), self.laws.unique_line()
        self.tell(machine.name, workspace.name, "writes to the owned file", line)
        self.owned[line] = workspace.name == "agent0"
        machine.append(workspace / OWNED, f"{line}\n")

    def rewrite_plan(self):
        machine, workspace = self.some_mirror()
        if undecided := [plan for plan in PLANS if plan in read(workspace / DISPUTED)]:
            plan = self.random.choice(undecided)
            self.rewrites.add(line := plan.replace("undecided", f"{self.random.getrandbits(24):06x}"))
            self.tell(machine.name, workspace.name, "rewrites", line)
            machine.swap(workspace / DISPUTED, plan, line)

    def resolve(self):
        machine = self.random.choice(self.world.machines)
        self.step(machine)
        # A flag on a write ahead of its journal closes by itself; reverting one would rightly undo accepted lines.
        if conflicts := [c for c in machine.conflicts() if c.kind != "owner" or c.sides[1].agent]:
            conflict = self.random.choice(conflicts)
            keep = self.random.randrange(len(conflict.sides))
            self.tell(machine.name, "resolves", conflict.id, "keeping", conflict.sides[keep])
            if conflict.path == FILE:
                texts = [text.decode() for text in resolve.question(machine.engine, conflict).texts]
                if conflict.kind == "reset" and keep:
                    self.laws.roll_back(old=texts[1], present=texts[0])
                self.laws.decide(texts.pop(keep), texts)
            elif conflict.kind == "owner":
                (self.accepted if keep else self.overruled).update(conflict.sides[1].text.splitlines())
            else:
                others = (side.text for i, side in enumerate(conflict.sides) if i != keep)
                self.overruled.update(line for text in others for line in text.splitlines())
            resolve.resolve(machine.engine, conflict, [keep])

    def season_passes(self):
        for writer in self.writers:
            writer.buffer = None  # no editor stays open for longer than history is kept
        for days in (RETENTION_DAYS + 2, 1.1, 1.1):  # machines say what they have read, and erase, once a day
            self.world.time += days * 86_400
            for machine in self.random.sample(self.world.machines, self.random.randint(2, len(self.world.machines))):
                machine.step(full=True)
                self.deliver()
                self.deliver()
        self.tell("time", self.world.time)

    def check_disputes(self, conflicts):
        waiting = {line for conflict in conflicts for side in conflict.sides for line in (side.text or "").splitlines()}
        found = Counter(self.world.held(OWNED).splitlines())
        assert found["owner: agent0"] == 1
        for line, by_owner in self.owned.items():
            assert found[line] == (by_owner or line in self.accepted), f"owned: {line}"
            assert found[line] or line in waiting | self.overruled, f"lost without a verdict: {line}"
        plans = self.world.held(DISPUTED).splitlines()
        assert self.rewrites - self.overruled <= set(plans), f"lost: {self.rewrites - self.overruled - set(plans)}"
        for plan in PLANS:
            versions = [line for line in plans if line.startswith(plan.removesuffix("undecided"))]
            assert versions, f"verdicts cancelled out: {plan}"
            assert len(versions) == 1 or waiting.issuperset(versions) or self.overruled & {*versions}, (
                f"unflagged: {plan}"
            )

    def check(self):
        self.world.agreed(FILE)
        self.world.doubts(FILE)
        self.laws.check(self.world.machines[0].engine.document(FILE))
        conflicts = self.world.conflicts()
        assert not self.problems()
        if self.with_disputes:
            self.check_disputes(conflicts)


if __name__ == "__main__":
    sys.exit(main(Simulation.failure_of, *map(int, sys.argv[1:])))
